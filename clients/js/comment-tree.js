// The comments that a thread holds, and what pages and events do to them. No I/O.

/** @import { Comment, CommentSort, FeedEvent, More, Page, Tree } from "./types.js" */

/**
 * The top of the thread, or a comment. `paged` is how many of its replies stand where pages put them.
 * @typedef {{replies: Node[], more: More | null, paged: number}} Branch
 * @typedef {Branch & {comment: Comment}} Node
 */

const NO_COUNTS = { ups: 0, downs: 0, score: 0, comments: 0, views: 0, version: 0 };

export class CommentTree {
  /** @type {Branch} */
  top = { replies: [], more: null, paged: 0 };
  /** @type {Map<string, Node>} */
  #nodes = new Map();
  #sort;

  /** @param {CommentSort} sort */
  constructor(sort) {
    this.#sort = sort;
  }

  get size() {
    return this.#nodes.size;
  }

  /** @param {string | null} id Null for the top. */
  branch(id) {
    return id === null ? this.top : this.#nodes.get(id);
  }

  /**
   * @param {string | null} parent
   * @param {Page<Tree<Comment>>} page
   */
  append(parent, { items, next }) {
    const branch = this.branch(parent);
    if (!branch) return;
    const before = branch.replies.length;
    this.#graft(branch, items);
    const count = Math.max(1, (branch.more?.count ?? 0) - (branch.replies.length - before));
    branch.more = next === null ? null : { count, after: next };
    this.#prune(parent);
  }

  /**
   * @param {FeedEvent} event
   * @returns {boolean} False if only a new page can tell where the comment belongs.
   */
  apply({ type, data }) {
    const node = this.#nodes.get(data?.id);
    if (type === "comment.created" || type === "comment.updated") {
      if (node) node.comment = data;
      else if (type === "comment.created") return this.#insert(data);
    } else if (type === "comment.deleted" && node) {
      node.comment = blank(node.comment);
      this.#prune(data.id);
    } else if (type === "user.updated") {
      for (const each of this.#nodes.values()) {
        if (each.comment.author?.id === data.id) each.comment = { ...each.comment, author: data };
      }
    }
    return true;
  }

  /**
   * @param {Branch} branch
   * @param {Tree<Comment>[]} trees Some may be held already, having arrived live.
   */
  #graft(branch, trees) {
    for (const { replies, more, ...comment } of trees) {
      const held = this.#nodes.get(comment.id);
      const node = held ?? this.#add(comment);
      if (!held) branch.replies.splice(branch.paged++, 0, node);
      this.#graft(node, replies);
      if (!held || node.more) node.more = more;
    }
    this.#order(branch);
  }

  /** @param {Comment} comment */
  #insert(comment) {
    if (this.branch(comment.parent_id)) return this.#attach(comment);

    const { path } = comment;
    const depth = path.findLastIndex((id) => this.#nodes.has(id)) + 1;
    const isWhole = path.at(-1) === comment.parent_id;
    // Behind a stub, it comes with the page that the stub fetches.
    if (this.branch(path[depth - 1] ?? null)?.more) return true;
    if (!isWhole) return this.#endsInStub(this.branch(path[depth - 1] ?? null) ?? this.top);

    // The ancestors in between are hidden from this user, and had no replies to keep in place until now.
    for (let at = depth; at < path.length; at++) {
      this.#attach(
        blank({ ...comment, id: path[at], parent_id: path[at - 1] ?? null, path: path.slice(0, at) }),
      );
    }
    return this.#attach(comment);
  }

  /**
   * @param {Branch} branch
   * @returns {boolean}
   */
  #endsInStub(branch) {
    return branch.more !== null || branch.replies.some((reply) => this.#endsInStub(reply));
  }

  /**
   * In a ranked thread, new comments go where they are seen: first at the top, and last among replies.
   * @param {Comment} comment
   */
  #attach(comment) {
    const branch = this.branch(comment.parent_id) ?? this.top;
    const first = this.#sort === "new" || (branch === this.top && this.#sort !== "old");
    branch.replies.splice(first ? 0 : branch.replies.length, 0, this.#add(comment));
    branch.paged += Number(first);
    this.#order(branch);
    return true;
  }

  /** @param {Comment} comment */
  #add(comment) {
    /** @type {Node} */
    const node = { comment, replies: [], more: null, paged: 0 };
    this.#nodes.set(comment.id, node);
    return node;
  }

  /** @param {Branch} branch A backend may have backdated a comment. */
  #order({ replies }) {
    const sign = { new: -1, old: 1, best: 0, top: 0, trending: 0 }[this.#sort];
    const timeOf = (/** @type {Node} */ node) => Date.parse(node.comment.created_at);
    if (sign) replies.sort((one, other) => sign * (timeOf(one) - timeOf(other)));
  }

  /** @param {string | null} id A blank goes with its last reply. */
  #prune(id) {
    const node = this.#nodes.get(id ?? "");
    if (!node?.comment.deleted || node.replies.length || node.more) return;
    const branch = this.branch(node.comment.parent_id) ?? this.top;
    const place = branch.replies.indexOf(node);
    branch.replies.splice(place, 1);
    branch.paged -= Number(place < branch.paged);
    this.#nodes.delete(node.comment.id);
    this.#prune(node.comment.parent_id);
  }
}

/**
 * @param {Comment} comment
 * @returns {Comment}
 */
function blank(comment) {
  const gone = { foreign_id: null, author: null, body: "", edited_at: null, labels: [], counts: NO_COUNTS };
  return { ...comment, ...gone, deleted: true, status: "removed" };
}
