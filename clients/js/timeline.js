// A live list of posts: a page, joined to the stream that starts at its position.

import { Backoff } from "./backoff.js";
import { FeedlineError } from "./errors.js";
import { Observable } from "./observable.js";
import { PostList } from "./post-list.js";

/** @import { Stream, Subscription } from "./stream.js" */
/** @import { FeedEvent, Page, Paging, Post } from "./types.js" */

/**
 * @typedef {object} TimelineState
 * @property {Post[]} items Newest first.
 * @property {boolean} hasMore Whether `loadMore` would bring older posts.
 * @property {boolean} loading Whether a page is on its way.
 * @property {FeedlineError | null} error Why the last fetch failed, or why the timeline has stopped.
 */

const MAX_PAGE_ITEMS = 100;
// Fetching again restores this many posts at most. A reader who had more scrolls back to them.
const MAX_REFETCH_ITEMS = 500;

export class Timeline {
  #state = new Observable(
    /** @type {TimelineState} */ ({ items: [], hasMore: false, loading: true, error: null }),
  );
  subscribe = this.#state.subscribe;
  getSnapshot = this.#state.getSnapshot;

  #stream;
  #channel;
  #fetchPage;
  #limit;
  #backoff = new Backoff();
  #list = new PostList();
  /**
   * Null while the first page is being fetched, and after the end.
   * @type {Subscription | null}
   */
  #subscription = null;
  /**
   * The fetch of an older page, and the events since it began, which that page may be too early to show.
   * @type {{done: Promise<void>, events: FeedEvent[]} | null}
   */
  #older = null;
  #closed = false;
  #changed = false;

  /**
   * @param {Stream} stream
   * @param {string} channel
   * @param {(paging: Paging) => Promise<Page<Post>>} fetchPage
   * @param {{limit?: number}} options `limit` is the size of a page.
   */
  constructor(stream, channel, fetchPage, { limit = 20 } = {}) {
    this.#stream = stream;
    this.#channel = channel;
    this.#fetchPage = fetchPage;
    this.#limit = limit;
    this.#load();
  }

  /** Adds the next page of older posts. A failure shows as the snapshot's `error`; call again to retry. */
  loadMore = async () => {
    if (!this.#older && this.#subscription && this.#list.next) {
      /** @type {FeedEvent[]} */
      const events = [];
      this.#older = { events, done: this.#loadOlder(events) };
      this.#state.update({ loading: true });
    }
    await this.#older?.done;
  };

  close() {
    this.#closed = true;
    this.#backoff.reset();
    this.#leave();
  }

  /** The posts held stay on show until as many have been fetched, so that the reader keeps their place. */
  async #load() {
    const wanted = Math.min(this.#list.size, MAX_REFETCH_ITEMS);
    const limit = Math.max(this.#limit, Math.min(wanted, MAX_PAGE_ITEMS));
    const list = new PostList();
    try {
      const first = await this.#fetchPage({ limit });
      list.append(first);
      while (list.next && list.size < wanted) list.append(await this.#fetchPage({ limit, after: list.next }));
      if (this.#closed) return;

      this.#subscription = this.#stream.subscribe(this.#channel, {
        since: first.position,
        onEvent: (event) => this.#receive(event),
        onError: (error) => this.#stop(error),
      });
      this.#list = list;
      this.#backoff.reset();
      this.#publish({ loading: false, error: null });
    } catch (error) {
      if (this.#closed) return;
      if (!(error instanceof FeedlineError)) throw error;
      if (!error.transient || this.#stream.connection.getSnapshot().state === "closed")
        return this.#stop(error);
      this.#backoff.schedule(() => this.#load());
      this.#state.update({ error });
    }
  }

  /** @param {FeedEvent[]} events */
  async #loadOlder(events) {
    const paging = { limit: this.#limit, after: this.#list.next };
    const outcome = await this.#fetchPage(paging).catch((/** @type {FeedlineError} */ error) => error);
    if (this.#older?.events !== events) return;

    this.#older = null;
    if (outcome instanceof Error) return this.#state.update({ loading: false, error: outcome });
    this.#list.append(outcome);
    for (const event of events) this.#list.apply(event);
    this.#publish({ loading: false, error: null });
  }

  /** @param {FeedEvent} event */
  #receive(event) {
    if (event.type === "refresh" || event.type === "reset") {
      this.#leave();
      this.#state.update({ loading: true });
      return void this.#load();
    }

    this.#list.apply(event);
    this.#older?.events.push(event);
    // A message may hold thousands of events, and listeners hear of them once.
    if (!this.#changed) queueMicrotask(() => this.#publish({}));
    this.#changed = true;
  }

  /** @param {FeedlineError} error */
  #stop(error) {
    this.close();
    this.#state.update({ loading: false, error });
  }

  #leave() {
    this.#subscription?.close();
    this.#subscription = this.#older = null;
  }

  /** @param {Partial<TimelineState>} changes */
  #publish(changes) {
    this.#changed = false;
    this.#state.update({ items: this.#list.toArray(), hasMore: this.#list.next !== null, ...changes });
  }
}
