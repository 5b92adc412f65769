// Forms for writing.

import { element, onSubmit } from "../dom.js";
import { button } from "./controls.js";
import { titleOf } from "./people.js";

/**
 * @typedef {object} Writing
 * @property {string} label
 * @property {string} action The text of its button.
 * @property {(body: string, idempotencyKey: string) => Promise<unknown>} send
 * @property {string} [placeholder]
 * @property {string} [text] What it starts with.
 * @property {Element[]} [extras] Further fields, beside the button.
 * @property {() => void} [close] Runs once it is sent or cancelled. Without it, the form stays.
 */

const MAX_TITLE_CHARS = 300;

/** @param {Writing} writing */
export function writingForm({ label, action, send, placeholder = label, text = "", extras = [], close }) {
  const draft = element("textarea", {
    ariaLabel: label,
    placeholder,
    value: text,
    dir: "auto",
    required: true,
  });
  const buttons = [element("button", {}, action), close && button("Cancel", close, "quiet")];
  const form = element(
    "form",
    { className: "composer" },
    draft,
    element("div", { className: "row" }, ...extras, ...buttons),
    element("p", { className: "problem", role: "alert" }),
  );

  // One key for each draft: sending it again after a lost answer does not post it twice.
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  let idempotencyKey = newKey();
  form.oninput = () => (idempotencyKey = newKey());
  form.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
    if (key === "Escape" && draft.value === text) close?.();
  };
  onSubmit(form, async () => {
    await send(draft.value.trim(), idempotencyKey);
    close?.();
  });
  return form;
}

/**
 * @param {import("../screen.js").Screen} screen
 * @param {string} newest The address of the list in which the post will show.
 * @param {string} [community] Without it, the writer may choose.
 */
export function postComposer(screen, newest, community) {
  const title = element("input", {
    ariaLabel: "Title, if any",
    placeholder: "Title",
    maxLength: MAX_TITLE_CHARS,
  });
  const choice = community === undefined ? communityChoice(screen) : null;
  const form = writingForm({
    label: "Your post",
    placeholder: "What is happening?",
    action: "Post",
    extras: choice ? [title, choice] : [title],
    async send(body, idempotencyKey) {
      const fields = {
        body,
        title: title.value.trim() || null,
        community: community ?? (choice?.value || null),
      };
      await screen.client.createPost(fields, { idempotencyKey });
      if (!form.isConnected) return;
      if (screen.query.has("sort")) location.hash = newest;
      scrollTo(0, 0);
    },
  });
  form.classList.add("card");
  return form;
}

/** @param {import("../screen.js").Screen} screen */
function communityChoice(screen) {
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
