/** The one error that the client gives. */
export class FeedlineError extends Error {
  /**
   * @param {string} code The server's error code, or `unreachable` if no Feedline server answered.
   * @param {string} message
   * @param {number} [status]
   */
  constructor(code, message, status) {
    super(message);
    this.name = "FeedlineError";
    this.code = code;
    this.status = status;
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
