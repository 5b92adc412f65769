// A list that is not live, read a page at a time: people, communities, results or versions.

import { element } from "../dom.js";
import { button } from "./controls.js";

/** @import { Page, Paging } from "../../js/index.js" */

/**
 * @template Item
 * @param {import("../screen.js").Screen} screen
 * @param {(paging: Paging) => Promise<Page<Item>>} fetchPage
 * @param {(item: Item) => HTMLElement} draw
 * @param {string} empty What to say if it has nothing.
 */
export async function directory(screen, fetchPage, draw, empty = "") {
  const list = element("ul", { className: "directory" });
  /** @type {string | null} */
  let next = null;
  const load = async () => {
    const after = next;
    const page = await fetchPage({ after, limit: 50 });
    if (after !== next) return;
    list.append(...page.items.map(draw));
    next = page.next;
    more.hidden = !next;
  };
  const more = button("Show more", () => screen.attempt(load), "quiet");

  await load();
  const content = list.children.length ? list : element("p", { className: "hint" }, empty);
  return element("div", { className: "card" }, content, more);
}

/**
 * @param {{href: string, picture: Element, name: string, detail: string}} subject
 * @param {Element} [control]
 */
export function entry({ href, picture, name, detail }, control) {
  const text = element(
    "span",
    {},
    element("b", { dir: "auto" }, name),
    element("small", { dir: "auto" }, detail),
  );
  return element("li", {}, element("a", { href }, picture, text), control);
}
