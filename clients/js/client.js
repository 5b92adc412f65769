import { FeedlineError } from "./errors.js";
import { Http } from "./http.js";
import { PostsView } from "./posts-view.js";
import { Scores } from "./scores.js";
import { Stream } from "./stream.js";
import { ThreadView } from "./thread-view.js";
import { Tokens } from "./tokens.js";

/** @import { PostsOptions } from "./posts-view.js" */
/** @import { Comment, Community, Page, Paging, Post, User, VoteValue } from "./types.js" */

const part = encodeURIComponent;

/** One user's way to one server. It opens a socket at the first subscription, and never a second. */
export class Client {
  #services;

  /**
   * @param {string} url The server's, which may be relative to the page.
   * @param {import("./tokens.js").TokenSource} token A function is called again when its token is refused.
   */
  constructor(url, token = null) {
    const base = new URL(url, globalThis.location?.href).href.replace(/\/+$/, "");
    const http = new Http(base, new Tokens(token));
    const stream = new Stream(http);
    this.#services = { http, stream, scores: new Scores(http, stream) };
    const { subscribe, getSnapshot } = stream.connection;
    /** The state of the socket. */
    this.connection = { subscribe, getSnapshot };
  }

  /** Ends every subscription. */
  close() {
    this.#services.stream.close();
    this.#services.scores.close();
  }

  /**
   * The channel's events, each once and in order, across any number of reconnects.
   * @param {string} channel
   * @param {import("./stream.js").SubscribeOptions} options
   */
  subscribe(channel, options) {
    return this.#services.stream.subscribe(channel, options);
  }

  /** @param {Omit<PostsOptions, "sort" | "period"> & {sort?: "new" | "hot"}} [options] */
  homeTimeline(options) {
    return new PostsView(this.#services, { path: "/v1/home", channel: "home" }, options);
  }

  /**
   * @param {string} user
   * @param {PostsOptions} [options]
   */
  userListing(user, options) {
    const source = { path: `/v1/users/${part(user)}/posts`, channel: `user:${user}` };
    return new PostsView(this.#services, source, options);
  }

  /**
   * @param {string} name
   * @param {PostsOptions} [options]
   */
  communityListing(name, options) {
    const source = { path: `/v1/communities/${part(name)}/posts`, channel: `community:${name}` };
    return new PostsView(this.#services, source, options);
  }

  /**
   * @param {string} post
   * @param {import("./thread-view.js").ThreadOptions} [options]
   */
  thread(post, options) {
    return new ThreadView(this.#services, `/v1/posts/${part(post)}`, options);
  }

  /**
   * Shows at once in every view that holds the post or comment. If it fails, they go back and this rejects.
   * @param {string} id
   * @param {VoteValue} value
   */
  vote(id, value) {
    return this.#services.scores.vote(id, value);
  }

  /**
   * @param {Paging} [query]
   * @returns {Promise<Page<Post>>}
   */
  home(query) {
    return this.request("GET", "/v1/home", { query });
  }

  /**
   * @param {string} user
   * @param {Paging} [query]
   * @returns {Promise<Page<Post>>}
   */
  postsBy(user, query) {
    return this.request("GET", `/v1/users/${part(user)}/posts`, { query });
  }

  /**
   * @param {Partial<Post>} fields
   * @param {{idempotencyKey?: string}} [options]
   * @returns {Promise<Post>}
   */
  createPost(fields, options) {
    return this.request("POST", "/v1/posts", { ...options, body: fields });
  }

  /**
   * @param {string} id
   * @param {Partial<Post>} fields
   * @returns {Promise<Post>}
   */
  editPost(id, fields) {
    return this.request("PATCH", `/v1/posts/${part(id)}`, { body: fields });
  }

  /** @param {string} id */
  async deletePost(id) {
    await this.request("DELETE", `/v1/posts/${part(id)}`);
  }

  /**
   * @param {string} post
   * @param {{body: string, parent_id?: string | null}} fields
   * @param {{idempotencyKey?: string}} [options]
   * @returns {Promise<Comment>}
   */
  createComment(post, fields, options) {
    return this.request("POST", `/v1/posts/${part(post)}/comments`, { ...options, body: fields });
  }

  /**
   * @param {string} id
   * @param {{body: string}} fields
   * @returns {Promise<Comment>}
   */
  editComment(id, fields) {
    return this.request("PATCH", `/v1/comments/${part(id)}`, { body: fields });
  }

  /** @param {string} id */
  async deleteComment(id) {
    await this.request("DELETE", `/v1/comments/${part(id)}`);
  }

  /**
   * @param {Paging} [query]
   * @returns {Promise<Page<Community>>}
   */
  communities(query) {
    return this.request("GET", "/v1/communities", { query });
  }

  /**
   * @param {Paging} [query]
   * @returns {Promise<Page<Community>>}
   */
  followedCommunities(query) {
    return this.request("GET", "/v1/follows/community", { query });
  }

  /**
   * @param {string} name
   * @returns {Promise<Community>}
   */
  community(name) {
    return this.request("GET", `/v1/communities/${part(name)}`);
  }

  /**
   * @param {string} id
   * @returns {Promise<User>}
   */
  user(id) {
    return this.request("GET", `/v1/users/${part(id)}`);
  }

  /**
   * @param {string} user
   * @param {Paging} [query]
   * @returns {Promise<Page<User>>}
   */
  followers(user, query) {
    return this.request("GET", `/v1/users/${part(user)}/followers`, { query });
  }

  /**
   * @param {string} user
   * @param {Paging} [query]
   * @returns {Promise<Page<User>>}
   */
  following(user, query) {
    return this.request("GET", `/v1/users/${part(user)}/following`, { query });
  }

  /**
   * Whether the user follows it.
   * @param {"user" | "community"} kind
   * @param {string} name
   */
  async follows(kind, name) {
    try {
      await this.request("GET", `/v1/follows/${kind}/${part(name)}`);
      return true;
    } catch (error) {
      if (FeedlineError.from(error).code === "not_found") return false;
      throw error;
    }
  }

  /**
   * @param {"user" | "community"} kind
   * @param {string} name
   */
  async follow(kind, name) {
    await this.request("PUT", `/v1/follows/${kind}/${part(name)}`);
  }

  /**
   * @param {"user" | "community"} kind
   * @param {string} name
   */
  async unfollow(kind, name) {
    await this.request("DELETE", `/v1/follows/${kind}/${part(name)}`);
  }

  /**
   * @param {Paging} [query]
   * @returns {Promise<Page<User>>}
   */
  blocks(query) {
    return this.request("GET", "/v1/blocks", { query });
  }

  /** @param {string} user */
  async block(user) {
    await this.request("PUT", `/v1/blocks/${part(user)}`);
  }

  /** @param {string} user */
  async unblock(user) {
    await this.request("DELETE", `/v1/blocks/${part(user)}`);
  }

  /**
   * Any call of the HTTP API.
   * @param {string} method
   * @param {string} path Already percent-encoded.
   * @param {import("./http.js").RequestOptions} [options]
   */
  request(method, path, options = {}) {
    return this.#services.http.request(method, path, options);
  }
}
