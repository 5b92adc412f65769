/**
 * A state that others watch, in the shape that React's `useSyncExternalStore` and Svelte's stores take.
 * @template {object} State
 */
export class Observable {
  #snapshot;
  /** @type {Set<(snapshot: State) => void>} */
  #listeners = new Set();
  #onWatched;

  /**
   * @param {State} snapshot
   * @param {(watched: boolean) => void} [onWatched] Is told when the first listener comes, and the last goes.
   */
  constructor(snapshot, onWatched = () => {}) {
    this.#snapshot = snapshot;
    this.#onWatched = onWatched;
  }

  get isWatched() {
    return this.#listeners.size > 0;
  }

  /** The same object until something changes. */
  getSnapshot = () => this.#snapshot;

  /**
   * Calls the listener now and after each change, until the returned function is called.
   * @param {(snapshot: State) => void} listener
   */
  subscribe = (listener) => {
    // One function may be subscribed twice, and each has its own end.
    const own = (/** @type {State} */ snapshot) => listener(snapshot);
    if (!this.isWatched) this.#onWatched(true);
    this.#listeners.add(own);
    notify(own, this.#snapshot);
    return () => {
      if (this.#listeners.delete(own) && !this.isWatched) this.#onWatched(false);
    };
  };

  /** @param {Partial<State>} changes */
  update(changes) {
    this.#snapshot = { ...this.#snapshot, ...changes };
    for (const listener of this.#listeners) notify(listener, this.#snapshot);
  }
}

/**
 * Calls the application. An error there is reported as uncaught, and costs no other listener its turn.
 * @template T
 * @param {(value: T) => void} listener
 * @param {T} value
 */
export function notify(listener, value) {
  try {
    listener(value);
  } catch (error) {
    report(error);
  }
}

/** @param {unknown} error */
export function report(error) {
  queueMicrotask(() => {
    throw error;
  });
}
