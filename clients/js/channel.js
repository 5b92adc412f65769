// The readers of one channel. A socket has one position on it, so it is read from where the hindmost
// stands, and those further on skip what they have had. No I/O.

import { notify } from "./observable.js";

/** @import { FeedlineError } from "./errors.js" */
/** @import { FeedEvent } from "./types.js" */

/**
 * @typedef {object} Reader
 * @property {{position: string | null}} handle
 * @property {(event: FeedEvent) => void} onEvent
 * @property {(error: FeedlineError) => void} onError
 */

export class Channel {
  /** @type {Set<Reader>} */
  readers = new Set();
  /**
   * The id of the subscribe command, until its reply. Up to then, messages are left over from an earlier one.
   * @type {number | null}
   */
  awaiting = null;
  /** @type {Set<Reader>} */
  #ahead = new Set();

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  /**
   * @param {Reader} reader
   * @returns {boolean} Whether the server must be asked to start, or to start over.
   */
  add(reader) {
    const restart = this.readers.size === 0 || reader.handle.position !== null;
    reader.handle.position ??= this.#positions()[0] ?? null;
    this.readers.add(reader);
    return restart;
  }

  /** @param {Reader} reader */
  remove(reader) {
    this.#ahead.delete(reader);
    return this.readers.delete(reader);
  }

  /** Gives the `since` of a new subscribe command. */
  rewind() {
    const [since = null] = this.#positions();
    const isAhead = (/** @type {Reader} */ { handle }) => ![null, since].includes(handle.position);
    this.#ahead = new Set([...this.readers].filter(isAhead));
    return since;
  }

  /** @param {string} position The reply's. One that follows a hole must wait for the `reset` itself. */
  start(position) {
    this.awaiting = null;
    for (const { handle } of this.readers) handle.position ??= position;
  }

  /** @param {string} position A heartbeat's. */
  advance(position) {
    if (this.awaiting === null) for (const reader of this.readers) this.#moveOn(reader, position);
  }

  /**
   * @param {FeedEvent} message
   * @returns {boolean} Whether to subscribe again, for readers whose own positions may still be good.
   */
  deliver(message) {
    if (this.awaiting !== null) return false;
    const spared = new Set(message.type === "reset" ? this.#ahead : []);
    for (const reader of [...this.readers]) {
      if (!this.readers.has(reader) || spared.has(reader)) continue;
      if (!message.position || this.#moveOn(reader, message.position)) notify(reader.onEvent, message);
    }
    return spared.size > 0 && this.readers.size > 0;
  }

  /**
   * @param {Reader} reader
   * @param {string} position
   */
  #moveOn(reader, position) {
    if (this.#ahead.has(reader) && compare(position, reader.handle.position ?? "") <= 0) return false;
    this.#ahead.delete(reader);
    reader.handle.position = position;
    return true;
  }

  #positions() {
    return [...this.readers].flatMap(({ handle }) => handle.position ?? []).sort(compare);
  }
}

/**
 * Positions are opaque to applications. This client is released with the server, so it may know that
 * they end in a serial number. It matters only while readers of one channel stand apart.
 * @param {string} one
 * @param {string} other
 */
function compare(one, other) {
  return Number(one.split(".").pop()) - Number(other.split(".").pop());
}
