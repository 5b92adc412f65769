// The bell: the user's notifications, newest first, and how many are unread.

import { View } from "./view.js";

/** @import { FeedEvent, Notification, Page } from "./types.js" */

/**
 * @typedef {object} Notifications
 * @property {Notification[]} items Each is the same object until it changes.
 * @property {number} unread Of all pages. It stops at 1,000.
 * @property {boolean} hasMore Whether `loadMore` would bring more.
 */

const MAX_UNREAD = 1_000;

/** @extends {View<Notifications>} */
export class NotificationsView extends View {
  #http;
  #options;
  /** @type {Notification[]} */
  #items = [];
  /** @type {string | null} */
  #next = null;
  #unread = 0;
  // Since the first page was fetched.
  #arrivals = 0;

  /**
   * @param {import("./view.js").Services} services
   * @param {{limit?: number, maxItems?: number}} options After `maxItems` new ones, it starts afresh.
   */
  constructor(services, { limit = 20, maxItems = 500 } = {}) {
    super(services, { items: [], unread: 0, hasMore: false });
    this.#http = services.http;
    this.#options = { limit, maxItems };
  }

  /** Adds the next page. A failure shows as the snapshot's `error`; call again to retry. */
  loadMore = async () => {
    const after = this.#next;
    const append = (/** @type {Page<Notification>} */ { items, next }) => {
      this.#items = [...this.#items, ...items.filter(({ id }) => !this.#holds(id))];
      this.#next = next;
    };
    if (after) await this.extend(after, () => this.#fetchPage(after), append);
  };

  /** @param {string[]} [ids] Without them, the newest on show and all before it. */
  markRead = async (ids) => {
    // As an event handler, it is given the event.
    const body = Array.isArray(ids) ? { ids } : { through: this.#items[0]?.id };
    const marked = new Set(body.ids ?? this.#items.map(({ id }) => id));
    const arrivals = this.#arrivals;
    if (!marked.size) return;

    const { unread } = await this.#http.request("PUT", "/v1/notifications/read", { body });
    this.#items = this.#items.map((each) => (marked.has(each.id) ? { ...each, read: true } : each));
    this.#unread = unread;
    this.changed();
    // The answer may or may not count one that came meanwhile, or that is on its way.
    const isSure = arrivals === this.#arrivals && unread === this.#items.filter(({ read }) => !read).length;
    if (!isSure) await this.reload();
  };

  /**
   * As many as are on show, so that the reader keeps their place.
   * @protected
   * @param {RequestCache | undefined} cache
   */
  async fetch(cache) {
    const wanted = this.#arrivals < this.#options.maxItems ? this.#items.length : 0;
    const first = await this.#fetchPage(null, cache);
    let { items, next } = first;
    while (next && items.length < wanted) {
      const page = await this.#fetchPage(next, cache);
      [items, next] = [[...items, ...page.items], page.next];
    }

    const install = () => {
      [this.#items, this.#next, this.#unread, this.#arrivals] = [items, next, first.unread, 0];
    };
    return { channel: "notifications", position: first.position, install };
  }

  /**
   * @protected
   * @param {FeedEvent} event
   */
  apply({ type, data }) {
    if (type !== "notification.created" || this.#holds(data.id)) return;
    this.#items = [data, ...this.#items];
    this.#unread = Math.min(this.#unread + Number(!data.read), MAX_UNREAD);
    if (++this.#arrivals >= this.#options.maxItems) void this.reload();
  }

  /**
   * @protected
   * @returns {Notifications}
   */
  content() {
    return { items: this.#items, unread: this.#unread, hasMore: this.#next !== null };
  }

  /** @param {string} id */
  #holds(id) {
    return this.#items.some((each) => each.id === id);
  }

  /**
   * @param {string | null} after
   * @param {RequestCache} [cache]
   * @returns {Promise<Page<Notification> & {unread: number}>}
   */
  #fetchPage(after, cache) {
    const query = { after, limit: this.#options.limit };
    return this.#http.request("GET", "/v1/notifications", { query, cache });
  }
}
