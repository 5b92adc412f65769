// How posts are shown.

import { element } from "./dom.js";
import { avatar, nameOf } from "./people.js";

/** @import { Post } from "../js/types.js" */

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * Gives a function that makes the container show a list of posts. It leaves alone the rows that have not
 * changed, so that the reader's selection and place survive.
 * @param {HTMLElement} container
 */
export function postRows(container) {
  /** @type {Map<string, {post: Post, row: HTMLElement}>} */
  let shown = new Map();

  return (/** @type {Post[]} */ posts) => {
    const before = shown;
    shown = new Map();
    for (const post of posts) {
      const known = before.get(post.id);
      const row = known?.row ?? element("article", { className: "post" });
      if (known?.post !== post) row.replaceChildren(...contentOf(post));
      shown.set(post.id, { post, row });
    }

    for (const [id, { row }] of before) if (!shown.has(id)) row.remove();
    const formerTop = container.firstElementChild;
    let next = formerTop;
    for (const { row } of shown.values()) {
      if (row === next) {
        next = row.nextElementSibling;
      } else {
        row.classList.toggle("arrived", next !== null && next === formerTop);
        container.insertBefore(row, next);
      }
    }
  };
}

/** @param {Post} post */
function contentOf(post) {
  const { author } = post;
  const byline = element(
    "header",
    {},
    element("bdi", { className: "name" }, nameOf(author)),
    author.name !== null && element("bdi", { className: "id" }, `@${author.id}`),
    time(post.created_at),
    post.edited_at && element("span", {}, "edited"),
  );
  const text = element(
    "div",
    {},
    byline,
    post.title && element("h3", { dir: "auto" }, post.title),
    post.body && element("p", { className: "body", dir: "auto" }, post.body),
    post.url && link(post.url, post.url),
    ...post.media.map(({ url, alt }) => link(url, alt || url)),
    post.tags.length > 0 && element("p", { className: "hint" }, post.tags.map((tag) => `#${tag}`).join(" ")),
  );
  return [avatar(author), text];
}

/**
 * @param {string} href The server admits only http(s) URLs and paths.
 * @param {string} text
 */
function link(href, text) {
  return element("a", { href, target: "_blank", rel: "noopener nofollow ugc" }, text);
}

/** @param {string} dateTime */
function time(dateTime) {
  const date = new Date(dateTime);
  const format = date.toDateString() === new Date().toDateString() ? CLOCK : CALENDAR;
  return element("time", { dateTime, title: CALENDAR.format(date) }, format.format(date));
}
