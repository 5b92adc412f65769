import { FeedlineError } from "./errors.js";

/**
 * @typedef {object} RequestOptions
 * @property {unknown} [body] Goes as JSON, unless it is a `FormData`.
 * @property {Record<string, unknown>} [query]
 * @property {string} [idempotencyKey]
 * @property {RequestCache} [cache]
 * @property {boolean} [asBlob] For an answer that is a file.
 */

// A request on a dead connection would otherwise hang for minutes.
const TIMEOUT_MS = 30_000;
const FILE_TIMEOUT_MS = 330_000;
// Someone is waiting for the answer, and past this had better be told.
const RATE_PATIENCE_SECONDS = 10;

export class Http {
  /** Whether Feedline has ever answered here. Until it has, silence means a wrong URL, not an outage. */
  reached = false;

  /**
   * @param {string} url
   * @param {import("./tokens.js").Tokens} tokens
   */
  constructor(url, tokens) {
    this.url = url;
    this.tokens = tokens;
  }

  /**
   * One call of the HTTP API. It waits out a short rate limit: what was refused has written nothing.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   */
  async request(method, path, options = {}) {
    for (let patience = RATE_PATIENCE_SECONDS; ; ) {
      try {
        return await this.#sendWithToken(method, path, options);
      } catch (error) {
        const { retryAfter } = FeedlineError.from(error);
        if (!retryAfter || (patience -= retryAfter) < 0) throw error;
        await new Promise((later) => setTimeout(later, retryAfter * 1000));
      }
    }
  }

  /**
   * Tries once more if the token is refused and a new one can be had.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} options
   */
  async #sendWithToken(method, path, options) {
    const token = await this.tokens.current();
    try {
      return await this.#send(token, method, path, options);
    } catch (error) {
      if (FeedlineError.from(error).status !== 401 || !(await this.tokens.renew(token))) throw error;
      return this.#send(await this.tokens.current(), method, path, options);
    }
  }

  /** @param {FeedlineError} error */
  isWorthRetrying(error) {
    return error.transient && (this.reached || error.code !== "unreachable");
  }

  /**
   * @param {string | null} token
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} options
   * @returns {Promise<any>}
   */
  async #send(token, method, path, { body, query = {}, idempotencyKey, cache, asBlob }) {
    const search = new URLSearchParams(given(query)).toString();
    const isForm = body instanceof FormData;
    const content = isForm ? body : JSON.stringify(body);
    const headers = new Headers(
      given({
        Authorization: token && `Bearer ${token}`,
        "Content-Type": content && !isForm ? "application/json" : null,
        "Idempotency-Key": idempotencyKey,
      }),
    );

    try {
      const signal = AbortSignal.timeout(isForm || asBlob ? FILE_TIMEOUT_MS : TIMEOUT_MS);
      const url = this.url + path + (search && `?${search}`);
      const response = await fetch(url, { method, headers, body: content, cache, signal });
      if (asBlob && response.ok) return await response.blob();
      const text = await response.text();
      const answer = !text && [202, 204].includes(response.status) ? undefined : JSON.parse(text);
      if (!response.ok) throw FeedlineError.fromWire(answer.error, response.status);
      this.reached = true;
      return answer;
    } catch (error) {
      if (error instanceof FeedlineError && error.code) throw error;
      const advice = this.reached ? "" : ": check the URL and, from another origin, --allow-origin";
      throw new FeedlineError("unreachable", `no Feedline server answered at ${this.url}${advice}`);
    }
  }
}

/**
 * @param {Record<string, unknown>} values
 * @returns {[string, string][]}
 */
function given(values) {
  return Object.entries(values).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
}
