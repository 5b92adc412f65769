// A post, in a list or at the head of its thread.

import { element } from "../dom.js";
import { links } from "../links.js";
import { icon } from "./controls.js";
import { article, authorControls, byline, onNewContent } from "./item.js";
import { nameOf } from "./people.js";
import { counted, outLink, prose, setText } from "./text.js";
import { voteControl } from "./votes.js";

/** @import { Post, Voted } from "../../js/index.js" */

/**
 * @param {import("../screen.js").Screen} screen
 * @param {Post} post
 * @returns {import("./rows.js").Row<Voted<Post>>}
 */
export function postRow(screen, post) {
  const { client, visit } = screen;
  const { id } = post;
  const [content, comments, slot] = [
    element("div", { className: "content" }),
    element("span"),
    element("div"),
  ];
  const votes = voteControl(screen, id);
  const own = {
    noun: "post",
    text: () => post.body,
    edit: (/** @type {string} */ body) => client.editPost(id, { body }),
    remove: () => client.deletePost(id),
  };
  const actions = element(
    "footer",
    { className: "actions" },
    votes.node,
    element("a", { className: "plain", href: links.post(id) }, icon("comment"), comments),
    ...(post.author.id === visit.me.id ? authorControls(screen, slot, own) : []),
  );
  const node = article("post", post, content, actions, slot);
  const draw = onNewContent((/** @type {Post} */ post) => {
    node.ariaLabel = `Post by ${nameOf(post.author)}`;
    content.replaceChildren(...contentOf(post).flatMap((part) => part || []));
  });

  return {
    node,
    update(latest) {
      draw((post = latest));
      votes.update(latest);
      setText(comments, counted(latest.counts.comments, "comment"));
    },
  };
}

/** @param {Post} post */
function contentOf(post) {
  const { community, title, body, url, media, tags } = post;
  const place = community
    ? element("a", { className: "place", href: links.community(community) }, community)
    : null;
  const attached = (/** @type {Node | string} */ link) => element("p", { className: "attached" }, link);
  return [
    byline(post, place),
    title && element("h2", { dir: "auto" }, element("a", { href: links.post(post.id) }, title)),
    body && prose(body),
    url && attached(outLink(url)),
    ...media.map(({ url, alt }) => attached(outLink(url, alt || url))),
    tags.length > 0 &&
      element("p", { className: "tags" }, ...tags.map((tag) => element("bdi", {}, `#${tag}`))),
  ];
}
