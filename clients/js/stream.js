// One socket for any number of subscriptions, each resumed by its position after every drop.

import { Backoff } from "./backoff.js";
import { FeedlineError } from "./errors.js";
import { Observable, notify } from "./observable.js";

/**
 * `error` says why it is reconnecting, or why it closed if the application did not close it.
 * @typedef {object} Connection
 * @property {"idle" | "connecting" | "live" | "reconnecting" | "closed"} state
 * @property {FeedlineError | null} error
 */

/**
 * @typedef {object} SubscribeOptions
 * @property {(event: import("./types.js").FeedEvent) => void} onEvent
 * @property {(error: FeedlineError) => void} [onError] The subscription has ended: retrying cannot cure this.
 * @property {string | null} [since] Without it, the subscription starts from now.
 */

/**
 * @typedef {object} Subscription
 * @property {string} channel
 * @property {string | null} position Every event through here has been handled.
 * @property {() => void} close
 */

/**
 * `awaiting` is the id of its subscribe command, until the reply comes. Up to then, messages on the
 * channel are left over from an earlier subscription to it.
 * @typedef {Required<Omit<SubscribeOptions, "since">> & {handle: Subscription, awaiting: number | null}} Entry
 */

// Heartbeats come at least every 25 seconds, so a longer silence is a dead connection.
const SILENCE_MS = 60_000;
const HELLO_ID = 0;
// Close codes: 41xx asks for a new token; 42xx, like these faults of protocol, would only happen again.
const NEW_TOKEN_FROM = 4100;
const STOP_FROM = 4200;
const PROTOCOL_FAULTS = [1002, 1007, 1009];

export class Stream {
  connection = new Observable(/** @type {Connection} */ ({ state: "idle", error: null }));

  #url;
  #tokens;
  #backoff = new Backoff();
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #silence;
  #lastId = HELLO_ID;
  /**
   * Set from the refusal of a token until another is accepted.
   * @type {{token: string | null, error: FeedlineError} | null}
   */
  #refused = null;

  /**
   * @param {string} url
   * @param {import("./tokens.js").Tokens} tokens
   */
  constructor(url, tokens) {
    this.#url = url;
    this.#tokens = tokens;
  }

  get #state() {
    return this.connection.getSnapshot().state;
  }

  /**
   * @param {string} channel
   * @param {SubscribeOptions} options
   * @returns {Subscription}
   */
  subscribe(channel, { onEvent, onError = (error) => reportError(error), since = null }) {
    if (this.#state === "closed") {
      throw this.connection.getSnapshot().error ?? new FeedlineError("closed", "this client is closed");
    }
    // A socket has one position on a channel, which cannot serve two readers who stand apart.
    if (this.#entries.has(channel)) {
      throw new FeedlineError("conflict", `this client already reads ${channel}: share that, or close it`);
    }

    const handle = { channel, position: since, close: () => this.#unsubscribe(entry) };
    /** @type {Entry} */
    const entry = { handle, onEvent, onError, awaiting: null };
    this.#entries.set(channel, entry);
    if (this.#state === "live") this.#request(entry);
    if (this.#state === "idle") {
      this.connection.update({ state: "connecting" });
      this.#dial();
    }
    return handle;
  }

  /** @param {FeedlineError | null} error */
  close(error = null) {
    if (this.#state === "closed") return;
    this.#hangUp();
    this.#backoff.reset();
    const entries = [...this.#entries.values()];
    this.#entries.clear();
    this.connection.update({ state: "closed", error });
    if (error) for (const entry of entries) notify(entry.onError, error);
  }

  async #dial() {
    try {
      const refused = this.#refused;
      if (refused && !(await this.#tokens.renew(refused.token))) throw refused.error;
      const token = await this.#tokens.current();
      if (this.#state !== "closed") this.#open(token);
    } catch (error) {
      this.#fail(error instanceof FeedlineError ? error : new FeedlineError("closed", String(error)));
    }
  }

  /** @param {string | null} token */
  #open(token) {
    const socket = (this.#socket = new WebSocket(this.#url, "feedline.json"));
    /** @type {FeedlineError | undefined} */
    let refusal;
    this.#watchForSilence();

    socket.onopen = () => this.#send({ op: "hello", id: HELLO_ID, token });
    socket.onmessage = ({ data }) => {
      this.#watchForSilence();
      for (const message of JSON.parse(data)) {
        if (this.#socket !== socket) return;
        if (message.type !== "reply" || message.id !== HELLO_ID) this.#receive(message);
        else if (message.ok) this.#greeted();
        else refusal = new FeedlineError(message.error.code, message.error.message);
      }
    };
    socket.onclose = ({ code, reason }) => {
      if (code >= STOP_FROM || PROTOCOL_FAULTS.includes(code)) {
        this.close(new FeedlineError("closed", `the server closed the socket for good: ${reason || code}`));
      } else if (code >= NEW_TOKEN_FROM) {
        const expired = code === NEW_TOKEN_FROM;
        this.#replaceToken(
          token,
          refusal ?? new FeedlineError(expired ? "token_expired" : "invalid_token", reason),
        );
      } else {
        this.#retry(new FeedlineError("unreachable", reason || `no connection to ${this.#url}`));
      }
    };
  }

  #greeted() {
    this.#refused = null;
    for (const entry of this.#entries.values()) this.#request(entry);
    this.connection.update({ state: "live", error: null });
  }

  /** @param {any} message */
  #receive(message) {
    if (message.type === "reply") return this.#answered(message);
    if (message.type === "heartbeat") {
      this.#backoff.reset();
      for (const { handle, awaiting } of this.#entries.values()) {
        if (awaiting === null) handle.position = message.position ?? handle.position;
      }
      return;
    }

    const entry = this.#entries.get(message.channel);
    if (!entry || entry.awaiting !== null) return;
    if (message.type === "unsubscribed") {
      return this.#end(entry, new FeedlineError(message.reason, message.message));
    }
    entry.handle.position = message.position ?? entry.handle.position;
    notify(entry.onEvent, message);
  }

  /** @param {any} reply */
  #answered(reply) {
    const entry = [...this.#entries.values()].find(({ awaiting }) => awaiting === reply.id);
    if (!entry || reply.id === null) return;
    if (!reply.ok) {
      const error = new FeedlineError(reply.error.code, reply.error.message);
      return error.transient ? this.#retry(error) : this.#end(entry, error);
    }
    entry.awaiting = null;
    // After a reset the reply has the new position, which must wait for the reset itself.
    entry.handle.position ??= reply.position;
    this.#backoff.reset();
  }

  /** @param {Entry} entry */
  #request(entry) {
    const { channel, position } = entry.handle;
    entry.awaiting = ++this.#lastId;
    this.#send({ op: "subscribe", id: entry.awaiting, channel, since: position });
  }

  /** @param {Entry} entry */
  #unsubscribe(entry) {
    const { channel } = entry.handle;
    if (this.#entries.get(channel) !== entry) return;
    this.#entries.delete(channel);
    if (this.#state === "live") this.#send({ op: "unsubscribe", channel });
  }

  /**
   * @param {Entry} entry
   * @param {FeedlineError} error
   */
  #end(entry, error) {
    this.#entries.delete(entry.handle.channel);
    notify(entry.onError, error);
  }

  /**
   * If the replacement is refused too, the fault is in how tokens are made, and asking again would loop.
   * @param {string | null} token
   * @param {FeedlineError} error
   */
  #replaceToken(token, error) {
    if (this.#refused) return this.close(error);
    this.#refused = { token, error };
    this.#retry(error);
  }

  /** @param {FeedlineError} error */
  #fail(error) {
    if (error.transient) this.#retry(error);
    else this.close(error);
  }

  /** @param {FeedlineError} error */
  #retry(error) {
    if (this.#state === "closed") return;
    this.#hangUp();
    this.#backoff.schedule(() => this.#dial());
    this.connection.update({ state: "reconnecting", error });
  }

  /** A dead socket may take minutes to report its close, so nothing waits for that. */
  #hangUp() {
    clearTimeout(this.#silence);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }

  #watchForSilence() {
    clearTimeout(this.#silence);
    const giveUp = () => this.#retry(new FeedlineError("unreachable", "the server has gone silent"));
    this.#silence = setTimeout(giveUp, SILENCE_MS);
  }

  /** @param {object} command */
  #send(command) {
    this.#socket?.send(JSON.stringify(command));
  }
}
