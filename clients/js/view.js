// What all live views do: fetch a page, join the stream at its position, and start over when told to.

import { Backoff } from "./backoff.js";
import { FeedlineError } from "./errors.js";
import { Observable } from "./observable.js";

/** @import { Counts, FeedEvent } from "./types.js" */

/**
 * @typedef {object} Services
 * @property {import("./http.js").Http} http
 * @property {import("./stream.js").Stream} stream
 * @property {import("./scores.js").Scores} scores
 */

/**
 * @typedef {object} Status
 * @property {boolean} loading Whether a page is on its way.
 * @property {FeedlineError | null} error Why the last fetch failed, or why the view has stopped.
 */

/**
 * It runs from its first listener until its last one leaves, so there is nothing else to clean up.
 * @template {object} Content
 */
export class View {
  #state;
  #services;
  #backoff = new Backoff();
  /**
   * Null while the first page is being fetched, and while the view is not running.
   * @type {import("./stream.js").Subscription | null}
   */
  #subscription = null;
  /**
   * Fetches of further pages, by cursor, each with the events since it began: it may be too early to show them.
   * @type {Map<string, {done: Promise<void>, events: FeedEvent[]}>}
   */
  #extensions = new Map();
  /** @type {Set<string>} */
  #held = new Set();
  // Rises at each new start, which voids the fetches that were under way.
  #run = 0;
  #running = false;
  #dirty = false;

  /**
   * @param {Services} services
   * @param {Content} empty
   */
  constructor(services, empty) {
    this.#services = services;
    /** @type {Content & Status} */
    const first = { ...empty, loading: true, error: null };
    this.#state = new Observable(first, (watched) => (watched ? this.#start() : this.#stop(null)));
    /** Calls the listener now and after each change, until the returned function is called. */
    this.subscribe = this.#state.subscribe;
    /** The same object until something changes. */
    this.getSnapshot = this.#state.getSnapshot;
  }

  /** Fetches it afresh, also after an error has stopped it. What it holds stays on show meanwhile. */
  reload = () => (this.#state.isWatched ? this.#start("reload") : Promise.resolve());

  /**
   * Fetches the first pages. They replace what is held only when `install` is called.
   * @protected
   * @param {RequestCache | undefined} cache
   * @returns {Promise<{channel: string, position: string, install: () => void}>}
   */
  fetch(cache) {
    throw new TypeError("each kind of view has its own `fetch`");
  }

  /**
   * @protected
   * @param {FeedEvent} event It may restate what a page had.
   */
  apply(event) {}

  /**
   * @protected
   * @returns {Partial<Content>}
   */
  content() {
    return {};
  }

  /** @protected */
  stopped() {}

  /**
   * For `content`: the item with live counts and the user's vote.
   * @protected
   * @template {{id: string, counts: Counts}} T
   * @param {T} item
   */
  dress(item) {
    this.#held.add(item.id);
    return this.#services.scores.dress(item, this.changed);
  }

  /**
   * A message may hold thousands of events, and listeners hear of them once.
   * @protected
   */
  changed = () => {
    if (!this.#dirty) queueMicrotask(() => this.#dirty && this.#publish({}));
    this.#dirty = true;
  };

  /**
   * Adds a further page. A failure shows as the snapshot's `error`.
   * @protected
   * @template Page
   * @param {string} cursor
   * @param {() => Promise<Page>} fetchPage
   * @param {(page: Page) => void} append
   */
  async extend(cursor, fetchPage, append) {
    if (this.#subscription && !this.#extensions.has(cursor)) {
      /** @type {FeedEvent[]} */
      const events = [];
      const run = this.#run;
      const finish = (/** @type {FeedlineError | null} */ error, /** @type {Page | undefined} */ page) => {
        if (run !== this.#run) return;
        this.#extensions.delete(cursor);
        if (page) append(page);
        if (page) for (const event of events) this.apply(event);
        this.#publish({ loading: this.#extensions.size > 0, error });
      };
      const done = fetchPage().then(
        (page) => finish(null, page),
        (error) => finish(error, undefined),
      );
      this.#extensions.set(cursor, { events, done });
      this.#publish({ loading: true });
    }
    await this.#extensions.get(cursor)?.done;
  }

  /**
   * @param {RequestCache} [cache]
   * @param {string} [outdated] The position of a page that a shared cache may still be giving out.
   */
  async #start(cache, outdated) {
    const { http, stream } = this.#services;
    const run = this.#leave();
    this.#running = true;
    if (!this.getSnapshot().loading) this.#publish({ loading: true });
    try {
      const { channel, position, install } = await this.fetch(cache);
      if (run !== this.#run) return;
      if (position === outdated) return this.#backoff.schedule(() => this.#start(cache, outdated));

      this.#subscription = stream.subscribe(channel, {
        since: position,
        onEvent: (event) => this.#receive(event, position),
        onError: (error) => this.#stop(error),
      });
      install();
      this.#backoff.reset();
      this.#publish({ loading: false, error: null });
    } catch (cause) {
      if (run !== this.#run) return;
      const error = FeedlineError.from(cause);
      if (stream.isClosed || !http.isWorthRetrying(error)) return this.#stop(error);
      this.#backoff.schedule(() => this.#start(cache, outdated), error.retryAfter);
      this.#publish({ error });
    }
  }

  /**
   * @param {FeedEvent} event
   * @param {string} since
   */
  #receive(event, since) {
    this.#services.scores.receive(event);
    // A page that the browser revalidates keeps its old position, which would bring this message again.
    if (event.type === "refresh" || event.type === "reset") return void this.#start("reload", since);
    if (event.type === "counts") return;

    this.apply(event);
    for (const { events } of this.#extensions.values()) events.push(event);
    this.changed();
  }

  /** @param {FeedlineError | null} error */
  #stop(error) {
    this.#leave();
    this.#backoff.reset();
    this.#running = false;
    this.stopped();
    this.#publish(error ? { loading: false, error } : {});
  }

  #leave() {
    this.#subscription?.close();
    this.#subscription = null;
    this.#extensions.clear();
    return ++this.#run;
  }

  /** @param {Partial<Status>} status */
  #publish(status) {
    const before = this.#held;
    this.#held = new Set();
    const content = this.#running ? this.content() : {};
    for (const id of before) if (!this.#held.has(id)) this.#services.scores.release(id, this.changed);
    this.#dirty = false;
    this.#state.update(/** @type {Partial<Content & Status>} */ ({ ...content, ...status }));
  }
}
