// What all screens share, from a sign-in until the sign-out, or while reading without one.

import { Observable } from "../js/observable.js";
import { Held } from "./held.js";
import { titleOf } from "./parts/people.js";

/** @import { Client, Community, FeedlineError, User } from "../js/index.js" */

const TOKEN_FAULTS = ["unauthorized", "invalid_token", "token_expired", "token_revoked", "suspended"];

export class Visit {
  /** The communities and tags that the user follows: the latest hundred of each, by title. */
  followed = new Observable({ items: /** @type {Community[]} */ ([]), tags: /** @type {string[]} */ ([]) });
  #life = new AbortController();
  /** Aborts at the sign-out. */
  signal = this.#life.signal;
  #onRefused;

  /**
   * @param {Client} client
   * @param {User | null} me
   * @param {(error: FeedlineError) => void} onRefused The token is no good any more.
   */
  constructor(client, me, onRefused) {
    this.client = client;
    this.me = me;
    this.#onRefused = onRefused;
    this.bell = client.notifications();
    this.held = new Held(client, this.signal);
    if (!me) return;

    // It tells of follows made in any tab, and keeps the socket open on screens that have no live view.
    client.subscribe("home", {
      onEvent: ({ type }) => ["refresh", "reset"].includes(type) && this.#readFollowed(),
      onError: this.check,
    });
    client.connection.subscribe(({ state }) => {
      if (state !== "live") return;
      this.#readFollowed();
      this.held.read();
    });
  }

  /**
   * The user, for what only the signed-in can do.
   * @param {string} purpose
   */
  requireUser(purpose) {
    if (!this.me) throw new Error(`Sign in to ${purpose}.`);
    return this.me;
  }

  /**
   * Signs out if that is what the error calls for.
   * @param {FeedlineError} error
   */
  check = (error) => {
    if (this.me && TOKEN_FAULTS.includes(error.code) && !this.signal.aborted) this.#onRefused(error);
  };

  end() {
    this.#life.abort();
    this.client.close();
  }

  #readFollowed() {
    const [{ client }, paging] = [this, { limit: 100 }];
    const reading = Promise.all([client.followedCommunities(paging), client.followedTags(paging)]);
    reading.then(([{ items }, tags]) => {
      this.followed.update({
        items: items.toSorted((one, other) => titleOf(one).localeCompare(titleOf(other))),
        tags: tags.items.map(({ name }) => name).sort(),
      });
    }, this.check);
  }
}
