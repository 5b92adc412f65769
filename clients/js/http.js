import { FeedlineError } from "./errors.js";

/** @typedef {{body?: unknown, query?: Record<string, unknown>, idempotencyKey?: string}} RequestOptions */

// A request on a dead connection would otherwise hang for minutes.
const TIMEOUT_MS = 30_000;

/**
 * One call of the HTTP API, made once more if its token is refused and a new one can be had.
 * @param {import("./tokens.js").Tokens} tokens
 * @param {string} method
 * @param {string} url
 * @param {RequestOptions} options
 */
export async function request(tokens, method, url, options) {
  const token = await tokens.current();
  try {
    return await send(token, method, url, options);
  } catch (error) {
    if (!(error instanceof FeedlineError && error.status === 401 && (await tokens.renew(token)))) throw error;
    return send(await tokens.current(), method, url, options);
  }
}

/**
 * @param {string | null} token
 * @param {string} method
 * @param {string} url
 * @param {RequestOptions} options
 * @returns {Promise<any>}
 */
async function send(token, method, url, { body, query = {}, idempotencyKey }) {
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
    const response = await fetch(search ? `${url}?${search}` : url, {
      method,
      headers,
      body: content,
      signal,
    });
    if (response.status === 204) return undefined;
    const answer = await response.json();
    if (response.ok) return answer;
    throw new FeedlineError(answer.error.code, answer.error.message, response.status);
  } catch (error) {
    if (error instanceof FeedlineError) throw error;
    throw new FeedlineError("unreachable", `no Feedline server answered at ${url}`);
  }
}

/**
 * @param {Record<string, unknown>} values
 * @returns {[string, string][]}
 */
function given(values) {
  return Object.entries(values).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
}
