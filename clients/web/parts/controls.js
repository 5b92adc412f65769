// Small controls that every screen uses.

import { element } from "../dom.js";

const SVG = "http://www.w3.org/2000/svg";

/** @param {string} name That of a symbol in index.html. */
export function icon(name) {
  const [picture, use] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "use")];
  use.setAttribute("href", `#icon-${name}`);
  picture.classList.add("icon");
  picture.ariaHidden = "true";
  picture.append(use);
  return picture;
}

/**
 * @param {Node | string} content
 * @param {() => unknown} action
 */
export function button(content, action, className = "") {
  return element("button", { type: "button", className, onclick: () => action() }, content);
}

/**
 * Links to the orders of a list, and the one that the address asks for. The first is the default.
 * @template {string} Sort
 * @param {import("../screen.js").Screen} screen
 * @param {string} address
 * @param {Sort[]} sorts
 */
export function sortTabs({ query }, address, sorts) {
  const sort = sorts.find((each) => each === query.get("sort")) ?? sorts[0];
  const tab = (/** @type {Sort} */ each) => {
    const href = each === sorts[0] ? address : `${address}?sort=${each}`;
    return element("a", { href, ariaCurrent: each === sort ? "true" : null }, capitalised(each));
  };
  return {
    sort,
    tabs: element("div", { className: "tabs", role: "group", ariaLabel: "Order" }, ...sorts.map(tab)),
  };
}

/** @param {string} word */
function capitalised(word) {
  return word[0].toUpperCase() + word.slice(1);
}
