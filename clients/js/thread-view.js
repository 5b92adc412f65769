// A live thread: a post, and its comments as trees.

import { CommentTree } from "./comment-tree.js";
import { View } from "./view.js";

/** @import { Node } from "./comment-tree.js" */
/** @import { Comment, CommentSort, FeedEvent, Page, Post, ThreadComment, Tree, Voted } from "./types.js" */

/**
 * @typedef {object} ThreadOptions
 * @property {CommentSort} [sort]
 * @property {number} [depth] The levels of replies on a page.
 * @property {number} [limit] The comments on a page, replies included.
 * @property {number} [maxArrivals] Past this many new comments, further ones only count as `waiting`.
 */

/**
 * @typedef {object} Thread
 * @property {Voted<Post> | null} post Null until it has loaded, and once it is deleted.
 * @property {ThreadComment[]} comments Each is the same object until it or a reply changes.
 * @property {boolean} hasMore Whether `loadMore()` would bring more top-level comments.
 * @property {number} waiting Comments that were left out for want of room. `reload` starts afresh.
 */

/** @extends {View<Thread>} */
export class ThreadView extends View {
  #http;
  #path;
  #options;
  /** @type {Post | null} */
  #post = null;
  #tree;
  #room = 0;
  #waiting = 0;
  /** @type {WeakMap<Node, {dressed: Voted<Comment>, tree: ThreadComment}>} */
  #grown = new WeakMap();

  /**
   * @param {import("./view.js").Services} services
   * @param {string} path The post's.
   * @param {ThreadOptions} options
   */
  constructor(services, path, { sort = "best", depth, limit, maxArrivals = 2_000 } = {}) {
    super(services, { post: null, comments: [], hasMore: false, waiting: 0 });
    this.#http = services.http;
    this.#path = path;
    this.#options = { sort, depth, limit, maxArrivals };
    this.#tree = new CommentTree(sort);
  }

  /**
   * Adds the replies behind a comment's `more`, or with no id, more top-level comments.
   * @param {string | null} [id]
   */
  loadMore = async (id) => {
    // As an event handler, it is given the event.
    const parent = typeof id === "string" ? id : null;
    const after = this.#tree.branch(parent)?.more?.after;
    const append = (/** @type {Page<Tree<Comment>>} */ page) => this.#tree.append(parent, page);
    if (after) await this.extend(after, () => this.#fetchPage(after), append);
  };

  /**
   * @protected
   * @param {RequestCache | undefined} cache
   */
  async fetch(cache) {
    const page = await this.#fetchPage(null, cache);
    // Second, so that it is no older than the position.
    /** @type {Post} */
    const post = await this.#http.request("GET", this.#path, { cache });

    const install = () => {
      this.#post = post;
      this.#tree = new CommentTree(this.#options.sort);
      this.#tree.append(null, page);
      this.#room = this.#options.maxArrivals;
      this.#waiting = 0;
    };
    return { channel: `thread:${post.id}`, position: page.position, install };
  }

  /**
   * @protected
   * @param {FeedEvent} event
   */
  apply(event) {
    const { type, data } = event;
    if (type === "post.created" || type === "post.updated") {
      if (!this.#post || this.#lacksNewLeader(data)) void this.reload();
      this.#post &&= data;
    } else if (type === "post.deleted") {
      this.#post = null;
      this.#tree = new CommentTree(this.#options.sort);
    } else if (type === "comment.created" && this.#room <= 0 && !this.#tree.branch(data.id)) {
      this.#waiting++;
    } else {
      const before = this.#tree.size;
      if (!this.#tree.apply(event)) void this.reload();
      this.#room -= this.#tree.size - before;
    }
  }

  /**
   * @protected
   * @returns {Thread}
   */
  content() {
    const { replies, more } = this.#tree.top;
    const comments = replies.map((node) => this.#grow(node));
    if (this.#options.sort === "best") comments.sort((one, other) => +other.accepted - +one.accepted);
    return { post: this.#post && this.dress(this.#post), comments, hasMore: !!more, waiting: this.#waiting };
  }

  /** @param {Post} post Its accepted answer may be on a page that is yet to be fetched. */
  #lacksNewLeader({ accepted_id: id }) {
    return this.#options.sort === "best" && id !== this.#post?.accepted_id && !this.#tree.branch(id);
  }

  /**
   * @param {Node} node
   * @returns {ThreadComment}
   */
  #grow(node) {
    const { comment, more } = node;
    const known = this.#grown.get(node);
    const blank = () => (known?.dressed.deleted ? known.dressed : { ...comment, vote: /** @type {0} */ (0) });
    const dressed = comment.deleted ? blank() : this.dress(comment);
    const replies = node.replies.map((reply) => this.#grow(reply));
    const accepted = !comment.deleted && comment.id === this.#post?.accepted_id;
    const old = known?.dressed === dressed && known.tree;
    if (old && old.more === more && old.accepted === accepted && isSame(old.replies, replies)) return old;
    const tree = { ...dressed, accepted, replies, more };
    this.#grown.set(node, { dressed, tree });
    return tree;
  }

  /**
   * @param {string | null} after
   * @param {RequestCache} [cache]
   * @returns {Promise<Page<Tree<Comment>>>}
   */
  #fetchPage(after, cache) {
    const { sort, depth, limit } = this.#options;
    return this.#http.request("GET", `${this.#path}/comments`, {
      query: { sort, depth, limit, after },
      cache,
    });
  }
}

/**
 * @param {unknown[]} one
 * @param {unknown[]} other
 */
function isSame(one, other) {
  return one.length === other.length && one.every((each, place) => each === other[place]);
}
