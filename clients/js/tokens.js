import { FeedlineError } from "./errors.js";

/** @typedef {string | null | (() => string | Promise<string>)} TokenSource */

/** Holds the token that requests and the socket share, and asks for another when it is refused. */
export class Tokens {
  #source;
  /** @type {Promise<string | null> | null} */
  #current = null;

  /** @param {TokenSource} source */
  constructor(source) {
    this.#source = source;
  }

  current() {
    return (this.#current ??= this.#ask());
  }

  /**
   * Whether there is now another token to try. Callers refused together share one call of the source.
   * @param {string | null} refused
   */
  async renew(refused) {
    const held = this.current();
    if ((await held) === refused && this.#current === held) this.#current = null;
    return (await this.current()) !== refused;
  }

  async #ask() {
    if (typeof this.#source !== "function") return this.#source;
    try {
      return await Promise.resolve().then(this.#source);
    } catch (error) {
      this.#current = null;
      if (error instanceof FeedlineError) throw error;
      throw new FeedlineError("unreachable", `the token callback failed: ${error}`);
    }
  }
}
