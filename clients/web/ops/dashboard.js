// Keeps the dashboard's parts current: over the socket, or by asking while there is none.

import { find, showScreen } from "../dom.js";
import { Charts } from "./charts.js";
import { ThresholdControl, UserFinder } from "./controls.js";
import { channelsTable, nodesTable, slowReadersTable } from "./tables.js";

// A node that drains or is overloaded refuses sockets, just when an operator most wants to look.
const POLL_MS = 2_000;

/**
 * @param {import("../../js/index.js").Client} client
 * @param {any} first The stats to show until more come.
 * @param {(error: Error) => void} onRefused The token is no longer good.
 * @returns {() => void} Stops it.
 */
export function showDashboard(client, first, onRefused) {
  showScreen("dashboard");
  const names = new Map();
  const nameOf = (/** @type {string} */ node) => names.get(node) ?? node;
  const [badge, warning] = [find("#connection"), find("#warning")];
  const charts = new Charts(find("#charts"));
  const finder = new UserFinder(client, nameOf);
  const threshold = new ThresholdControl(client);
  const showNodes = nodesTable(client);
  const showChannels = channelsTable();
  const showSlowReaders = slowReadersTable((user) => finder.look(user));
  /** @type {string[]} */
  let silent = [];
  let stopped = false;

  /** @type {Record<string, (data: any) => void>} */
  const show = {
    stats(stats) {
      for (const node of stats.nodes) names.set(node.id, node.name);
      charts.add([stats.figures]);
      showNodes(stats);
      threshold.show(stats.celebrity_threshold);
      warning.textContent = warningsOf(stats, silent.map(nameOf)).join(" ");
    },
    survey(survey) {
      silent = survey.silent_nodes;
      showChannels(survey.channels);
      showSlowReaders(survey.slow_readers);
    },
  };

  /** @param {string} text */
  function setBadge(text) {
    if (badge.textContent !== text) badge.textContent = text;
    badge.dataset.state = text.toLowerCase();
    badge.hidden = stopped;
  }

  /** @param {string} name */
  const read = (name) => client.request("GET", `/v1/ops/${name}`);
  const isLive = () => client.connection.getSnapshot().state === "live";

  async function poll() {
    try {
      if (!isLive()) {
        show.stats(await read("stats"));
        if (!isLive()) setBadge("Polling");
        read("survey").then(show.survey, () => {});
      }
    } catch (error) {
      if (/** @type {any} */ (error).status === 401) return onRefused(/** @type {Error} */ (error));
      warning.textContent = "The server does not answer. These figures are out of date.";
    }
    if (!stopped) timer = setTimeout(poll, POLL_MS);
  }

  client.connection.subscribe(() => {
    if (!isLive()) return setBadge("Connecting…");
    setBadge("Live");
    read("history").then(
      ({ items }) => charts.add(items),
      () => {},
    );
  });
  client.subscribe("ops", { onEvent: ({ type, data }) => show[type]?.(data), onError: onRefused });
  show.stats(first);
  let timer = setTimeout(poll, POLL_MS);

  return () => {
    stopped = true;
    clearTimeout(timer);
    charts.close();
  };
}

/**
 * @param {any} stats
 * @param {string[]} silent
 */
function warningsOf({ partial, uses_redis, nodes }, silent) {
  if (partial) return ["The database does not answer, so only this node is counted."];
  const anyOn = (/** @type {string | null} */ path) =>
    nodes.some((/** @type {any} */ node) => node.path === path && node.uptime_seconds > 5);
  return [
    anyOn(null) && "Delivery is failing: a node has not been reached by the probe.",
    uses_redis && anyOn("log") && "Redis is not carrying events, so they come from the database.",
    silent.length > 0 && `No answer from ${silent.join(", ")}.`,
  ].filter(Boolean);
}
