// The counts and the user's votes for every item that some view holds, so that all views agree.

import { Backoff } from "./backoff.js";
import { FeedlineError } from "./errors.js";
import { Tally } from "./tally.js";

/** @import { Counts, FeedEvent, Voted, VoteValue } from "./types.js" */
/** @typedef {{id: string, counts: Counts}} Item */
/**
 * `holders` are the callbacks of the views that show it. `voting` is the end of its queue of votes.
 * @typedef {object} Entry
 * @property {Tally} tally
 * @property {Set<() => void>} holders
 * @property {Promise<unknown>} voting
 * @property {boolean} asked Whether the user's stored vote has been asked for.
 * @property {ReturnType<typeof setTimeout>} [settling]
 */

// Their ids must fit in a request line.
const VOTES_A_READ = 200;
const MAX_EARLY_COUNTS = 10_000;
// Many times as long as the server takes to count a vote.
const SETTLE_MS = 5_000;

export class Scores {
  #http;
  #stream;
  #backoff = new Backoff();
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  /**
   * On resuming, a comment's counts come before the comment does.
   * @type {Map<string, Counts>}
   */
  #early = new Map();
  /**
   * The items whose stored vote is yet to be read.
   * @type {Set<string>}
   */
  #unread = new Set();
  #reading = false;
  /** @type {WeakMap<Item, Voted<Item>>} */
  #dressed = new WeakMap();

  /**
   * @param {import("./http.js").Http} http
   * @param {import("./stream.js").Stream} stream
   */
  constructor(http, stream) {
    this.#http = http;
    this.#stream = stream;
  }

  /**
   * The item with its latest counts and the user's vote: the same object until one of them changes.
   * @template {Item} T
   * @param {T} item
   * @param {() => void} holder Is called at each such change, until it releases the item.
   */
  dress(item, holder) {
    let dressed = this.#dressed.get(item);
    const { tally, holders } = this.#entries.get(item.id) ?? this.#add(dressed ?? item);
    if (!dressed) this.#count(item.id, item.counts);
    holders.add(holder);

    const { shown, vote } = tally;
    const same = (/** @type {keyof Counts} */ name) => dressed?.counts[name] === shown[name];
    if (!(dressed?.vote === vote && same("version") && same("ups") && same("downs"))) {
      this.#dressed.set(item, (dressed = { ...item, counts: shown, vote }));
    }
    return /** @type {Voted<T>} */ (dressed);
  }

  /**
   * @param {string} id
   * @param {() => void} holder
   */
  release(id, holder) {
    const holders = this.#entries.get(id)?.holders;
    if (!holders?.delete(holder) || holders.size) return;
    this.#entries.delete(id);
    this.#unread.delete(id);
  }

  /** @param {FeedEvent} message */
  receive = ({ type, data }) => {
    if (type === "counts") {
      const { id, ...counts } = data;
      this.#count(id, counts);
    } else if (type === "reset") {
      this.#early.clear();
      for (const { tally } of this.#entries.values()) tally.forgetVersion();
    }
  };

  /**
   * Keeps a post's counts live. If it is deleted or hidden, its view is told by its own channel.
   * @param {string} id
   */
  watch(id) {
    return this.#stream.subscribe(`counts:${id}`, { onEvent: this.receive, onError: () => {} });
  }

  /**
   * @param {string} id
   * @param {VoteValue} value
   */
  async vote(id, value) {
    const entry = this.#entries.get(id);
    if (!entry) return void (await this.#put(id, value));

    const { tally } = entry;
    const mayBeOutdated = tally.isSettled;
    clearTimeout(entry.settling);
    tally.wanted = value;
    tell(entry);

    // One at a time, so that the last choice is the one that stands.
    const turn = entry.voting.then(() => this.#cast(id, entry, value, mayBeOutdated));
    const voting = (entry.voting = turn.catch(() => this.#read(id)));
    try {
      await turn;
    } finally {
      if (entry.voting === voting) {
        tally.wanted = null;
        entry.settling = setTimeout(() => this.#settle(entry), SETTLE_MS);
      }
      tell(entry);
    }
  }

  close() {
    this.#backoff.reset();
  }

  /**
   * @param {string} id
   * @param {Entry} entry
   * @param {VoteValue} value
   * @param {boolean} mayBeOutdated The user may have voted in another tab, and that is in the counts.
   */
  async #cast(id, { tally }, value, mayBeOutdated) {
    if (mayBeOutdated) tally.stored = (await this.#storedVotes([id]))[id];
    let answer = null;
    tally.sending();
    try {
      answer = await this.#put(id, value);
    } finally {
      tally.answered(answer);
    }
  }

  /** @param {Entry} entry */
  #settle(entry) {
    if (entry.tally.isSettled) return;
    entry.tally.settle();
    tell(entry);
  }

  /**
   * @param {string} id
   * @param {VoteValue} value
   */
  #put(id, value) {
    return this.#http.request("PUT", `/v1/votes/${encodeURIComponent(id)}`, { body: { value } });
  }

  /**
   * @param {string[]} ids
   * @returns {Promise<Record<string, VoteValue>>}
   */
  async #storedVotes(ids) {
    return (await this.#http.request("GET", "/v1/votes", { query: { ids: ids.join() } })).votes;
  }

  /** @param {Item} item */
  #add({ id, counts }) {
    /** @type {Entry} */
    const entry = { tally: new Tally(counts), holders: new Set(), voting: Promise.resolve(), asked: false };
    this.#entries.set(id, entry);
    this.#count(id, this.#early.get(id) ?? counts);
    this.#early.delete(id);
    return entry;
  }

  /**
   * @param {string} id
   * @param {Counts} counts
   */
  #count(id, counts) {
    const entry = this.#entries.get(id);
    if (entry) {
      entry.tally.receive(counts);
      // An item on which nobody has voted costs no request.
      if (!entry.asked && (counts.ups || counts.downs)) {
        entry.asked = true;
        this.#read(id);
      }
      return tell(entry);
    }
    if (counts.version > (this.#early.get(id)?.version ?? -1)) this.#early.set(id, counts);
    if (this.#early.size > MAX_EARLY_COUNTS) this.#early.delete(this.#early.keys().next().value ?? "");
  }

  /** @param {string} id */
  #read(id) {
    this.#unread.add(id);
    if (!this.#reading) void this.#readAll();
  }

  async #readAll() {
    this.#reading = true;
    try {
      if (!(await this.#http.tokens.current())) this.#unread.clear();
      while (this.#unread.size) await this.#readSome([...this.#unread].slice(0, VOTES_A_READ));
      this.#backoff.reset();
    } catch (error) {
      if (FeedlineError.from(error).transient) this.#backoff.schedule(() => this.#readAll());
    } finally {
      this.#reading = false;
    }
  }

  /** @param {string[]} ids */
  async #readSome(ids) {
    const queues = ids.map((id) => this.#entries.get(id)?.voting);
    for (const id of ids) this.#unread.delete(id);
    const votes = await this.#storedVotes(ids).catch((error) => {
      for (const id of ids) if (this.#entries.has(id)) this.#unread.add(id);
      throw error;
    });
    for (const [place, id] of ids.entries()) {
      const entry = this.#entries.get(id);
      // A vote made meanwhile is newer than this answer.
      if (!entry || entry.voting !== queues[place] || entry.tally.wanted !== null) continue;
      entry.tally.stored = votes[id];
      tell(entry);
    }
  }
}

/** @param {Entry} entry */
function tell({ holders }) {
  for (const holder of holders) holder();
}
