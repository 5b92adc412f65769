// What posts and comments have in common: a byline, votes, and their author's controls.

import { element, find } from "../dom.js";
import { links } from "../links.js";
import { writingForm } from "./composer.js";
import { button } from "./controls.js";
import { avatar, nameOf } from "./people.js";
import { time } from "./text.js";

/** @import { Comment, Post } from "../../js/index.js" */

// One that is this young when it is drawn has come live, and is lit up for a moment.
const ARRIVAL_MS = 3_000;

/**
 * @param {string} className
 * @param {Post | Comment} item
 * @param {...Node} parts
 */
export function article(className, item, ...parts) {
  const node = element("article", { className, tabIndex: -1 }, ...parts);
  node.dataset.id = item.id;
  if (Math.abs(Date.now() - Date.parse(item.created_at)) < ARRIVAL_MS) {
    node.classList.add("arrived");
    setTimeout(() => node.classList.remove("arrived"), ARRIVAL_MS);
  }
  return node;
}

/**
 * @param {Post | Comment} item
 * @param {...(Node | null)} more
 */
export function byline({ author, created_at, edited_at }, ...more) {
  const link = author && { className: "author", href: links.user(author.id), title: `@${author.id}` };
  return element(
    "header",
    { className: "byline" },
    link && element("a", link, avatar(author), element("bdi", { className: "name" }, nameOf(author))),
    ...more,
    time(created_at),
    edited_at && element("i", {}, "edited"),
  );
}

/**
 * Gives a function that draws an item, unless only its counts, the user's vote or its replies have changed.
 * @template {object} Item
 * @param {(item: Item) => void} draw
 */
export function onNewContent(draw) {
  let drawn = "";
  return (/** @type {Item} */ item) => {
    const content = JSON.stringify({ ...item, counts: 0, vote: 0, accepted: 0, replies: 0, more: 0 });
    if (content !== drawn) draw(item);
    drawn = content;
  };
}

/**
 * A button that opens a form in the slot, and gets the focus back when that closes.
 * @param {string} text
 * @param {HTMLElement} slot
 * @param {() => import("./composer.js").Writing} writing
 */
export function opener(text, slot, writing) {
  const close = () => {
    slot.replaceChildren();
    control.focus({ preventScroll: true });
  };
  const open = () => {
    if (slot.dataset.opener !== text || !slot.firstChild)
      slot.replaceChildren(writingForm({ ...writing(), close }));
    slot.dataset.opener = text;
    find("textarea", slot).focus();
  };
  const control = button(text, open, "plain");
  return control;
}

/**
 * @param {import("../screen.js").Screen} screen
 * @param {HTMLElement} slot
 * @param {object} own
 * @param {string} own.id
 * @param {string} own.noun
 * @param {() => Omit<import("./composer.js").Writing, "label" | "action">} own.editing
 * @param {() => Promise<unknown>} own.remove
 */
export function authorControls(screen, slot, { id, noun, editing, remove }) {
  const erase = () => remove().then(() => screen.visit.held.forget(id));
  return [
    opener("Edit", slot, () => ({ label: `Edit your ${noun}`, action: "Save", ...editing() })),
    button("Delete", () => confirm(`Delete this ${noun} for good?`) && screen.attempt(erase), "plain"),
  ];
}

/**
 * Its state and its labels, if it has any.
 * @param {Post | Comment} item
 * @param {...(Element | false)} more
 */
export function badges({ status, labels }, ...more) {
  const all = [
    status === "held" && badge("Waiting for review. Only you can see it", "wary"),
    status === "removed" && badge("Not published", "bad"),
    ...more,
    ...labels.map((label) => badge(label)),
  ];
  return all.some(Boolean) && element("p", { className: "badges" }, ...all);
}

/** @param {string} text */
export function badge(text, tone = "") {
  return element("bdi", { className: `badge ${tone}` }, text);
}

/** @param {string[]} tags */
export function tagLinks(tags) {
  const link = (/** @type {string} */ tag) => element("a", { href: links.tag(tag), dir: "auto" }, `#${tag}`);
  return tags.length > 0 && element("p", { className: "tags" }, ...tags.map(link));
}
