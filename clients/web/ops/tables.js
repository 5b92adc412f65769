// The tables of nodes, channels and connections.

import { attempt, find } from "../dom.js";
import { table } from "./table.js";
import { age, bytes, count, rate, seconds } from "./units.js";

/** @type {(connection: any) => string} */
const worstLag = (connection) => count(connection.subscriptions[0]?.lag_events);

/**
 * @param {import("../../js/index.js").Client} client
 * @returns {(stats: any) => void}
 */
export function nodesTable(client) {
  const problem = find("#nodes .problem");
  let expected = "log";

  /** @param {any} node */
  function delivery({ path }) {
    if (path === null) return { text: "no probe", className: "pill bad" };
    return { text: `by ${path === "log" ? "log" : "Redis"}`, className: path === expected ? "" : "pill wary" };
  }

  /** @param {any} node */
  function control({ id, state }) {
    const [text, method] = state === "draining" ? ["Resume", "DELETE"] : ["Drain", "PUT"];
    const order = () => client.request(method, `/v1/ops/nodes/${encodeURIComponent(id)}/drain`);
    return { text, className: "quiet", onclick: () => attempt(order, problem) };
  }

  const show = table(find("#nodes .table"), "", [
    ["Node", (/** @type {any} */ node) => node.name],
    ["Role", (node) => node.role],
    ["State", ({ state }) => ({ text: state, className: `pill ${state === "serving" ? "good" : "wary"}` })],
    ["Delivery", delivery],
    ["Connections", (node) => count(node.connections), "figure"],
    ["File limit", (node) => count(node.open_file_limit), "figure"],
    ["Deliveries/s", (node) => rate(node.figures.deliveries_per_second), "figure"],
    ["Loop lag", (node) => seconds(node.figures.loop_lag_seconds), "figure"],
    ["Memory", (node) => bytes(node.figures.memory_bytes), "figure"],
    ["Lanes", (node) => count(node.lanes), "figure"],
    ["Up", (node) => age(node.uptime_seconds), "figure"],
    ["", control, "figure"],
  ]);
  return (stats) => {
    expected = stats.uses_redis ? "redis" : "log";
    show(stats.nodes);
  };
}

export function channelsTable() {
  return table(find("#channels .table"), "Nobody is subscribed.", [
    ["Channel", (/** @type {any} */ row) => row.channel, "name"],
    ["Subscribers", (row) => count(row.subscribers), "figure"],
    ["Deliveries/s", (row) => rate(row.deliveries_per_second), "figure"],
  ]);
}

/** @param {(user: string) => unknown} look */
export function slowReadersTable(look) {
  /** @param {any} reader */
  const who = ({ user }) => (user ? { text: user, className: "link", onclick: () => look(user) } : "signed out");
  return table(find("#slow-readers .table"), "Everyone is keeping up.", [
    ["User", who, "name"],
    ["Channel", (reader) => reader.subscriptions[0]?.channel ?? "–", "name"],
    ["Backlog", (reader) => bytes(reader.backlog_bytes), "figure"],
    ["Events behind", worstLag, "figure"],
  ]);
}

/** @param {(node: string) => string} nameOf */
export function connectionsTable(nameOf) {
  /** @param {any} connection */
  function subscriptions({ subscriptions, subscription_count }) {
    const more = subscription_count - subscriptions.length;
    const named = subscriptions.map((/** @type {any} */ each) =>
      each.live ? each.channel : `${each.channel} (${count(each.lag_events)} behind)`,
    );
    return [...named, ...(more ? [`and ${count(more)} more`] : [])].join("\n") || "–";
  }

  return table(find("#user .table"), "", [
    ["Node", (/** @type {any} */ connection) => nameOf(connection.node), "name"],
    ["Kind", (connection) => (connection.kind === "sse" ? "SSE" : "WebSocket")],
    ["Subscriptions", subscriptions, "name"],
    ["Backlog", (connection) => bytes(connection.backlog_bytes), "figure"],
  ]);
}
