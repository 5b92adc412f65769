// Figures as short text. What was not measured is a dash.

/** @typedef {(value: number | null | undefined) => string} Unit */

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

/** @type {(write: (value: number) => string) => Unit} */
const unit = (write) => (value) => (value == null ? "–" : write(value));

export const count = unit(new Intl.NumberFormat("en").format);
export const rate = unit((value) => short(Math.round(value * 10) / 10));
export const percent = unit((share) => `${short(share * 100)}%`);
export const seconds = unit((value) => (value < 1 ? `${rate(value * 1000)} ms` : `${short(value)} s`));
export const bytes = unit((value) => {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, value)) / 3));
  return `${short(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
});
export const clock = unit((time) => new Date(time * 1000).toTimeString().slice(0, 8));
export const age = unit((value) => {
  const [size, name] = value >= 172_800 ? [86_400, "d"] : value >= 7_200 ? [3_600, "h"] : [60, "min"];
  return value < 120 ? `${value} s` : `${Math.floor(value / size)} ${name}`;
});
