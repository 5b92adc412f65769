// A comment, with its replies.

import { element } from "../dom.js";
import { button, icon } from "./controls.js";
import { article, authorControls, byline, onNewContent, opener } from "./item.js";
import { nameOf } from "./people.js";
import { rows } from "./rows.js";
import { counted, prose, setText } from "./text.js";
import { voteControl } from "./votes.js";

/** @import { Comment, ThreadView, Tree, Voted } from "../../js/index.js" */
/** @import { Screen } from "../screen.js" */
/** @typedef {Tree<Voted<Comment>>} Branch */

/**
 * Gives a function that makes the container show these comments.
 * @param {Screen} screen
 * @param {ThreadView} view
 * @param {HTMLElement} container
 * @returns {(comments: Branch[]) => void}
 */
export function commentRows(screen, view, container) {
  return rows(container, (/** @type {Branch} */ comment) => commentRow(screen, view, comment));
}

/**
 * @param {Screen} screen
 * @param {ThreadView} view
 * @param {Branch} comment
 * @returns {import("./rows.js").Row<Branch>}
 */
function commentRow(screen, view, comment) {
  const { client, visit } = screen;
  const { id, post_id } = comment;
  const [content, slot, replies] = [element("div", { className: "content" }), element("div"), element("div")];
  const showReplies = commentRows(screen, view, replies);
  const votes = voteControl(screen, id);
  const actions = element("footer", { className: "actions" });
  const more = button("", () => view.loadMore(id), "plain more");

  const reply = opener("Reply", slot, () => ({
    label: "Your reply",
    action: "Send",
    send: (body, idempotencyKey) =>
      client.createComment(post_id, { body, parent_id: id }, { idempotencyKey }),
  }));
  const own = authorControls(screen, slot, {
    noun: "comment",
    text: () => comment.body,
    edit: (body) => client.editComment(id, { body }),
    remove: () => client.deleteComment(id),
  });
  const fold = button(
    icon("fold"),
    () => (fold.ariaExpanded = String(!node.classList.toggle("folded"))),
    "plain fold",
  );
  Object.assign(fold, { ariaLabel: "Show this comment and its replies", ariaExpanded: "true" });

  const under = element("div", { className: "replies" }, replies, more);
  const node = article("comment", comment, content, fold, actions, slot, under);
  const draw = onNewContent((/** @type {Branch} */ comment) => {
    const { author, body } = comment;
    node.ariaLabel = author ? `Comment by ${nameOf(author)}` : "A comment that is gone";
    if (author) {
      content.replaceChildren(byline(comment), prose(body));
      actions.replaceChildren(votes.node, reply, ...(author.id === visit.me.id ? own : []));
    } else {
      content.replaceChildren(
        element("header", { className: "byline" }, element("i", {}, "Deleted or hidden")),
      );
      actions.replaceChildren();
    }
  });

  return {
    node,
    update(latest) {
      draw((comment = latest));
      votes.update(latest);
      showReplies(latest.replies);
      // Its button is about to go, and the focus should not fall to the top of the page.
      if (!latest.more && more.matches(":focus")) node.focus({ preventScroll: true });
      more.hidden = !latest.more;
      setText(more, `Load ${counted(latest.more?.count ?? 0, "more reply", "more replies")}`);
    },
  };
}
