// Finding and disconnecting a user, and moving the celebrity threshold.

import { attempt, find, onSubmit } from "../dom.js";
import { connectionsTable } from "./tables.js";
import { count } from "./units.js";

/** @import { Client } from "../../js/index.js" */

export class UserFinder {
  #client;
  #nameOf;
  #show;
  #card = find("#user");
  #problem = find(".problem", this.#card);
  // Only the latest request is shown, so that the button acts on the user whom the table is of.
  #latest = 0;

  /**
   * @param {Client} client
   * @param {(node: string) => string} nameOf
   */
  constructor(client, nameOf) {
    this.#client = client;
    this.#nameOf = nameOf;
    this.#show = connectionsTable(nameOf);
    const field = find("input", this.#card);
    onSubmit(find("form", this.#card), () => this.#ask("GET", field.value), this.#problem);
  }

  /** @param {string} user */
  async look(user) {
    await attempt(() => this.#ask("GET", user), this.#problem);
    this.#card.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {"GET" | "DELETE"} method
   * @param {string} user
   */
  async #ask(method, user) {
    const number = ++this.#latest;
    const found = await this.#client.request(method, `/v1/ops/users/${encodeURIComponent(user)}/connections`);
    if (number !== this.#latest) return;

    const items = method === "GET" ? found.items : [];
    const amount = `${count(found.count)} connection${found.count === 1 ? "" : "s"}`;
    const silent = found.silent_nodes.map(this.#nameOf).join(", ");
    const button = find(".outcome button", this.#card);
    this.#show(items);
    find(".table", this.#card).hidden = button.hidden = !items.length;
    find(".outcome .hint", this.#card).textContent =
      method === "GET" ? `${user} has ${amount}.` : `Closed ${amount} of ${user}.`;
    this.#problem.textContent = silent && `No answer from ${silent}.`;
    button.onclick = () => attempt(() => this.#ask("DELETE", user), this.#problem);
  }
}

export class ThresholdControl {
  #current = find("#threshold b");

  /** @param {Client} client */
  constructor(client) {
    const set = async () => {
      const body = { followers: find("#followers").valueAsNumber };
      this.show((await client.request("PUT", "/v1/ops/celebrity-threshold", { body })).followers);
    };
    onSubmit(find("#threshold form"), set, find("#threshold .problem"));
  }

  /** @param {number | null} followers */
  show(followers) {
    if (followers !== null) this.#current.textContent = count(followers);
  }
}
