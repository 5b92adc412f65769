// Forms for writing.

import { element, onSubmit } from "../dom.js";
import { button } from "./controls.js";
import { imagePicker } from "./image-picker.js";
import { titleOf } from "./people.js";

/** @import { Screen } from "../screen.js" */

/**
 * @typedef {object} Writing
 * @property {string} label
 * @property {string} action The text of its button.
 * @property {(body: string, idempotencyKey: string) => Promise<unknown>} send
 * @property {string} [placeholder]
 * @property {string} [text] What it starts with.
 * @property {boolean} [isOptional] Whether it can be sent with no text.
 * @property {Element[]} [above] Further fields, over the text.
 * @property {Element[]} [below]
 * @property {(Element | null)[]} [extras] Further fields, beside the button.
 * @property {() => void} [close] Runs once it is sent or cancelled. Without it, the form stays.
 */

const MAX_TITLE_CHARS = 300;

/** @param {Writing} writing */
export function writingForm(writing) {
  const { label, action, send, placeholder = label, text = "", close } = writing;
  const { above = [], below = [], extras = [] } = writing;
  const draft = element("textarea", {
    ariaLabel: label,
    placeholder,
    value: text,
    dir: "auto",
    required: !writing.isOptional,
  });
  const buttons = [element("button", {}, action), close && button("Cancel", close, "quiet")];
  const form = element(
    "form",
    { className: "composer" },
    ...above,
    draft,
    ...below,
    element("div", { className: "row" }, ...extras, ...buttons),
    element("p", { className: "problem", role: "alert" }),
  );

  // One key for each draft: sending it again after a lost answer does not post it twice.
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  let idempotencyKey = newKey();
  form.oninput = () => (idempotencyKey = newKey());
  const typed = () => JSON.stringify([...form.elements].map((field) => "value" in field && field.value));
  const atFirst = typed();
  form.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
    if (key === "Escape" && typed() === atFirst) close?.();
  };
  onSubmit(form, async () => {
    await send(draft.value.trim(), idempotencyKey);
    close?.();
  });
  return form;
}

/**
 * @param {Screen} screen
 * @param {string} newest The address of the list in which the post will show.
 * @param {string} [community] Without it, the writer may choose.
 */
export function postComposer(screen, newest, community) {
  const { client, visit } = screen;
  if (!visit.me) return null;
  const title = titleField("Title, if any");
  const choice = community === undefined ? communityChoice(screen) : null;
  const images = imagePicker(screen);
  const form = writingForm({
    label: "Your post",
    placeholder: "What is happening?",
    action: "Post",
    below: [images.previews],
    extras: [images.control, title, choice],
    isOptional: true,
    async send(body, idempotencyKey) {
      const media = await images.media();
      /** @type {Partial<import("../../js/index.js").Post>} */
      const fields = {
        kind: media.length ? "image" : "text",
        body,
        media,
        title: title.value.trim() || null,
        community: community ?? (choice?.value || null),
      };
      visit.held.note(await client.createPost(fields, { idempotencyKey }));
      images.clear();
      if (!form.isConnected) return;
      if (screen.query.has("sort")) location.hash = newest;
      scrollTo(0, 0);
    },
  });
  form.classList.add("card");
  return form;
}

/** @param {string} label */
export function titleField(label, value = "") {
  return element("input", { ariaLabel: label, placeholder: "Title", maxLength: MAX_TITLE_CHARS, value });
}

/** @param {string[]} tags What it starts with. */
export function tagsField(tags = []) {
  const [label, value] = ["Tags, with commas between", tags.join(", ")];
  const node = element("input", { ariaLabel: label, placeholder: label, autocapitalize: "off", value });
  const typed = () => node.value.split(",").flatMap((tag) => tag.trim().replace(/^#/, "") || []);
  // A tag that another program wrote may hold a comma.
  return { node, read: () => (node.value === value ? tags : typed()) };
}

/** @param {Screen} screen */
export function communityChoice(screen) {
  const choice = element("select", { ariaLabel: "Where to post" });
  screen.watch(screen.visit.followed, ({ items }) => {
    const options = items.map(
      (each) => new Option(titleOf(each), each.name, false, each.name === choice.value),
    );
    choice.replaceChildren(new Option("My profile", ""), ...options);
    choice.hidden = !items.length;
  });
  return choice;
}
