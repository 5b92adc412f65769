// How a person is shown.

import { element } from "./dom.js";

/** @import { Author } from "../js/types.js" */

/** @param {Author} author */
export function nameOf(author) {
  return author.name ?? author.id;
}

/**
 * Their picture, or else their initial on a colour that their id decides.
 * @param {Author} author
 */
export function avatar(author) {
  if (author.avatar)
    return element("img", { className: "avatar", src: author.avatar, alt: "", loading: "lazy" });

  const [initial] = nameOf(author);
  const node = element("span", { className: "avatar", ariaHidden: "true" }, initial.toUpperCase());
  const hue = [...author.id].reduce((sum, letter) => (sum * 37 + letter.charCodeAt(0)) % 360, 0);
  node.style.setProperty("--hue", String(hue));
  return node;
}
