// Every public community.

import { element } from "../dom.js";
import { links } from "../links.js";
import { directory, entry } from "../parts/directory.js";
import { emblem, titleOf } from "../parts/people.js";
import { counted } from "../parts/text.js";

/** @type {import("../screen.js").Draw} */
export async function communities(screen) {
  const empty = "There are none yet. The site's backend makes them.";
  const list = await directory(screen, (paging) => screen.client.communities(paging), communityEntry, empty);
  screen.show(element("div", { className: "heading" }, element("h1", {}, "Communities")), list);
}

/** @param {import("../../js/index.js").Community} community */
function communityEntry(community) {
  const { name, followers } = community;
  const detail = `${name} · ${counted(followers, "follower")}`;
  return entry({ href: links.community(name), picture: emblem(community), name: titleOf(community), detail });
}
