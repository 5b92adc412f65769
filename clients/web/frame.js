// What surrounds every screen: the bar, the navigation and the keys.

import { element, find } from "./dom.js";
import { links } from "./links.js";
import { icon } from "./parts/controls.js";
import { avatar, emblem, nameOf, tagEmblem, titleOf } from "./parts/people.js";
import { compact, keepTimesFresh } from "./parts/text.js";

const STATES = {
  idle: "",
  connecting: "Connecting…",
  live: "Live",
  reconnecting: "Reconnecting…",
  closed: "Disconnected",
};
/** @type {Record<string, number>} */
const STEPS = { j: 1, k: -1 };

/** @param {import("./visit.js").Visit} visit */
export function showFrame({ client, me, followed, bell, signal }) {
  const [badge, nav] = [find("#connection"), find("nav")];
  const communities = element("div", { className: "followed" });
  nav.replaceChildren(
    ...(me ? [place(links.home(), icon("home"), "Home")] : []),
    place(links.communities(), icon("communities"), "Communities"),
    place(links.search(), icon("search"), "Search"),
  );
  const ringer = element("a", { className: "plain bell", href: links.notifications() });
  find("#me").replaceChildren(...(me ? [ringer, avatar(me), element("bdi", {}, nameOf(me))] : []));
  if (me) {
    nav.append(
      place(links.ask(), icon("ask"), "Ask"),
      place(links.people(), icon("people"), "People"),
      place(links.user(me.id), icon("profile"), "Profile"),
      communities,
    );
  }

  const markPlace = () => {
    const here = location.hash.split("?")[0] || links.home();
    for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === here ? "page" : null;
  };
  const stops = [
    followed.subscribe(({ items, tags }) => {
      communities.replaceChildren(
        ...items.map((each) => place(links.community(each.name), emblem(each), titleOf(each))),
        ...tags.map((name) => place(links.tag(name), tagEmblem(name), name)),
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
  if (me) stops.push(bell.subscribe(({ unread }) => showUnread(ringer, unread)));
  addEventListener("hashchange", markPlace, { signal });
  addEventListener("keydown", stepThroughItems, { signal });
  find("#skip").onclick = () => find("main h1")?.focus();

  const parts = [badge, nav, find("#me"), find("#skip"), find(me ? "#sign-out" : "#to-sign-in")];
  for (const part of parts) part.hidden = false;
  signal.addEventListener("abort", () => {
    for (const stop of stops) stop();
    for (const part of parts) part.hidden = true;
  });
}

/**
 * @param {HTMLElement} ringer
 * @param {number} unread
 */
function showUnread(ringer, unread) {
  ringer.ariaLabel = unread ? `Notifications, ${compact(unread)} unread` : "Notifications";
  if (!ringer.firstChild) ringer.append(icon("bell"), element("b"));
  find("b", ringer).textContent = unread ? compact(unread) : "";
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
