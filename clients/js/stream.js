// One socket for any number of subscriptions, each resumed by its position after every drop.

import { Backoff } from "./backoff.js";
import { Channel } from "./channel.js";
import { FeedlineError } from "./errors.js";
import { Observable, notify, report } from "./observable.js";
import { onWaking } from "./waking.js";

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

// Heartbeats come at least every 25 seconds, so a longer silence is a dead connection.
const SILENCE_MS = 60_000;
// A reader who has just come back should not wait for that.
const SILENCE_ON_WAKING_MS = 30_000;
const SILENCE_CHECK_MS = 5_000;
const HELLO_ID = 0;
// Close codes: 41xx asks for a new token; 42xx, like these faults of protocol, would only happen again.
const NEW_TOKEN_FROM = 4100;
const STOP_FROM = 4200;
const PROTOCOL_FAULTS = [1002, 1007, 1009];
/** @type {Record<number, string>} */
const ERROR_CODES = { 4100: "token_expired", 4102: "token_revoked", 4202: "suspended" };

export class Stream {
  connection = new Observable(/** @type {Connection} */ ({ state: "idle", error: null }));

  #http;
  #backoff = new Backoff();
  /** @type {Map<string, Channel>} */
  #channels = new Map();
  /** @type {WebSocket | null} */
  #socket = null;
  #heardAt = 0;
  #stopWatching = () => {};
  #lastId = HELLO_ID;
  /**
   * Set from the refusal of a token until another is accepted.
   * @type {{token: string | null, error: FeedlineError} | null}
   */
  #refused = null;

  /** @param {import("./http.js").Http} http */
  constructor(http) {
    this.#http = http;
  }

  get isClosed() {
    return this.#state === "closed";
  }

  get #state() {
    return this.connection.getSnapshot().state;
  }

  /**
   * @param {string} channel
   * @param {SubscribeOptions} options
   * @returns {Subscription}
   */
  subscribe(channel, { onEvent, onError = report, since = null }) {
    if (this.#state === "closed") {
      throw this.connection.getSnapshot().error ?? new FeedlineError("closed", "this client is closed");
    }

    const shared = this.#channels.get(channel) ?? new Channel(channel);
    const handle = { channel, position: since, close: () => this.#unsubscribe(shared, reader) };
    /** @type {import("./channel.js").Reader} */
    const reader = { handle, onEvent, onError };
    this.#channels.set(channel, shared);
    if (shared.add(reader) && this.#state === "live") this.#request(shared);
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
    this.connection.update({ state: "closed", error });
    for (const channel of this.#channels.values()) this.#end(channel, error);
  }

  async #dial() {
    try {
      const refused = this.#refused;
      if (refused && !(await this.#http.tokens.renew(refused.token))) throw refused.error;
      const token = await this.#http.tokens.current();
      if (this.#state !== "closed") this.#open(token);
    } catch (error) {
      this.#fail(FeedlineError.from(error));
    }
  }

  /** @param {string | null} token */
  #open(token) {
    const url = `${this.#http.url.replace(/^http/, "ws")}/v1/stream`;
    const socket = (this.#socket = new WebSocket(url, "feedline.json"));
    /** @type {FeedlineError | undefined} */
    let refusal;
    this.#watchForSilence();

    socket.onopen = () => {
      this.#http.reached = true;
      if (token) this.#send({ op: "hello", id: HELLO_ID, token });
      else this.#greeted();
    };
    socket.onmessage = ({ data }) => {
      this.#heardAt = Date.now();
      for (const message of JSON.parse(data)) {
        if (this.#socket !== socket) return;
        if (message.type !== "reply" || message.id !== HELLO_ID) this.#receive(message);
        else if (message.ok) this.#greeted();
        else refusal = FeedlineError.fromWire(message.error);
      }
    };
    socket.onclose = ({ code, reason }) => {
      if (code >= STOP_FROM || PROTOCOL_FAULTS.includes(code)) {
        const message = `the server closed the socket for good: ${reason || code}`;
        this.close(new FeedlineError(ERROR_CODES[code] ?? "closed", message));
      } else if (code >= NEW_TOKEN_FROM) {
        this.#replaceToken(token, refusal ?? new FeedlineError(ERROR_CODES[code] ?? "invalid_token", reason));
      } else if (refusal) {
        this.#retry(refusal);
      } else {
        void this.#dropped(new FeedlineError("unreachable", reason || `no connection to ${url}`));
      }
    };
  }

  /**
   * A browser does not say why a handshake failed, so HTTP must tell a busy node from a wrong URL.
   * @param {FeedlineError} error
   */
  async #dropped(error) {
    this.#hangUp();
    try {
      if (!this.#http.reached) await this.#http.request("GET", "/healthz");
      this.#retry(error);
    } catch (cause) {
      this.#fail(FeedlineError.from(cause));
    }
  }

  #greeted() {
    this.#refused = null;
    for (const channel of this.#channels.values()) this.#request(channel);
    this.connection.update({ state: "live", error: null });
  }

  /** @param {any} message */
  #receive(message) {
    if (message.type === "reply") return this.#answered(message);
    if (message.type === "heartbeat") {
      this.#backoff.reset();
      if (message.position) for (const channel of this.#channels.values()) channel.advance(message.position);
      return;
    }

    const channel = this.#channels.get(message.channel);
    if (!channel) return;
    if (message.type !== "unsubscribed") {
      if (channel.deliver(message)) this.#request(channel);
    } else if (channel.awaiting === null) {
      this.#end(channel, new FeedlineError(message.reason, message.message));
    }
  }

  /** @param {any} reply */
  #answered(reply) {
    const channel = reply.id && [...this.#channels.values()].find(({ awaiting }) => awaiting === reply.id);
    if (!channel) return;
    if (!reply.ok) {
      const error = FeedlineError.fromWire(reply.error);
      return error.transient ? this.#retry(error) : this.#end(channel, error);
    }
    channel.start(reply.position);
    this.#backoff.reset();
  }

  /** @param {Channel} channel */
  #request(channel) {
    channel.awaiting = ++this.#lastId;
    this.#send({ op: "subscribe", id: channel.awaiting, channel: channel.name, since: channel.rewind() });
  }

  /**
   * @param {Channel} channel
   * @param {import("./channel.js").Reader} reader
   */
  #unsubscribe(channel, reader) {
    if (!channel.remove(reader) || channel.readers.size) return;
    this.#channels.delete(channel.name);
    if (this.#state === "live") this.#send({ op: "unsubscribe", channel: channel.name });
  }

  /**
   * @param {Channel} channel
   * @param {FeedlineError | null} error
   */
  #end(channel, error) {
    const readers = [...channel.readers];
    channel.readers.clear();
    this.#channels.delete(channel.name);
    // A refused restart leaves the earlier subscription running.
    if (this.#state === "live") this.#send({ op: "unsubscribe", channel: channel.name });
    if (error) for (const { onError } of readers) notify(onError, error);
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
    if (this.#http.isWorthRetrying(error)) this.#retry(error);
    else this.close(error);
  }

  /** @param {FeedlineError} error */
  #retry(error) {
    if (this.#state === "closed") return;
    this.#hangUp();
    if (!this.#channels.size) return this.connection.update({ state: "idle", error: null });
    this.#backoff.schedule(() => this.#dial(), error.retryAfter);
    this.connection.update({ state: "reconnecting", error });
  }

  /** A dead socket may take minutes to report its close, so nothing waits for that. */
  #hangUp() {
    this.#stopWatching();
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }

  /** By the wall clock, since timers slow down in a hidden tab and stand still in a sleeping laptop. */
  #watchForSilence() {
    const check = (/** @type {number} */ limitMs) => {
      if (Date.now() - this.#heardAt < limitMs) return;
      void this.#dropped(new FeedlineError("unreachable", "the server has gone silent"));
    };
    const timer = setInterval(check, SILENCE_CHECK_MS, SILENCE_MS);
    const stopListening = onWaking(() => check(SILENCE_ON_WAKING_MS));
    this.#heardAt = Date.now();
    this.#stopWatching = () => {
      clearInterval(timer);
      stopListening();
    };
  }

  /** @param {object} command */
  #send(command) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(command));
  }
}
