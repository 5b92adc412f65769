// Asking a question.

import { element } from "../dom.js";
import { links } from "../links.js";
import { communityChoice, tagsField, titleField, writingForm } from "../parts/composer.js";
import { imagePicker } from "../parts/image-picker.js";
import { postResult } from "../parts/post.js";

const TYPING_PAUSE_MS = 250;

/** @type {import("../screen.js").Draw} */
export function ask(screen) {
  const { client, visit } = screen;
  visit.requireUser("ask a question");
  const title = titleField("Your question");
  Object.assign(title, { placeholder: "Your question, in one line", required: true });
  const [tags, choice, images] = [tagsField(), communityChoice(screen), imagePicker(screen)];
  const similar = duplicates(screen, title);
  const form = writingForm({
    label: "Details",
    placeholder: "What have you tried, and what happened?",
    action: "Ask",
    above: [title, similar],
    below: [images.previews, tags.node],
    extras: [images.control, choice],
    isOptional: true,
    async send(body, idempotencyKey) {
      const fields = { title: title.value.trim(), body, tags: tags.read(), community: choice.value || null };
      const media = await images.media();
      const question = await client.createPost({ kind: "question", ...fields, media }, { idempotencyKey });
      visit.held.note(question);
      images.clear();
      similar.hidden = true;
      if (form.isConnected) location.hash = links.post(question.id);
    },
  });
  screen.show(
    element("div", { className: "heading" }, element("h1", {}, "Ask a question")),
    element("div", { className: "card ask" }, form),
  );
}

/**
 * @param {import("../screen.js").Screen} screen
 * @param {HTMLInputElement} title
 */
function duplicates({ client }, title) {
  const list = element("ul", { className: "directory" });
  const heading = element("h2", { className: "hint" }, "Has it been asked already?");
  const node = element("section", { className: "card similar", hidden: true }, heading, list);
  const look = async () => {
    const typed = title.value;
    // They are only a help, and asking works without them.
    const page = typed.trim() ? await client.duplicates(typed, { limit: 4 }).catch(() => null) : null;
    if (typed !== title.value) return;
    list.replaceChildren(...(page?.items.map(postResult) ?? []));
    node.hidden = !list.firstChild;
  };
  let timer = 0;
  title.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(look, TYPING_PAUSE_MS);
  };
  return node;
}
