// How people, communities and tags are named and pictured.

import { element } from "../dom.js";

/** @import { Author, Community } from "../../js/index.js" */

/** @param {Author} author */
export function nameOf(author) {
  return author.name ?? author.id;
}

/** @param {Community} community */
export function titleOf(community) {
  return community.title || community.name;
}

/** @param {Author} author */
export function avatar(author) {
  if (!author.avatar) return initial("avatar", author.id, nameOf(author));
  return element("img", { className: "avatar", src: author.avatar, alt: "", loading: "lazy" });
}

/** @param {Community} community */
export function emblem(community) {
  return initial("avatar emblem", community.name, titleOf(community));
}

/** @param {string} name */
export function tagEmblem(name) {
  return initial("avatar emblem", name.toLowerCase(), "#");
}

/**
 * @param {string} className
 * @param {string} id Decides the colour.
 * @param {string} name
 */
function initial(className, id, name) {
  const [first] = name;
  const node = element("span", { className, ariaHidden: "true" }, first.toUpperCase());
  const hue = [...id].reduce((sum, letter) => (sum * 37 + letter.charCodeAt(0)) % 360, 0);
  node.style.setProperty("--hue", String(hue));
  return node;
}
