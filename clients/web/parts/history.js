// The earlier versions of a post or a comment.

import { element } from "../dom.js";
import { button } from "./controls.js";
import { directory } from "./directory.js";
import { tagLinks } from "./item.js";
import { prose, time } from "./text.js";

/** @import { Comment, Items, Post, Revision } from "../../js/index.js" */

/**
 * A button for an edited item, and the panel that it opens.
 * @param {import("../screen.js").Screen} screen
 * @param {Items} kind
 * @param {Post | Comment} item
 */
export function editHistory(screen, kind, { id, author }) {
  const { client, visit } = screen;
  const panel = element("div", { className: "history" });
  const show = (/** @type {HTMLElement[]} */ ...content) => {
    if (panel.contains(document.activeElement)) panel.closest("article")?.focus({ preventScroll: true });
    panel.replaceChildren(...content);
    control.ariaExpanded = String(content.length > 0);
  };

  const version = (/** @type {Revision} */ { number, created_at, title, body, tags = [] }) => {
    const restore = () => screen.attempt(() => client.rollBack(kind, id, number).then(visit.held.note));
    const head = element("div", { className: "byline" }, `Version ${number}`, time(created_at));
    if (author && author.id === visit.me?.id) head.append(button("Restore", restore, "plain"));
    const heading = title && element("strong", { dir: "auto" }, title);
    return element("li", { className: "content" }, head, heading, prose(body), tagLinks(tags));
  };
  const open = async () =>
    show(await directory(screen, (paging) => client.revisions(kind, id, paging), version, "None to show."));
  const control = button("History", () => (panel.firstChild ? show() : screen.attempt(open)), "plain");

  return {
    control,
    panel,
    /** @param {Post | Comment} latest What the panel lists is out of date now. */
    update(latest) {
      control.hidden = !latest.edited_at;
      author = latest.author;
      show();
    },
  };
}
