import { FeedlineError } from "./errors.js";

/**
 * @typedef {object} RequestOptions
 * @property {unknown} [body]
 * @property {Record<string, unknown>} [query]
 * @property {string} [idempotencyKey]
 * @property {RequestCache} [cache]
 */

// A request on a dead connection would otherwise hang for minutes.
const TIMEOUT_MS = 30_000;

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
   * One call of the HTTP API, made once more if its token is refused and a new one can be had.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   */
  async request(method, path, options = {}) {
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
  async #send(token, method, path, { body, query = {}, idempotencyKey, cache }) {
    const search = new URLSearchParams(given(query)).toString();
    const content = JSON.stringify(body);
    const headers = new Headers(
      given({
        Authorization: token && `Bearer ${token}`,
        "Content-Type": content && "application/json",
        "Idempotency-Key": idempotencyKey,
      }),
    );

    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const url = this.url + path + (search && `?${search}`);
      const response = await fetch(url, { method, headers, body: content, cache, signal });
      const answer = [202, 204].includes(response.status) ? undefined : await response.json();
      if (!response.ok) throw new FeedlineError(answer.error.code, answer.error.message, response.status);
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
