// What all screens share, from a sign-in until the sign-out.

import { Observable } from "../js/observable.js";
import { titleOf } from "./parts/people.js";

/** @import { Client, Community, FeedlineError, User } from "../js/index.js" */

const TOKEN_FAULTS = ["unauthorized", "invalid_token", "token_expired", "token_revoked", "suspended"];

export class Visit {
  /** The communities that the user follows: the latest hundred, by title. */
  followed = new Observable({ items: /** @type {Community[]} */ ([]) });
  #life = new AbortController();
  /** Aborts at the sign-out. */
  signal = this.#life.signal;
  #onRefused;

  /**
   * @param {Client} client
   * @param {User} me
   * @param {(error: FeedlineError) => void} onRefused The token is no good any more.
   */
  constructor(client, me, onRefused) {
    this.client = client;
    this.me = me;
    this.#onRefused = onRefused;

    // It tells of follows made in any tab, and keeps the socket open on screens that have no live view.
    client.subscribe("home", {
      onEvent: ({ type }) => ["refresh", "reset"].includes(type) && this.#readFollowed(),
      onError: this.check,
    });
    client.connection.subscribe(({ state }) => state === "live" && this.#readFollowed());
  }

  /**
   * Signs out if that is what the error calls for.
   * @param {FeedlineError} error
   */
  check = (error) => {
    if (TOKEN_FAULTS.includes(error.code) && !this.signal.aborted) this.#onRefused(error);
  };

  end() {
    this.#life.abort();
    this.client.close();
  }

  #readFollowed() {
    this.client.followedCommunities({ limit: 100 }).then(({ items }) => {
      this.followed.update({
        items: items.toSorted((one, other) => titleOf(one).localeCompare(titleOf(other))),
      });
    }, this.check);
  }
}
