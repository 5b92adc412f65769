// One tag and its posts.

import { element } from "../dom.js";
import { links } from "../links.js";
import { banner, followControls } from "../parts/banner.js";
import { sortTabs } from "../parts/controls.js";
import { feed } from "../parts/feed.js";
import { tagEmblem } from "../parts/people.js";

/** @type {import("../screen.js").Draw} */
export async function tag(screen, name) {
  const follow = await followControls(screen, "tag", name);
  const facts = element("p", { className: "hint" }, "Tag");
  const { sort, tabs } = sortTabs(screen, links.tag(name), ["new", "hot", "top"]);
  screen.show(
    banner({ picture: tagEmblem(name), name, facts, about: null }, ...follow),
    element("div", { className: "heading" }, element("h2", {}, "Posts"), tabs),
    feed(screen, screen.client.tagListing(name, { sort }), "Nothing has this tag yet."),
  );
}
