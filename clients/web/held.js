// The user's own posts and comments that wait for review. No stream carries those, so it asks.

import { Backoff } from "../js/backoff.js";
import { Observable } from "../js/observable.js";

/** @import { Client, Comment, Post } from "../js/index.js" */
/** @typedef {Post | Comment} Item */

const PAGE = { limit: 100 };

export class Held {
  /** One that is turned down stays until it is dismissed, so that its author can copy the text. */
  #state = new Observable({ items: /** @type {Item[]} */ ([]) });
  subscribe = this.#state.subscribe;
  #backoff = new Backoff();
  #client;
  #signal;
  // Rises at each change, which voids a read that is under way.
  #turn = 0;

  /**
   * @param {Client} client
   * @param {AbortSignal} signal
   */
  constructor(client, signal) {
    this.#client = client;
    this.#signal = signal;
  }

  get items() {
    return this.#state.getSnapshot().items;
  }

  /** @param {Item} item The answer to a write. */
  note = (item) => {
    if (item.status !== "held") return;
    this.#backoff.reset();
    this.#show([item, ...this.items.filter(({ id }) => id !== item.id)]);
  };

  /** @param {string} id */
  forget(id) {
    this.#show(this.items.filter((item) => item.id !== id));
  }

  read = async () => {
    if (this.#signal.aborted) return;
    const turn = ++this.#turn;
    const items = await this.#fetch().catch(() => this.items);
    if (turn === this.#turn) this.#show(items);
  };

  async #fetch() {
    const pages = await Promise.all([this.#client.held("posts", PAGE), this.#client.held("comments", PAGE)]);
    const held = pages.flatMap((page) => page.items);
    const judged = this.items.filter(({ id }) => !held.some((item) => item.id === id));
    return [...held, ...(await Promise.all(judged.map((item) => this.#unlessPublished(item)))).flat()];
  }

  /**
   * @param {Item} item
   * @returns {Promise<Item[]>}
   */
  async #unlessPublished(item) {
    if (item.status === "removed") return [item];
    try {
      const now = await ("post_id" in item ? this.#client.comment(item.id) : this.#client.post(item.id));
      return now.status === "live" ? [] : [{ ...item, status: now.status }];
    } catch (error) {
      if (/** @type {{code?: string}} */ (error).code !== "not_found") throw error;
      return [{ ...item, status: "removed" }];
    }
  }

  /** @param {Item[]} items */
  #show(items) {
    this.#turn++;
    this.#state.update({ items });
    if (items.some(({ status }) => status === "held")) this.#backoff.schedule(this.read);
  }
}
