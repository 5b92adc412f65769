import { onWaking } from "./waking.js";

const FIRST_MS = 200;
const LONGEST_MS = 10_000;

/** Runs retries ever later, at random times, so that clients dropped together do not return together. */
export class Backoff {
  #failures = 0;
  #cancel = () => {};

  /**
   * @param {() => void} retry Runs early if the page wakes, unless the server has named a time.
   * @param {number} [afterSeconds]
   */
  schedule(retry, afterSeconds = 0) {
    this.#cancel();
    const run = () => {
      this.#cancel();
      retry();
    };
    const ceiling = Math.min(FIRST_MS * 2 ** this.#failures++, LONGEST_MS);
    const timer = setTimeout(run, afterSeconds * 1000 + (ceiling * (1 + Math.random())) / 2);
    const stopListening = onWaking(() => afterSeconds || run());
    this.#cancel = () => {
      clearTimeout(timer);
      stopListening();
    };
  }

  /** Cancels a waiting retry, and forgets the failures so far. */
  reset() {
    this.#cancel();
    this.#failures = 0;
  }
}
