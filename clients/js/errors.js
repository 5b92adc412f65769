/** The one error that the client gives. */
export class FeedlineError extends Error {
  /**
   * @param {string} code The server's error code, or `unreachable` if no Feedline server answered.
   * @param {string} message
   * @param {number} [status]
   * @param {number} [retryAfter] The seconds that the server asked to be left alone.
   */
  constructor(code, message, status, retryAfter) {
    super(message);
    this.name = "FeedlineError";
    this.code = code;
    this.status = status;
    this.retryAfter = retryAfter;
  }

  /**
   * @param {{code: string, message: string, retry_after?: number}} error As the server sent it.
   * @param {number} [status]
   */
  static fromWire({ code, message, retry_after }, status) {
    return new FeedlineError(code, message, status, retry_after);
  }

  /** @param {unknown} error */
  static from(error) {
    if (error instanceof FeedlineError) return error;
    return Object.assign(new FeedlineError("unexpected", String(error)), { cause: error });
  }

  /** Whether trying again later may cure it. */
  get transient() {
    return ["unreachable", "unavailable", "internal", "rate_limited"].includes(this.code);
  }
}
