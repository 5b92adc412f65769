// The posts that a timeline holds, and what pages and events do to them. No I/O.

/** @import { FeedEvent, Page, Post } from "./types.js" */

export class PostList {
  /**
   * Newest first, as pages are: by `created_at` to the millisecond, then by arrival.
   * @type {string[]}
   */
  #order = [];
  /** @type {Map<string, Post>} */
  #posts = new Map();
  // What is older than this belongs to pages that are yet to be fetched.
  #horizon = -Infinity;
  /** @type {string | null} */
  next = null;

  get size() {
    return this.#order.length;
  }

  /** A post is the same object until it changes, so a renderer can skip it. */
  toArray() {
    return this.#order.map((id) => this.#get(id));
  }

  /** @param {Page<Post>} page The first page, or the one after the last. */
  append({ items, next }) {
    for (const post of items) {
      this.#remove(post.id);
      this.#order.push(post.id);
      this.#posts.set(post.id, post);
    }
    this.next = next;
    if (next === null) this.#horizon = -Infinity;
    else if (items.length) this.#horizon = timeOf(items[items.length - 1]);
  }

  /** @param {FeedEvent} event It may restate what a page had. */
  apply({ type, data }) {
    if (type === "post.created" || type === "post.updated") {
      if (this.#posts.has(data.id)) this.#posts.set(data.id, data);
      else if (type === "post.created") this.#insert(data);
    } else if (type === "post.deleted") {
      this.#remove(data.id);
    } else if (type === "user.updated") {
      for (const post of this.#posts.values()) {
        if (post.author.id === data.id) this.#posts.set(post.id, { ...post, author: data });
      }
    }
  }

  /** @param {Post} post A backend may have backdated it. */
  #insert(post) {
    const time = timeOf(post);
    if (time < this.#horizon) return;
    const place = this.#order.findIndex((id) => timeOf(this.#get(id)) <= time);
    this.#order.splice(place < 0 ? this.size : place, 0, post.id);
    this.#posts.set(post.id, post);
  }

  /** @param {string} id */
  #remove(id) {
    if (this.#posts.delete(id)) this.#order.splice(this.#order.indexOf(id), 1);
  }

  /** @param {string} id */
  #get(id) {
    return /** @type {Post} */ (this.#posts.get(id));
  }
}

/** @param {Post} post */
function timeOf(post) {
  return Date.parse(post.created_at);
}
