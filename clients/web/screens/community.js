// One community and its posts.

import { element } from "../dom.js";
import { links } from "../links.js";
import { banner, followControls } from "../parts/banner.js";
import { postComposer } from "../parts/composer.js";
import { sortTabs } from "../parts/controls.js";
import { feed } from "../parts/feed.js";
import { heldItems } from "../parts/held-items.js";
import { emblem, titleOf } from "../parts/people.js";
import { counted } from "../parts/text.js";

/** @type {import("../screen.js").Draw} */
export async function community(screen, name) {
  const { client } = screen;
  const facts = element("p", { className: "hint" });
  const read = async () => {
    const found = await client.community(name);
    const parts = [name, counted(found.followers, "follower"), ...(found.private ? ["private"] : [])];
    facts.textContent = parts.join(" · ");
    return found;
  };
  const [found, follow] = await Promise.all([read(), followControls(screen, "community", name, read)]);

  const { sort, tabs } = sortTabs(screen, links.community(name), ["new", "hot", "top"]);
  screen.show(
    banner({ picture: emblem(found), name: titleOf(found), facts, about: found.rules }, ...follow),
    postComposer(screen, links.community(name), name),
    heldItems(screen, (item) => "community" in item && item.community === name),
    element("div", { className: "heading" }, element("h2", {}, "Posts"), tabs),
    feed(screen, client.communityListing(name, { sort }), "Nobody has posted here yet."),
  );
}
