// A comment, with its replies.

import { element } from "../dom.js";
import { button, icon } from "./controls.js";
import { editHistory } from "./history.js";
import { article, authorControls, badges, byline, onNewContent, opener } from "./item.js";
import { nameOf } from "./people.js";
import { rows } from "./rows.js";
import { counted, prose, setText } from "./text.js";
import { voteControl } from "./votes.js";

/** @import { ThreadComment as Branch, ThreadView } from "../../js/index.js" */
/** @import { Screen } from "../screen.js" */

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
      client.createComment(post_id, { body, parent_id: id }, { idempotencyKey }).then(visit.held.note),
  }));
  const own = authorControls(screen, slot, {
    id,
    noun: "comment",
    editing: () => ({
      text: comment.body,
      send: (body) => client.editComment(id, { body }).then(visit.held.note),
    }),
    remove: () => client.deleteComment(id),
  });
  const past = editHistory(screen, "comments", comment);
  const { post } = view.getSnapshot();
  const mayAccept = !comment.parent_id && post?.kind === "question" && post.author.id === visit.me?.id;
  const toggleAccepted = () => client.accept(post_id, comment.accepted ? null : id);
  const accept = button("", () => screen.attempt(toggleAccepted), "plain accept");
  const seal = element("p", { className: "seal" }, icon("check"), "Accepted answer");
  const fold = button(
    icon("fold"),
    () => (fold.ariaExpanded = String(!node.classList.toggle("folded"))),
    "plain fold",
  );
  Object.assign(fold, { ariaLabel: "Show this comment and its replies", ariaExpanded: "true" });

  const under = element("div", { className: "replies" }, replies, more);
  const node = article("comment", comment, content, fold, actions, slot, past.panel, under);
  const draw = onNewContent((/** @type {Branch} */ comment) => {
    const { author, body } = comment;
    node.ariaLabel = author ? `Comment by ${nameOf(author)}` : "A comment that is gone";
    if (author) {
      content.replaceChildren(byline(comment), seal, badges(comment) || "", prose(body));
      actions.replaceChildren(votes.node, ...(visit.me ? [reply] : []), ...(mayAccept ? [accept] : []));
      actions.append(...(author.id === visit.me?.id ? own : []), past.control);
    } else {
      content.replaceChildren(
        element("header", { className: "byline" }, element("i", {}, "Deleted or hidden")),
      );
      actions.replaceChildren();
    }
    past.update(comment);
  });

  return {
    node,
    update(latest) {
      draw((comment = latest));
      votes.update(latest);
      seal.hidden = !latest.accepted;
      setText(accept, latest.accepted ? "Unaccept" : "Accept");
      showReplies(latest.replies);
      // Its button is about to go, and the focus should not fall to the top of the page.
      if (!latest.more && more.matches(":focus")) node.focus({ preventScroll: true });
      more.hidden = !latest.more;
      setText(more, `Load ${counted(latest.more?.count ?? 0, "more reply", "more replies")}`);
    },
  };
}
