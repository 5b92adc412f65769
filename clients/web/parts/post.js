// A post, in a list or at the head of its thread.

import { element } from "../dom.js";
import { links } from "../links.js";
import { tagsField, titleField } from "./composer.js";
import { icon } from "./controls.js";
import { editHistory } from "./history.js";
import { article, authorControls, badge, badges, byline, onNewContent, tagLinks } from "./item.js";
import { attachments } from "./media.js";
import { nameOf } from "./people.js";
import { counted, prose, setText } from "./text.js";
import { voteControl } from "./votes.js";

/** @import { Post, Voted } from "../../js/index.js" */
/** @import { Screen } from "../screen.js" */

/**
 * @param {Screen} screen
 * @param {Post} post
 * @returns {import("./rows.js").Row<Voted<Post>>}
 */
export function postRow(screen, post) {
  const { client, visit } = screen;
  const { id } = post;
  const [content, comments, views, slot] = [
    element("div", { className: "content" }),
    element("span"),
    element("span", { className: "views" }),
    element("div"),
  ];
  const votes = voteControl(screen, id);
  const past = editHistory(screen, "posts", post);
  const own = { id, noun: "post", editing: () => editing(screen, post), remove: () => client.deletePost(id) };
  const actions = element(
    "footer",
    { className: "actions" },
    votes.node,
    element("a", { className: "plain", href: links.post(id) }, icon("comment"), comments),
    views,
    ...(post.author.id === visit.me?.id ? authorControls(screen, slot, own) : []),
    past.control,
  );
  const node = article("post", post, content, actions, slot, past.panel);
  const draw = onNewContent((/** @type {Post} */ post) => {
    node.ariaLabel = `Post by ${nameOf(post.author)}`;
    content.replaceChildren(...contentOf(screen, post));
    past.update(post);
  });

  return {
    node,
    update(latest) {
      const { counts } = latest;
      draw((post = latest));
      votes.update(latest);
      setText(comments, countedComments(latest));
      setText(views, counts.views ? counted(counts.views, "view") : "");
    },
  };
}

/**
 * @param {Screen} screen
 * @param {Post} post
 */
export function contentOf({ client }, post) {
  const { community, title, body } = post;
  const place = community
    ? element("a", { className: "place", href: links.community(community) }, community)
    : null;
  return [
    byline(post, place),
    badges(post, questionBadge(post)),
    title && element("h2", { dir: "auto" }, element("a", { href: links.post(post.id) }, title)),
    body && prose(body),
    ...attachments(client, post),
    tagLinks(post.tags),
  ].flatMap((part) => part || []);
}

/** @param {Post} post A line for it among the results of a search. */
export function postResult(post) {
  const { id, author, title, body, counts } = post;
  const facts = `${counted(counts.score, "point")} · ${countedComments(post)}`;
  return element(
    "li",
    { className: "content result" },
    element("a", { href: links.post(id), dir: "auto" }, title || body || `Post by ${nameOf(author)}`),
    title && body && element("small", { dir: "auto" }, body),
    element("p", { className: "badges hint" }, questionBadge(post), facts),
  );
}

/** @param {Post} post */
function questionBadge({ kind, accepted_id }) {
  return kind === "question" && (accepted_id ? badge("Answered", "good") : badge("Question", "asking"));
}

/** @param {Post} post A question's count takes in the comments on its answers. */
function countedComments({ kind, counts: { comments } }) {
  return kind === "question" ? counted(comments, "reply", "replies") : counted(comments, "comment");
}

/**
 * @param {Screen} screen
 * @param {Post} post
 */
function editing({ client, visit }, post) {
  const [title, tags] = [titleField("Edit the title", post.title ?? ""), tagsField(post.tags)];
  const send = async (/** @type {string} */ body) => {
    const fields = { body, title: title.value.trim() || null, tags: tags.read() };
    visit.held.note(await client.editPost(post.id, fields));
  };
  return { text: post.body, above: [title], below: [tags.node], isOptional: true, send };
}
