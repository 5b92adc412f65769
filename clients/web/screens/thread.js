// A post and its comments.

import { element } from "../dom.js";
import { links } from "../links.js";
import { commentRows } from "../parts/comment.js";
import { writingForm } from "../parts/composer.js";
import { button, sortTabs } from "../parts/controls.js";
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
  const { client } = screen;
  const { sort, tabs } = sortTabs(screen, links.post(id), ["best", "top", "new", "old"]);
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
    send: (body, idempotencyKey) => client.createComment(id, { body }, { idempotencyKey }),
  });
  composer.classList.add("card");
  const discussion = element(
    "div",
    { className: "screen" },
    composer,
    element("div", { className: "heading" }, element("h2", {}, "Comments"), tabs),
  );
  const comments = element("div", {}, element("div", { className: "waiting" }, waiting), list, end.node);
  screen.show(heading, head, gone, discussion, comments);

  screen.watch(view, (state) => {
    const { post } = state;
    showPost(post ? [post] : []);
    showComments(state.comments);
    discussion.hidden = !post;
    gone.hidden = !!post || state.loading;
    waiting.hidden = !state.waiting;
    setText(waiting, counted(state.waiting, "new comment"));
    end.update(state, post && !state.comments.length ? "No comments yet." : "");
    if (post) setText(heading, post.title || `Post by ${nameOf(post.author)}`);
    screen.retitle();
  });
}
