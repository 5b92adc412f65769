// The posts that a timeline or a listing holds, and what pages and events do to them. No I/O.

/** @import { FeedEvent, Page, Post } from "./types.js" */

export class PostList {
  /**
   * As pages have them. Unless ranked, that is by `created_at` to the millisecond, then by arrival.
   * @type {string[]}
   */
  #order = [];
  /** @type {Map<string, {post: Post, time: number}>} */
  #posts = new Map();
  // What is older than this belongs to pages that are yet to be fetched.
  #horizon = -Infinity;
  #ranked;
  /** @type {string | null} */
  next = null;
  /** Whether old posts were dropped, and the cursor that led on from them. */
  trimmed = false;

  /** @param {boolean} ranked Only the server knows where a new post ranks. */
  constructor(ranked) {
    this.#ranked = ranked;
  }

  get size() {
    return this.#order.length;
  }

  toArray() {
    return this.#order.map((id) => this.#get(id).post);
  }

  /** @param {Page<Post>} page The first page, or the one after the last. */
  append({ items, next }) {
    for (const post of items) {
      this.#remove(post.id);
      this.#order.push(post.id);
      this.#set(post);
    }
    this.next = next;
    if (next === null) this.#horizon = -Infinity;
    else if (items.length) this.#horizon = timeOf(items[items.length - 1]);
  }

  /** @param {FeedEvent} event */
  apply({ type, data }) {
    if (type === "post.created" || type === "post.updated") {
      if (this.#posts.has(data.id)) this.#set(data);
      else if (type === "post.created" && !this.#ranked) this.#insert(data);
    } else if (type === "post.deleted") {
      this.#remove(data.id);
    } else if (type === "user.updated") {
      for (const { post } of this.#posts.values()) {
        if (post.author.id === data.id) this.#set({ ...post, author: data });
      }
    }
  }

  /** @param {number} size */
  trim(size) {
    if (this.size <= size) return;
    for (const id of this.#order.splice(size)) this.#posts.delete(id);
    this.#horizon = this.#get(this.#order[size - 1]).time;
    this.next = null;
    this.trimmed = true;
  }

  /** @param {Post} post A backend may have backdated it. */
  #insert(post) {
    const time = timeOf(post);
    if (time < this.#horizon) return;
    const place = this.#order.findIndex((id) => this.#get(id).time <= time);
    this.#order.splice(place < 0 ? this.size : place, 0, post.id);
    this.#set(post);
  }

  /** @param {Post} post */
  #set(post) {
    this.#posts.set(post.id, { post, time: timeOf(post) });
  }

  /** @param {string} id */
  #remove(id) {
    if (this.#posts.delete(id)) this.#order.splice(this.#order.indexOf(id), 1);
  }

  /** @param {string} id */
  #get(id) {
    return /** @type {{post: Post, time: number}} */ (this.#posts.get(id));
  }
}

/** @param {Post} post */
export function timeOf(post) {
  return Date.parse(post.created_at);
}
