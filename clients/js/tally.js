// One item's counts, with the user's own vote shown before the server has counted it. No I/O.

/** @import { Counts, VoteValue } from "./types.js" */

export class Tally {
  /**
   * The user's vote, as the server last told it.
   * @type {VoteValue}
   */
  stored = 0;
  /**
   * What the user has chosen, until the server has answered.
   * @type {VoteValue | null}
   */
  wanted = null;

  #counts;
  /**
   * Counts that came while a vote was on its way. Only its answer tells whether they include it.
   * @type {Counts | null}
   */
  #unplaced = null;
  /**
   * Stored votes that `#counts` does not include yet, oldest first.
   * @type {{from: VoteValue, countedAfter: number}[]}
   */
  #uncounted = [];

  /** @param {Counts} counts */
  constructor(counts) {
    this.#counts = counts;
  }

  get vote() {
    return this.wanted ?? this.stored;
  }

  get isSettled() {
    return this.wanted === null && this.#uncounted.length === 0;
  }

  /** @returns {Counts} */
  get shown() {
    const [counts, from, to] = [this.#counts, this.#uncounted[0]?.from ?? this.stored, this.vote];
    if (from === to) return counts;
    const ups = counts.ups + Number(to > 0) - Number(from > 0);
    const downs = counts.downs + Number(to < 0) - Number(from < 0);
    return { ...counts, ups, downs, score: ups - downs };
  }

  /** @param {Counts} counts */
  receive(counts) {
    if (counts.version <= (this.#unplaced ?? this.#counts).version) return;
    if (this.#unplaced) return void (this.#unplaced = counts);
    this.#counts = counts;
    this.#uncounted = this.#uncounted.filter(({ countedAfter }) => countedAfter >= counts.version);
  }

  sending() {
    this.#unplaced = this.#counts;
  }

  /** @param {{value: VoteValue, counted_after: number} | null} answer Null if the vote failed. */
  answered(answer) {
    if (answer) {
      this.#uncounted.push({ from: this.stored, countedAfter: answer.counted_after });
      this.stored = answer.value;
    }
    const counts = this.#unplaced;
    this.#unplaced = null;
    if (counts) this.receive(counts);
  }

  /** Takes the counts as they are. Votes that cancel out bring no new version to wait for. */
  settle() {
    this.#uncounted = [];
  }

  /** After a restore of the database, versions may have gone back. */
  forgetVersion() {
    this.#counts = { ...this.#counts, version: -1 };
  }
}
