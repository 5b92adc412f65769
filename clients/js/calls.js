// The plain calls of the HTTP API: one request each, and nothing live.

import { FeedlineError } from "./errors.js";

/** @import { Comment, Community, Follow, Followed, Items, Media, Notify } from "./types.js" */
/** @import { Page, Paging, Post, Revision, User } from "./types.js" */

const part = encodeURIComponent;

export class Calls {
  #http;

  /** @param {import("./http.js").Http} http */
  constructor(http) {
    this.#http = http;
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
   * @param {string} id
   * @returns {Promise<Post>}
   */
  post(id) {
    return this.request("GET", `/v1/posts/${part(id)}`);
  }

  /**
   * @param {string} id
   * @returns {Promise<Comment>}
   */
  comment(id) {
    return this.request("GET", `/v1/comments/${part(id)}`);
  }

  /**
   * Accepts an answer to the user's question, or with null, none.
   * @param {string} post
   * @param {string | null} answer
   * @returns {Promise<Post>}
   */
  accept(post, answer) {
    return this.request("PUT", `/v1/posts/${part(post)}/accepted`, { body: { comment_id: answer } });
  }

  /**
   * @param {Items} kind
   * @param {string} id
   * @param {Paging} [query]
   * @returns {Promise<Page<Revision>>}
   */
  revisions(kind, id, query) {
    return this.request("GET", `/v1/${kind}/${part(id)}/revisions`, { query });
  }

  /**
   * @param {Items} kind
   * @param {string} id
   * @param {number} revision
   * @returns {Promise<Post | Comment>}
   */
  rollBack(kind, id, revision) {
    return this.request("POST", `/v1/${kind}/${part(id)}/rollback`, { body: { revision } });
  }

  /**
   * The user's own that wait for the publish gate, or for a moderator.
   * @param {Items} kind
   * @param {Paging} [query]
   * @returns {Promise<Page<Post | Comment>>}
   */
  held(kind, query) {
    return this.request("GET", `/v1/held/${kind}`, { query });
  }

  /**
   * @param {string} text
   * @param {Paging} [paging]
   * @returns {Promise<Page<Post>>}
   */
  search(text, paging) {
    return this.request("POST", "/v1/search", { body: { q: text, ...paging } });
  }

  /**
   * @param {string} title
   * @param {Paging} [paging]
   * @returns {Promise<Page<Post>>}
   */
  duplicates(title, paging) {
    return this.request("GET", "/v1/search/duplicates", { query: { title, ...paging } });
  }

  /**
   * Gives an entry for a post's `media`.
   * @param {Blob} image
   * @returns {Promise<Media>}
   */
  uploadImage(image) {
    const body = new FormData();
    body.set("file", image);
    return this.request("POST", "/v1/media", { body });
  }

  /**
   * Whether it was enough to count as a view.
   * @param {string} id
   * @param {number} [seconds]
   * @returns {Promise<boolean>}
   */
  async pingView(id, seconds) {
    return (await this.request("POST", `/v1/posts/${part(id)}/views`, { body: { seconds } })).qualifies;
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
   * @param {Paging} [query]
   * @returns {Promise<Page<{name: string}>>}
   */
  followedTags(query) {
    return this.request("GET", "/v1/follows/tag", { query });
  }

  /**
   * @param {Followed} kind
   * @param {string} name
   * @returns {Promise<Follow | null>}
   */
  followOf(kind, name) {
    return this.request("GET", `/v1/follows/${kind}/${part(name)}`).catch((error) => {
      if (FeedlineError.from(error).code === "not_found") return null;
      throw error;
    });
  }

  /**
   * @param {Followed} kind
   * @param {string} name
   * @param {{notify?: Notify}} [options]
   * @returns {Promise<Follow>}
   */
  follow(kind, name, options) {
    return this.request("PUT", `/v1/follows/${kind}/${part(name)}`, { body: options });
  }

  /**
   * @param {Followed} kind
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
    return this.#http.request(method, path, options);
  }
}
