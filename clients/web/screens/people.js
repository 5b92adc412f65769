// Those whom the user follows, is followed by, or blocks.

import { element } from "../dom.js";
import { links } from "../links.js";
import { button } from "../parts/controls.js";
import { directory, entry } from "../parts/directory.js";
import { avatar, nameOf } from "../parts/people.js";

/** @import { User } from "../../js/index.js" */

/** @type {import("../screen.js").Draw} */
export async function people(screen) {
  const { client, visit } = screen;
  const me = visit.requireUser("see your people");
  const blockedEntry = (/** @type {User} */ user) => {
    const unblock = () => screen.attempt(() => client.unblock(user.id).then(screen.redraw));
    return personEntry(user, button("Unblock", unblock, "quiet"));
  };
  const plainEntry = (/** @type {User} */ user) => personEntry(user);
  const [blocked, following, followers] = await Promise.all([
    directory(screen, (paging) => client.blocks(paging), blockedEntry),
    directory(screen, (paging) => client.following(me.id, paging), plainEntry, "You follow nobody yet."),
    directory(screen, (paging) => client.followers(me.id, paging), plainEntry, "Nobody follows you yet."),
  ]);

  const heading = (/** @type {string} */ text) =>
    element("div", { className: "heading" }, element("h2", {}, text));
  screen.show(
    element("div", { className: "heading" }, element("h1", {}, "People"), finder()),
    ...(blocked.querySelector("li") ? [heading("Blocked"), blocked] : []),
    heading("Following"),
    following,
    heading("Followers"),
    followers,
  );
}

function finder() {
  const id = element("input", {
    ariaLabel: "User id",
    placeholder: "User id",
    autocapitalize: "off",
    required: true,
  });
  const form = element("form", { className: "row" }, id, element("button", { className: "quiet" }, "Find"));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = links.user(id.value.trim().replace(/^@/, ""));
  };
  return form;
}

/**
 * @param {User} user
 * @param {Element} [control]
 */
function personEntry(user, control) {
  const detail = user.bio || `@${user.id}`;
  return entry({ href: links.user(user.id), picture: avatar(user), name: nameOf(user), detail }, control);
}
