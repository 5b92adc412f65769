/**
 * A state that others watch, in the shape that React's `useSyncExternalStore` and Svelte's stores take.
 * @template {object} State
 */
export class Observable {
  #snapshot;
  /** @type {Set<(snapshot: State) => void>} */
  #listeners = new Set();

  /** @param {State} snapshot */
  constructor(snapshot) {
    this.#snapshot = snapshot;
  }

  /** The same object until something changes. */
  getSnapshot = () => this.#snapshot;

  /**
   * Calls the listener now and after each change, until the returned function is called.
   * @param {(snapshot: State) => void} listener
   */
  subscribe = (listener) => {
    this.#listeners.add(listener);
    notify(listener, this.#snapshot);
    return () => void this.#listeners.delete(listener);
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
    reportError(error);
  }
}
