// A live list of posts that holds still while it is being read, and has no end.

import { element, find } from "../dom.js";
import { button, icon } from "./controls.js";
import { listEnd } from "./list-end.js";
import { postRow } from "./post.js";
import { rows } from "./rows.js";
import { counted, setText } from "./text.js";

/** @import { Post, PostsView, Voted } from "../../js/index.js" */
/** @import { Screen } from "../screen.js" */

/**
 * @param {Screen} screen
 * @param {PostsView} view
 * @param {string} empty What to say if it has no posts.
 */
export function feed(screen, view, empty) {
  const list = element("div", { className: "posts" });
  const showPosts = rows(list, (/** @type {Voted<Post>} */ post) => postRow(screen, post));
  const end = listEnd(screen, "Older posts", view.loadMore);
  const top = element("div", { className: "top-of-page" });
  const waitingText = element("span");
  const waitingButton = button(icon("up"), () => {
    view.resume();
    scrollTo(0, 0);
    queueMicrotask(() => find("article", list)?.focus({ preventScroll: true }));
  });
  waitingButton.append(waitingText);

  let isAtTop = true;
  const scrolling = new IntersectionObserver((entries) => {
    isAtTop = entries[entries.length - 1].isIntersecting;
    if (isAtTop) view.resume();
    else view.pause();
  });
  scrolling.observe(top);
  screen.onEnd(() => scrolling.disconnect());
  countWhatIsNear(screen, view, list);

  screen.watch(view, (state) => {
    // A view that had no posts yet could not pause.
    if (!isAtTop) view.pause();
    showPosts(state.items);
    waitingButton.hidden = !state.waiting;
    setText(waitingText, counted(state.waiting, "new post"));
    end.update(state, state.items.length ? "That is everything." : empty);
  });

  const waiting = element("div", { className: "waiting" }, waitingButton);
  return element("section", { ariaLabel: "Posts" }, top, waiting, list, end.node);
}

/**
 * Only the posts on screen, or nearly so, have live counts.
 * @param {Screen} screen
 * @param {PostsView} view
 * @param {HTMLElement} list
 */
function countWhatIsNear(screen, view, list) {
  /** @type {Set<string>} */
  const near = new Set();
  const idOf = (/** @type {Node} */ row) => /** @type {HTMLElement} */ (row).dataset.id ?? "";
  const sight = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](idOf(target));
      view.setVisible(near);
    },
    { rootMargin: "50% 0px" },
  );
  const changes = new MutationObserver((records) => {
    for (const { addedNodes, removedNodes } of records) {
      for (const row of removedNodes) {
        sight.unobserve(/** @type {Element} */ (row));
        near.delete(idOf(row));
      }
      for (const row of addedNodes) sight.observe(/** @type {Element} */ (row));
    }
  });
  changes.observe(list, { childList: true });
  screen.onEnd(() => {
    changes.disconnect();
    sight.disconnect();
  });
}
