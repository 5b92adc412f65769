// Users' text, links, numbers and times.

import { element } from "../dom.js";

// Punctuation at the end belongs to the sentence.
const URL_IN_TEXT = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?')\]])/i;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const RETIME_MS = 30_000;

/** @param {string} text It stays text, but for its web addresses, which become links. */
export function prose(text) {
  const node = element("p", { className: "body", dir: "auto" });
  for (const [place, piece] of text.split(URL_IN_TEXT).entries())
    node.append(place % 2 ? outLink(piece) : piece);
  return node;
}

/**
 * A link that leads out of the app, or plain text unless it is http(s).
 * @param {string} href
 */
export function outLink(href, text = href) {
  const link = element("a", { href, target: "_blank", rel: "noopener nofollow ugc" }, text);
  return ["http:", "https:"].includes(link.protocol) ? link : text;
}

/** @param {number} number */
export function compact(number) {
  return COMPACT.format(number);
}

/**
 * @param {number} number
 * @param {string} one
 */
export function counted(number, one, many = `${one}s`) {
  return `${compact(number)} ${number === 1 ? one : many}`;
}

/**
 * Writes only a change, so that a selection survives and a screen reader is not told the same again.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {string} dateTime */
export function time(dateTime) {
  return element("time", { dateTime, title: MOMENT.format(new Date(dateTime)) }, age(dateTime));
}

/** @returns {() => void} Stops it. */
export function keepTimesFresh() {
  const retime = () => document.querySelectorAll("time").forEach((node) => setText(node, age(node.dateTime)));
  const timer = setInterval(retime, RETIME_MS);
  return () => clearInterval(timer);
}

/** @param {string} dateTime */
function age(dateTime) {
  const minutes = Math.floor((Date.now() - Date.parse(dateTime)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h`;
  return DAY.format(new Date(dateTime));
}
