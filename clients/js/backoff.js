const FIRST_MS = 200;
const LONGEST_MS = 10_000;

/** Runs retries ever later, at random times, so that clients dropped together do not return together. */
export class Backoff {
  #failures = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {() => void} retry */
  schedule(retry) {
    const ceiling = Math.min(FIRST_MS * 2 ** this.#failures++, LONGEST_MS);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(retry, (ceiling * (1 + Math.random())) / 2);
  }

  /** Cancels a waiting retry, and forgets the failures so far. */
  reset() {
    clearTimeout(this.#timer);
    this.#failures = 0;
  }
}
