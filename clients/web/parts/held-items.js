// What the user wrote that nobody else can see yet.

import { element } from "../dom.js";
import { button } from "./controls.js";
import { article, badges, byline, onNewContent } from "./item.js";
import { contentOf } from "./post.js";
import { rows } from "./rows.js";
import { prose } from "./text.js";

/** @import { Item } from "../held.js" */
/** @import { Screen } from "../screen.js" */

/**
 * @param {Screen} screen
 * @param {(item: Item) => boolean} belongsHere
 */
export function heldItems(screen, belongsHere) {
  const list = element("div", { className: "posts whole held" });
  const show = rows(list, (/** @type {Item} */ item) => heldRow(screen, item));
  screen.watch(screen.visit.held, ({ items }) => show(items.filter(belongsHere)));
  return list;
}

/**
 * @param {Screen} screen
 * @param {Item} item
 */
function heldRow(screen, item) {
  const { client, visit } = screen;
  const { id } = item;
  const withdraw = async () => {
    await ("post_id" in item ? client.deleteComment(id) : client.deletePost(id));
    visit.held.forget(id);
  };
  const [content, actions] = [
    element("div", { className: "content" }),
    element("footer", { className: "actions" }),
  ];
  const update = onNewContent((/** @type {Item} */ item) => {
    if ("post_id" in item) content.replaceChildren(byline(item), badges(item) || "", prose(item.body));
    else content.replaceChildren(...contentOf(screen, item));
    actions.replaceChildren(
      item.status === "held"
        ? button("Delete", () => confirm("Delete this for good?") && screen.attempt(withdraw), "plain")
        : button("Dismiss", () => visit.held.forget(id), "plain"),
    );
  });
  return { node: article("post", item, content, actions), update };
}
