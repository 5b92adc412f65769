import { Calls } from "./calls.js";
import { Http } from "./http.js";
import { showImage } from "./images.js";
import { NotificationsView } from "./notifications-view.js";
import { trackPlayback } from "./playback.js";
import { PostsView } from "./posts-view.js";
import { Scores } from "./scores.js";
import { Stream } from "./stream.js";
import { ThreadView } from "./thread-view.js";
import { Tokens } from "./tokens.js";

/** @import { PostsOptions } from "./posts-view.js" */
/** @import { Post, VoteValue } from "./types.js" */

const part = encodeURIComponent;

/** One user's way to one server. It opens a socket at the first subscription, and never a second. */
export class Client extends Calls {
  #services;

  /**
   * @param {string} url The server's, which may be relative to the page.
   * @param {import("./tokens.js").TokenSource} token A function is called again when its token is refused.
   */
  constructor(url, token = null) {
    const base = new URL(url, globalThis.location?.href).href.replace(/\/+$/, "");
    const http = new Http(base, new Tokens(token));
    super(http);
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
   * @param {string} name
   * @param {PostsOptions} [options]
   */
  tagListing(name, options) {
    const source = { path: `/v1/tags/${part(name)}/posts`, channel: `tag:${name}` };
    return new PostsView(this.#services, source, options);
  }

  /** @param {{limit?: number, maxItems?: number}} [options] */
  notifications(options) {
    return new NotificationsView(this.#services, options);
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
   * Sets an image's `src`, and fetches it with the token if it is one that needs that.
   * @param {HTMLImageElement} image
   * @param {string} url
   * @returns {Promise<boolean>} Whether it is shown.
   */
  showImage(image, url) {
    return showImage(this.#services.http, image, url);
  }

  /**
   * Sends a video post's heartbeats as the player plays it, until they have counted as a view.
   * @param {Post} post
   * @param {HTMLMediaElement} player
   * @returns {() => void} Stops it.
   */
  trackPlayback(post, player) {
    return trackPlayback(post, player, (seconds) => this.pingView(post.id, seconds));
  }
}
