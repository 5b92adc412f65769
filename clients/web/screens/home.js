// The posts of all that the user follows.

import { element } from "../dom.js";
import { links } from "../links.js";
import { postComposer } from "../parts/composer.js";
import { sortTabs } from "../parts/controls.js";
import { feed } from "../parts/feed.js";
import { heldItems } from "../parts/held-items.js";
import { communities } from "./communities.js";

const EMPTY = "Nothing here yet. Write a post, or follow some people or communities.";

/** @type {import("../screen.js").Draw} */
export function home(screen) {
  if (!screen.visit.me) return communities(screen, "");
  const { sort, tabs } = sortTabs(screen, links.home(), ["new", "hot"]);
  screen.show(
    element("div", { className: "heading" }, element("h1", {}, "Home"), tabs),
    postComposer(screen, links.home()),
    heldItems(screen, () => true),
    feed(screen, screen.client.homeTimeline({ sort }), EMPTY),
  );
}
