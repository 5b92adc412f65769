// One person and their posts.

import { element } from "../dom.js";
import { links } from "../links.js";
import { banner, followControls } from "../parts/banner.js";
import { button, sortTabs } from "../parts/controls.js";
import { feed } from "../parts/feed.js";
import { avatar, nameOf } from "../parts/people.js";
import { compact, counted } from "../parts/text.js";

/** @type {import("../screen.js").Draw} */
export async function profile(screen, id) {
  const { client, visit } = screen;
  const facts = element("p", { className: "hint" });
  const read = async () => {
    const user = await client.user(id);
    const figures = ` · ${counted(user.followers, "follower")} · ${compact(user.following)} following`;
    const standing = element("b", {}, `${compact(user.reputation)} reputation`);
    facts.replaceChildren(element("bdi", {}, `@${id}`), figures, element("br"), standing);
    return user;
  };
  const [user, follow] = await Promise.all([
    read(),
    id === visit.me?.id ? [] : followControls(screen, "user", id, read),
  ]);

  const block = async () => {
    if (!confirm(`Block ${nameOf(user)}? Neither of you will see the other, and follows between you end.`))
      return;
    await client.block(id);
    // There it can be undone.
    location.hash = links.people();
  };
  const controls = follow.length ? [...follow, button("Block", () => screen.attempt(block), "quiet")] : [];
  const { sort, tabs } = sortTabs(screen, links.user(id), ["new", "hot", "top"]);
  screen.show(
    banner({ picture: avatar(user), name: nameOf(user), facts, about: user.bio }, ...controls),
    element("div", { className: "heading" }, element("h2", {}, "Posts"), tabs),
    feed(screen, client.userListing(id, { sort }), "No posts yet."),
  );
}
