// Which screen an address shows.

import { find } from "./dom.js";
import { Screen } from "./screen.js";
import { ask } from "./screens/ask.js";
import { communities } from "./screens/communities.js";
import { community } from "./screens/community.js";
import { home } from "./screens/home.js";
import { notifications } from "./screens/notifications.js";
import { people } from "./screens/people.js";
import { profile } from "./screens/profile.js";
import { search } from "./screens/search.js";
import { tag } from "./screens/tag.js";
import { thread } from "./screens/thread.js";

/**
 * By the first part of the address. A screen is given the second.
 * @type {Map<string, import("./screen.js").Draw>}
 */
const SCREENS = new Map([
  ["", home],
  ["people", people],
  ["communities", communities],
  ["ask", ask],
  ["search", search],
  ["notifications", notifications],
  ["t", tag],
  ["c", community],
  ["u", profile],
  ["p", thread],
]);
// The latest screens run on out of sight, so that Back finds the reader's place and drafts.
const KEPT_SCREENS = 4;

/** @param {import("./visit.js").Visit} visit */
export function runRouter(visit) {
  /**
   * By entry of the history, the latest last.
   * @type {Map<number, Screen>}
   */
  const kept = new Map();

  const show = () => {
    if (!history.state) history.replaceState(Math.random(), "");
    [...kept.values()].at(-1)?.leave();
    const screen = kept.get(history.state) ?? open(visit);
    kept.delete(history.state);
    kept.set(history.state, screen);
    for (const [entry, old] of [...kept].slice(0, -KEPT_SCREENS)) {
      old.end();
      kept.delete(entry);
    }
    screen.enter(find("main"));
  };

  history.scrollRestoration = "manual";
  addEventListener("hashchange", show, { signal: visit.signal });
  visit.signal.addEventListener("abort", () => kept.forEach((screen) => screen.end()));
  show();
}

/** @param {import("./visit.js").Visit} visit */
function open(visit) {
  const [, kind = "", name = "", query] = /^#\/([^/?]*)\/?([^?]*)(.*)/.exec(location.hash) ?? [];
  return new Screen(visit, new URLSearchParams(query), (screen) => {
    const draw = SCREENS.get(kind);
    if (!draw) throw new Error("There is no such page.");
    return draw(screen, decodeURIComponent(name));
  });
}
