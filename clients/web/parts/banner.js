// The head of a profile, a community or a tag, with its follow button.

import { element } from "../dom.js";
import { button } from "./controls.js";
import { prose } from "./text.js";

/** @import { Followed, Notify } from "../../js/index.js" */

const BELLS = { none: "Bell off", personalized: "Bell for some", all: "Bell for all" };

/**
 * @param {{picture: Element, name: string, facts: HTMLElement, about: string | null}} subject
 * @param {...Element} controls
 */
export function banner({ picture, name, facts, about }, ...controls) {
  return element(
    "section",
    { className: "card banner" },
    picture,
    element("div", {}, element("h1", { dir: "auto" }, name), facts),
    element("div", { className: "row" }, ...controls),
    about && prose(about),
  );
}

/**
 * The follow button, and while following, the choice of which posts ring the bell.
 * @param {import("../screen.js").Screen} screen
 * @param {Followed} kind
 * @param {string} name
 * @param {() => Promise<unknown>} [onChange]
 */
export async function followControls(screen, kind, name, onChange) {
  const { client, visit } = screen;
  if (!visit.me) return [];
  let follow = await client.followOf(kind, name);
  const draw = () => {
    control.textContent = follow ? "Unfollow" : "Follow";
    control.className = follow ? "quiet" : "";
    bell.hidden = !follow;
    bell.value = follow?.notify ?? "none";
  };
  const toggle = async () => {
    follow = await (follow ? client.unfollow(kind, name).then(() => null) : client.follow(kind, name));
    draw();
    await onChange?.();
  };
  const choose = async () => {
    follow = await client.follow(kind, name, { notify: /** @type {Notify} */ (bell.value) });
  };
  const control = button("", () => screen.attempt(toggle));
  const bell = element(
    "select",
    { ariaLabel: "Notify me of posts", onchange: () => screen.attempt(choose).then(draw) },
    ...Object.entries(BELLS).map(([value, text]) => new Option(text, value)),
  );
  draw();
  return [bell, control];
}
