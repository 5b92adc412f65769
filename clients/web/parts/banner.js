// The head of a profile or a community, with its follow button.

import { element } from "../dom.js";
import { button } from "./controls.js";
import { prose } from "./text.js";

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
 * @param {import("../screen.js").Screen} screen
 * @param {"user" | "community"} kind
 * @param {string} name
 * @param {() => Promise<unknown>} onChange
 */
export async function followButton(screen, kind, name, onChange) {
  const { client } = screen;
  let follows = await client.follows(kind, name);
  const draw = () => {
    control.textContent = follows ? "Unfollow" : "Follow";
    control.className = follows ? "quiet" : "";
  };
  const toggle = async () => {
    const wanted = !follows;
    await (wanted ? client.follow(kind, name) : client.unfollow(kind, name));
    follows = wanted;
    draw();
    await onChange();
  };
  const control = button("", () => screen.attempt(toggle));
  draw();
  return control;
}
