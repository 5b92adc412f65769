import { request } from "./http.js";
import { Stream } from "./stream.js";
import { Timeline } from "./timeline.js";
import { Tokens } from "./tokens.js";

/** @import { Page, Paging, Post, User } from "./types.js" */

const part = encodeURIComponent;

/** One user's way to one server. It opens a socket at the first subscription, and never a second. */
export class Client {
  #url;
  #tokens;
  #stream;

  /**
   * @param {string} url The server's, which may be relative to the page.
   * @param {import("./tokens.js").TokenSource} token A function is called again when its token is refused.
   */
  constructor(url, token = null) {
    this.#url = new URL(url, globalThis.location?.href).href.replace(/\/+$/, "");
    this.#tokens = new Tokens(token);
    this.#stream = new Stream(`${this.#url.replace(/^http/, "ws")}/v1/stream`, this.#tokens);
    const { subscribe, getSnapshot } = this.#stream.connection;
    /** The state of the socket. */
    this.connection = { subscribe, getSnapshot };
  }

  /** Ends every subscription. */
  close() {
    this.#stream.close();
  }

  /**
   * The channel's events, each once and in order, across any number of reconnects.
   * @param {string} channel
   * @param {import("./stream.js").SubscribeOptions} options
   */
  subscribe(channel, options) {
    return this.#stream.subscribe(channel, options);
  }

  /** @param {{limit?: number}} [options] */
  homeTimeline(options) {
    return new Timeline(this.#stream, "home", (paging) => this.home(paging), options);
  }

  /**
   * @param {string} user
   * @param {{limit?: number}} [options]
   */
  userTimeline(user, options) {
    return new Timeline(this.#stream, `user:${user}`, (paging) => this.postsBy(user, paging), options);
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
   * @param {string} id
   * @returns {Promise<User>}
   */
  user(id) {
    return this.request("GET", `/v1/users/${part(id)}`);
  }

  /** @param {string} user */
  async follow(user) {
    await this.request("PUT", `/v1/follows/user/${part(user)}`);
  }

  /** @param {string} user */
  async unfollow(user) {
    await this.request("DELETE", `/v1/follows/user/${part(user)}`);
  }

  /**
   * Any call of the HTTP API.
   * @param {string} method
   * @param {string} path Already percent-encoded.
   * @param {import("./http.js").RequestOptions} [options]
   */
  request(method, path, options = {}) {
    return request(this.#tokens, method, this.#url + path, options);
  }
}
