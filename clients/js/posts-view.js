// A live list of posts: the home timeline, or the listing of a community or a user.

import { PostList, timeOf } from "./post-list.js";
import { View } from "./view.js";

/** @import { FeedEvent, Page, Post, Voted } from "./types.js" */

/**
 * @typedef {object} PostsOptions
 * @property {"new" | "hot" | "top"} [sort] A ranked list takes edits and removals live, but not new posts.
 * @property {"day" | "week" | "all"} [period] For `top`.
 * @property {number} [limit] The size of a page.
 * @property {number} [maxItems] Past this many, or as many as `loadMore` brought, new posts push out old ones.
 */

/**
 * @typedef {object} Posts
 * @property {Voted<Post>[]} items Each is the same object until it changes, so a renderer can skip it.
 * @property {boolean} hasMore Whether `loadMore` would bring more.
 * @property {number} waiting New posts that `pause` is keeping back.
 */

const MAX_PAGE_ITEMS = 100;
const WATCHED_BY_DEFAULT = 50;
// A socket has 1,000 subscriptions for all its views.
const MAX_WATCHED = 200;

/** @extends {View<Posts>} */
export class PostsView extends View {
  #services;
  #source;
  #options;
  #list;
  #capacity;
  /**
   * While paused: the newest time on show, and the posts that have it.
   * @type {{time: number, ids: Set<string>} | null}
   */
  #fence = null;
  // Posts that came in a long pause, and were only counted.
  #skipped = 0;
  // How many posts the next fetch should add to those held.
  #extra = 0;
  /** @type {Set<string> | null} */
  #visible = null;
  /** @type {Map<string, import("./stream.js").Subscription>} */
  #watched = new Map();

  /**
   * @param {import("./view.js").Services} services
   * @param {{path: string, channel: string}} source
   * @param {PostsOptions} options
   */
  constructor(services, source, { sort = "new", period, limit = 20, maxItems = 500 } = {}) {
    super(services, { items: [], hasMore: false, waiting: 0 });
    this.#services = services;
    this.#source = source;
    this.#options = { sort, period, limit, maxItems };
    this.#list = new PostList(sort !== "new");
    this.#capacity = maxItems;
  }

  /** Adds the next page. A failure shows as the snapshot's `error`; call again to retry. */
  loadMore = async () => {
    const { next: after, trimmed } = this.#list;
    if (after) {
      const append = (/** @type {Page<Post>} */ page) => {
        if (this.#list.next === after) this.#list.append(page);
        this.#capacity = Math.max(this.#capacity, this.#list.size);
      };
      await this.extend(after, () => this.#fetchPage({ after }), append);
    } else if (trimmed && !this.getSnapshot().loading) {
      this.#extra = MAX_PAGE_ITEMS;
      await this.reload();
    }
  };

  /** Keeps new posts back, so that nothing moves under a reader. Edits, removals and counts go on. */
  pause = () => {
    const { items } = this.getSnapshot();
    if (this.#fence || !items.length || this.#options.sort !== "new") return;
    const time = timeOf(items[0]);
    this.#fence = { time, ids: new Set(items.filter((post) => timeOf(post) === time).map(({ id }) => id)) };
  };

  /** Lets in the posts that wait, and those to come. */
  resume = () => {
    if (!this.#fence) return;
    this.#fence = null;
    this.#list.trim(this.#capacity);
    this.changed();
    if (this.#skipped) void this.reload();
  };

  /**
   * Says which posts are on screen, and so have live counts. Until it is called, the first 50 do.
   * @param {Iterable<string>} ids
   */
  setVisible = (ids) => {
    this.#visible = new Set(ids);
    this.changed();
  };

  /**
   * As many posts as are on show, so that the reader keeps their place.
   * @protected
   * @param {RequestCache | undefined} cache
   */
  async fetch(cache) {
    const { sort, maxItems } = this.#options;
    const wanted = this.#shown(this.#list).length + this.#extra;
    const limit = Math.max(this.#options.limit, Math.min(wanted, MAX_PAGE_ITEMS));
    const list = new PostList(sort !== "new");
    const first = await this.#fetchPage({ limit }, cache);
    list.append(first);
    while (list.next && this.#shown(list).length < wanted && list.size < wanted + maxItems) {
      list.append(await this.#fetchPage({ limit, after: list.next }, cache));
    }

    const install = () => {
      if (!this.#shown(list).length) this.#fence = null;
      this.#list = list;
      this.#capacity = Math.max(maxItems, list.size);
      this.#skipped = this.#extra = 0;
    };
    return { channel: this.#source.channel, position: first.position, install };
  }

  /**
   * @protected
   * @param {FeedEvent} event
   */
  apply(event) {
    const isFull = this.#list.size >= this.#capacity + this.#options.maxItems;
    if (isFull && event.type === "post.created") return void this.#skipped++;
    this.#list.apply(event);
    if (!this.#fence) this.#list.trim(this.#capacity);
  }

  /**
   * @protected
   * @returns {Posts}
   */
  content() {
    const list = this.#list;
    const items = this.#shown(list).map((post) => this.dress(post));
    const [ids, visible] = [items.map(({ id }) => id), this.#visible];
    this.#watch(visible ? ids.filter((id) => visible.has(id)) : ids.slice(0, WATCHED_BY_DEFAULT));
    const waiting = list.size - items.length + this.#skipped;
    return { items, hasMore: list.next !== null || list.trimmed, waiting };
  }

  /** @protected */
  stopped() {
    this.#watch([]);
  }

  /** @param {PostList} list */
  #shown(list) {
    const [posts, fence] = [list.toArray(), this.#fence];
    if (!fence) return posts;
    const first = posts.findIndex((post) => fence.ids.has(post.id) || timeOf(post) < fence.time);
    return first < 0 ? [] : posts.slice(first);
  }

  /** @param {string[]} ids */
  #watch(ids) {
    const { scores, stream } = this.#services;
    const wanted = new Set(stream.isClosed ? [] : ids.slice(0, MAX_WATCHED));
    for (const [id, subscription] of this.#watched) {
      if (wanted.has(id)) continue;
      subscription.close();
      this.#watched.delete(id);
    }
    for (const id of wanted) if (!this.#watched.has(id)) this.#watched.set(id, scores.watch(id));
  }

  /**
   * @param {import("./types.js").Paging} paging
   * @param {RequestCache} [cache]
   * @returns {Promise<Page<Post>>}
   */
  #fetchPage(paging, cache) {
    const { sort, period, limit } = this.#options;
    const query = { sort, period, limit, ...paging };
    return this.#services.http.request("GET", this.#source.path, { query, cache });
  }
}
