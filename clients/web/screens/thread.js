// A post and its comments.

import { element, find } from "../dom.js";
import { links } from "../links.js";
import { commentRows } from "../parts/comment.js";
import { writingForm } from "../parts/composer.js";
import { button, sortTabs } from "../parts/controls.js";
import { heldItems } from "../parts/held-items.js";
import { listEnd } from "../parts/list-end.js";
import { nameOf } from "../parts/people.js";
import { postRow } from "../parts/post.js";
import { rows } from "../parts/rows.js";
import { counted, setText } from "../parts/text.js";

/** @import { Post, Voted } from "../../js/index.js" */

// As many levels as a phone can indent.
const PAGE = { depth: 5, limit: 100 };

/** @type {import("../screen.js").Draw} */
export function thread(screen, id) {
  const { client, visit } = screen;
  const { sort, tabs } = sortTabs(screen, links.post(id), ["best", "top", "trending", "new", "old"]);
  const view = client.thread(id, { sort, ...PAGE });

  const heading = element("h1", { className: "spoken" }, "Post");
  const [head, list] = [
    element("div", { className: "posts whole" }),
    element("div", { className: "comments" }),
  ];
  const showPost = rows(head, (/** @type {Voted<Post>} */ post) => postRow(screen, post));
  const showComments = commentRows(screen, view, list);
  const gone = element("p", { className: "card hint", role: "alert" }, "This post is no longer here.");
  const waiting = button("", view.reload);
  const end = listEnd(screen, "Load more comments", view.loadMore);
  const composer = writingForm({
    label: "Your comment",
    placeholder: "Add a comment",
    action: "Comment",
    send: (body, idempotencyKey) =>
      client.createComment(id, { body }, { idempotencyKey }).then(visit.held.note),
  });
  composer.classList.add("card");
  const subheading = element("h2", {}, "Comments");
  const discussion = element(
    "div",
    { className: "screen" },
    visit.me && composer,
    heldItems(screen, (item) => "post_id" in item && item.post_id === id),
    element("div", { className: "heading" }, subheading, tabs),
  );
  const comments = element("div", {}, element("div", { className: "waiting" }, waiting), list, end.node);
  const held = heldItems(screen, (item) => item.id === id);
  screen.show(heading, held, head, gone, discussion, comments);

  let isOpened = false;
  const open = (/** @type {Post} */ { kind }) => {
    isOpened = true;
    // A video is counted by its player. A lost ping is nothing to trouble the reader with.
    if (kind !== "video") client.pingView(id).catch(() => {});
    if (kind !== "question") return;
    subheading.textContent = "Answers";
    Object.assign(find("textarea", composer), { ariaLabel: "Your answer", placeholder: "Write an answer" });
    find("button", composer).textContent = "Answer";
  };
  const draw = () => {
    const state = view.getSnapshot();
    const isHeld = visit.held.items.some((item) => item.id === id);
    const post = isHeld ? null : state.post;
    if (post && !isOpened) open(post);
    showPost(post ? [post] : []);
    showComments(state.comments);
    discussion.hidden = !post;
    gone.hidden = !!post || isHeld || state.loading;
    waiting.hidden = !state.waiting;
    setText(waiting, counted(state.waiting, "new comment"));
    const none = post?.kind === "question" ? "No answers yet." : "No comments yet.";
    end.update(state, post && !state.comments.length ? none : "");
    if (post) setText(heading, post.title || `Post by ${nameOf(post.author)}`);
    screen.retitle();
  };
  screen.watch(view, draw);
  screen.watch(visit.held, draw);
}
