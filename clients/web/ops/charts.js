// The charts: each a few lines drawn from the cluster's figures.

import { element } from "../dom.js";
import { bytes, clock, count, percent, rate, seconds } from "./units.js";

/**
 * @typedef {[label: string, read: (figures: any) => number | null]} Line
 * @typedef {object} Plan
 * @property {string} title
 * @property {import("./units.js").Unit} unit
 * @property {number} top The least that the axis reaches, so that noise looks like noise.
 * @property {(history: any[]) => Line[]} lines
 * @property {string} [blank] Why there may be nothing to draw.
 */

const { uPlot } = /** @type {any} */ (globalThis);
const SPAN_SECONDS = 300;
const COLOURS = ["#4c7cf3", "#e8833a", "#2aa876", "#d6497b", "#9468e0", "#b59a1a", "#22a3b8", "#8a8f99"];
const AXIS = { stroke: "#7f889a", font: "11px system-ui, sans-serif", ticks: { show: false } };
const GRID = { stroke: "#7f889a26", width: 1 };

/** @type {(field: string, label?: string) => Line} */
const line = (field, label = "") => [label, (figures) => figures[field]];
/** @type {(field: string) => () => Line[]} */
const only = (field) => () => [line(field)];

/** @param {any[]} history */
function comingsAndGoings(history) {
  const reasons = new Set(history.flatMap((figures) => Object.keys(figures.closes_per_second)));
  /** @type {(reason: string) => Line} */
  const closes = (reason) => [reason.replaceAll("_", " "), (each) => each.closes_per_second[reason] ?? 0];
  const refusals = history.some((each) => each.refusals_per_second) ? ["refusals_per_second"] : [];
  return [
    line("connects_per_second", "connects"),
    ...[...reasons].map(closes),
    ...refusals.map((field) => line(field, "refused")),
  ];
}

/** @type {Plan[]} */
const PLANS = [
  { title: "Connections", unit: count, top: 5, lines: only("connections") },
  { title: "Connects and closes a second", unit: rate, top: 2, lines: comingsAndGoings },
  { title: "Deliveries a second", unit: rate, top: 2, lines: only("deliveries_per_second") },
  {
    title: "Commit to socket",
    unit: seconds,
    top: 0.01,
    lines: () => [line("latency_p50_seconds", "median"), line("latency_p99_seconds", "99th percentile")],
    blank: "No deliveries",
  },
  {
    title: "Relay lag, in events",
    unit: count,
    top: 20,
    lines: only("relay_lag_events"),
    blank: "Nothing is relayed without Redis",
  },
  { title: "Score lag", unit: seconds, top: 1, lines: only("score_lag_seconds"), blank: "Not measured" },
  { title: "Cache hit ratio", unit: percent, top: 1, lines: only("cache_hit_ratio"), blank: "No page reads" },
  { title: "Event-loop lag", unit: seconds, top: 0.01, lines: only("loop_lag_seconds") },
  { title: "Memory", unit: bytes, top: 1e8, lines: only("memory_bytes") },
];

export class Charts {
  /** @type {any[]} */
  #history = [];
  #charts;
  #resizing = new ResizeObserver(() => this.#draw());

  /** @param {HTMLElement} within */
  constructor(within) {
    this.#charts = PLANS.map((plan) => new Chart(plan, within));
    this.#resizing.observe(within);
  }

  /** @param {any[]} figures Oldest first. They replace those that are held for the same stretch of time. */
  add(figures) {
    if (!figures.length) return;
    const [from, to] = [figures[0].time, figures.at(-1).time];
    const kept = this.#history.filter(({ time }) => time > to - SPAN_SECONDS && (time < from || time > to));
    this.#history = [...kept, ...figures].sort((a, b) => a.time - b.time);
    this.#draw();
  }

  close() {
    this.#resizing.disconnect();
    for (const chart of this.#charts) chart.close();
  }

  #draw() {
    if (this.#history.length) for (const chart of this.#charts) chart.draw(this.#history);
  }
}

class Chart {
  #plan;
  #value = element("b", {});
  #legend = element("div", { className: "legend" });
  #area = element("div", { className: "plot" });
  /** @type {any} */
  #plot = null;
  /** @type {string[]} */
  #labels = [];

  /**
   * @param {Plan} plan
   * @param {HTMLElement} within
   */
  constructor(plan, within) {
    this.#plan = plan;
    const head = element("figcaption", {}, element("h2", {}, plan.title), this.#value);
    within.append(element("figure", { className: "card" }, head, this.#area, this.#legend));
  }

  /** @param {any[]} history */
  draw(history) {
    const lines = this.#plan.lines(history);
    const labels = lines.map(([label]) => label);
    const columns = lines.map(([, read]) => history.map(read));
    const size = { width: this.#area.clientWidth, height: this.#area.clientHeight };
    if (!this.#plot || String(labels) !== String(this.#labels)) {
      this.close();
      this.#labels = labels;
      this.#plot = new uPlot({ ...size, ...this.#options() }, null, this.#area);
    }
    if (size.width !== this.#plot.width || size.height !== this.#plot.height) this.#plot.setSize(size);
    this.#plot.setData([history.map(({ time }) => time), ...columns]);
    this.#area.dataset.blank = columns[0].some((value) => value !== null) ? "" : (this.#plan.blank ?? "");
    this.#showValues();
  }

  close() {
    this.#plot?.destroy();
  }

  /** Those under the pointer, or else the latest. */
  #showValues() {
    const [times, ...columns] = this.#plot?.data ?? [];
    if (!times?.length) return;
    const at = this.#plot.cursor.idx ?? times.length - 1;
    const values = columns.map((/** @type {number[]} */ column) => this.#plan.unit(column[at]));
    this.#value.textContent = values[0];
    const entries = this.#labels.filter(Boolean).map((label, index) => {
      const entry = element("span", {}, `${label} ${values[index]}`);
      entry.style.setProperty("--colour", COLOURS[index % COLOURS.length]);
      return entry;
    });
    this.#legend.replaceChildren(...entries);
  }

  #options() {
    const { unit, top } = this.#plan;
    /** @type {(write: (value: number) => string) => (plot: any, ticks: number[]) => string[]} */
    const written = (write) => (_, ticks) => ticks.map((tick) => write(tick));
    /** @type {(plot: any, low: number, high: number) => number[]} */
    const atLeastAMinute = (_, low, high) => [Math.min(low, high - 60), high];
    /** @type {(plot: any, low: number, high: number | null) => number[]} */
    const fromZero = (_, __, high) => [0, unit === percent ? 1 : Math.max(top, (high ?? 0) * 1.1)];
    const series = this.#labels.map((_, index) => {
      const stroke = COLOURS[index % COLOURS.length];
      return { stroke, fill: index ? null : `${stroke}1f`, width: 1.5, points: { show: false } };
    });
    return {
      padding: [8, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, sync: { key: "figures" } },
      scales: { x: { range: atLeastAMinute }, y: { range: fromZero } },
      axes: [
        { ...AXIS, size: 24, gap: 10, space: 80, grid: { show: false }, values: written(clock) },
        { ...AXIS, size: 52, space: 24, grid: GRID, values: written(unit) },
      ],
      series: [{}, ...series],
      hooks: { setCursor: [() => this.#showValues()] },
    };
  }
}
