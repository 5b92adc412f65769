// What rang the bell.

import { element } from "../dom.js";
import { links } from "../links.js";
import { button } from "../parts/controls.js";
import { onNewContent } from "../parts/item.js";
import { listEnd } from "../parts/list-end.js";
import { avatar, nameOf } from "../parts/people.js";
import { rows } from "../parts/rows.js";
import { time } from "../parts/text.js";

/** @import { Notification } from "../../js/index.js" */

const DEEDS = { post: "posted", reply: "replied to you", accepted: "accepted your answer" };

/** @type {import("../screen.js").Draw} */
export function notifications(screen) {
  const { bell } = screen.visit;
  screen.visit.requireUser("see your notifications");
  const list = element("ul", { className: "posts notifications" });
  const show = rows(list, (/** @type {Notification} */ each) => notificationRow(screen, each));
  const markAll = button("Mark all read", () => screen.attempt(bell.markRead), "quiet");
  const end = listEnd(screen, "Older notifications", bell.loadMore);
  const heading = element("div", { className: "heading" }, element("h1", {}, "Notifications"), markAll);
  screen.show(heading, list, end.node);

  // The stream tells of new ones, but not of what was edited, removed or read elsewhere.
  void bell.reload();
  screen.watch(bell, (state) => {
    show(state.items);
    markAll.ariaDisabled = String(!state.unread);
    end.update(state, state.items.length ? "" : "Nothing yet. Replies to you will show here.");
  });
}

/**
 * @param {import("../screen.js").Screen} screen
 * @param {Notification} notification
 */
function notificationRow(screen, { id, post_id }) {
  const link = element("a", { href: links.post(post_id) });
  const update = onNewContent((/** @type {Notification} */ notification) => {
    const { kind, actor, title, excerpt, created_at, read } = notification;
    link.onclick = () => void (read || screen.attempt(() => screen.visit.bell.markRead([id])));
    const deed = element("span", {}, element("bdi", {}, nameOf(actor)), ` ${DEEDS[kind]} `, time(created_at));
    const lines = [title && element("b", { dir: "auto" }, title), element("small", { dir: "auto" }, excerpt)];
    link.replaceChildren(avatar(actor), element("div", { className: "content" }, deed, ...lines));
    if (!read) link.append(element("span", { className: "unread", role: "img", ariaLabel: "Unread" }));
  });
  return { node: element("li", {}, link), update };
}
