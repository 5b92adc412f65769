// One screen's life: what it shows, what it watches, and what it does when it cannot go on.

import { element, find } from "./dom.js";
import { button } from "./parts/controls.js";

/** @import { FeedlineError } from "../js/index.js" */
/** @typedef {(screen: Screen, name: string) => void | Promise<void>} Draw If it throws, the screen says why. */

const NOTICE_MS = 6_000;

export class Screen {
  root = element("div", { className: "screen" });
  #draw;
  /** @type {(() => void)[]} */
  #stops = [];
  #ended = false;
  #title = "Feedline";
  #scrollY = 0;
  /** @type {HTMLElement | null} */
  #focused = null;

  /**
   * @param {import("./visit.js").Visit} visit
   * @param {URLSearchParams} query
   * @param {(screen: Screen) => void | Promise<void>} draw
   */
  constructor(visit, query, draw) {
    this.visit = visit;
    this.client = visit.client;
    this.query = query;
    this.#draw = draw;
    void this.redraw();
  }

  /** @param {...(Node | null | false)} parts One of them holds the `h1`. */
  show(...parts) {
    this.root.replaceChildren(...parts.flatMap((part) => part || []));
    this.retitle();
    this.#focusHeading();
  }

  /** Names the tab after the `h1`. */
  retitle() {
    this.#title = `${find("h1", this.root)?.textContent || "Post"} · Feedline`;
    if (this.root.isConnected) document.title = this.#title;
  }

  /**
   * Draws a view or another store at each change, for as long as the screen lasts.
   * @template {object} State
   * @param {{subscribe: (listener: (state: State) => void) => () => void}} store
   * @param {(state: State) => void} draw
   */
  watch(store, draw) {
    this.onEnd(
      store.subscribe((state) => {
        const { error } = /** @type {{error?: FeedlineError | null}} */ (state);
        if (error && !error.transient) queueMicrotask(() => this.fail(error));
        else draw(state);
      }),
    );
  }

  /** @param {() => void} stop */
  onEnd(stop) {
    if (this.#ended) stop();
    else this.#stops.push(stop);
  }

  /**
   * Runs what the user asked for. If it fails, a notice says why.
   * @param {() => Promise<unknown>} action
   */
  async attempt(action) {
    try {
      await action();
    } catch (error) {
      const line = element("span", {}, /** @type {Error} */ (error).message);
      find("#notice").replaceChildren(line);
      setTimeout(() => line.remove(), NOTICE_MS);
      this.visit.check(/** @type {FeedlineError} */ (error));
    }
  }

  redraw = async () => {
    this.#stop();
    try {
      await this.#draw(this);
    } catch (error) {
      this.fail(/** @type {FeedlineError} */ (error));
    }
  };

  /** @param {FeedlineError} error */
  fail(error) {
    this.#stop();
    // A client that has closed never opens again.
    const retry = () =>
      this.client.connection.getSnapshot().state === "closed" ? location.reload() : this.redraw();
    this.show(
      element(
        "section",
        { className: "card message" },
        element("h1", {}, "This cannot be shown"),
        element("p", { className: "problem", role: "alert" }, error.message),
        button("Try again", retry, "quiet"),
      ),
    );
    if (error.transient) this.#redrawOnReconnecting();
    this.visit.check(error);
  }

  /** @param {HTMLElement} main */
  enter(main) {
    main.replaceChildren(this.root);
    document.title = this.#title;
    scrollTo(0, this.#scrollY);
    this.#focused?.focus({ preventScroll: true });
    this.#focusHeading();
  }

  leave() {
    this.#scrollY = scrollY;
    this.#focused = find(":focus", this.root);
  }

  end() {
    this.#ended = true;
    this.#stop();
  }

  #stop() {
    for (const stop of this.#stops.splice(0)) stop();
  }

  /** So that a screen reader says where it has arrived, and Tab goes on from there. */
  #focusHeading() {
    const heading = find("h1", this.root);
    if (heading) heading.tabIndex = -1;
    if (!this.root.contains(document.activeElement)) heading?.focus({ preventScroll: true });
  }

  #redrawOnReconnecting() {
    const before = this.client.connection.getSnapshot();
    this.onEnd(
      this.client.connection.subscribe((now) => now !== before && now.state === "live" && this.redraw()),
    );
  }
}
