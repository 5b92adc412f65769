// What surrounds every screen: the bar, the navigation and the keys.

import { element, find } from "./dom.js";
import { links } from "./links.js";
import { icon } from "./parts/controls.js";
import { avatar, emblem, nameOf, titleOf } from "./parts/people.js";
import { keepTimesFresh } from "./parts/text.js";

const STATES = {
  idle: "Connecting…",
  connecting: "Connecting…",
  live: "Live",
  reconnecting: "Reconnecting…",
  closed: "Disconnected",
};
/** @type {Record<string, number>} */
const STEPS = { j: 1, k: -1 };

/** @param {import("./visit.js").Visit} visit */
export function showFrame({ client, me, followed, signal }) {
  const [badge, nav] = [find("#connection"), find("nav")];
  const communities = element("div", { className: "followed" });
  nav.replaceChildren(
    place(links.home(), icon("home"), "Home"),
    place(links.communities(), icon("communities"), "Communities"),
    place(links.people(), icon("people"), "People"),
    place(links.user(me.id), icon("profile"), "Profile"),
    communities,
  );
  find("#me").replaceChildren(avatar(me), element("bdi", {}, nameOf(me)));

  const markPlace = () => {
    const here = location.hash.split("?")[0] || links.home();
    for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === here ? "page" : null;
  };
  const stops = [
    followed.subscribe(({ items }) => {
      communities.replaceChildren(
        ...items.map((each) => place(links.community(each.name), emblem(each), titleOf(each))),
      );
      markPlace();
    }),
    client.connection.subscribe(({ state, error }) => {
      if (badge.dataset.state !== state) badge.textContent = STATES[state];
      badge.dataset.state = state;
      badge.title = error?.message ?? "";
    }),
    keepTimesFresh(),
  ];
  addEventListener("hashchange", markPlace, { signal });
  addEventListener("keydown", stepThroughItems, { signal });
  find("#skip").onclick = () => find("main h1")?.focus();

  const parts = [badge, nav, find("#me"), find("#skip"), find("#sign-out")];
  for (const part of parts) part.hidden = false;
  signal.addEventListener("abort", () => {
    for (const stop of stops) stop();
    for (const part of parts) part.hidden = true;
  });
}

/**
 * @param {string} href
 * @param {Element} picture
 * @param {string} text
 */
function place(href, picture, text) {
  return element("a", { href }, picture, element("bdi", {}, text));
}

/** @param {KeyboardEvent} event J and K go to the next and the previous post or comment. */
function stepThroughItems(event) {
  const target = /** @type {Element} */ (event.target);
  const step = STEPS[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey || target.closest("form")) return;
  const items = [...document.querySelectorAll("article")].filter((item) => item.checkVisibility());
  const current = target.closest("article");
  const onScreen = () => items.find((item) => item.getBoundingClientRect().top > 0);
  const next = current ? items[items.indexOf(current) + step] : onScreen();
  next?.focus({ preventScroll: true });
  next?.firstElementChild?.scrollIntoView({ block: "nearest" });
}
