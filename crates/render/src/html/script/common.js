/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A sentence, with what it has between backticks set as code. @param {string} text */
export function prose(text) {
  return text.split("`").map((part, place) => (place % 2 === 0 ? part : element("code", {}, part)));
}

/** A colour of the current theme. @param {string} name */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} side */
export const sideName = (side) => (side === 0 ? "before" : "after");

/** @param {string} name */
export function swatch(name) {
  const mark = element("i", { className: "swatch" });
  mark.style.background = `var(--${name})`;
  return mark;
}

/** @param {number} value */
export function number(value) {
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", digits);
}

/** For an axis: `12K`. @param {number} value */
export function compact(value) {
  return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
}

/** @param {number} seconds */
export function duration(seconds) {
  const size = Math.abs(seconds);
  if (size === 0 || size >= 1) return `${number(seconds)} s`;
  if (size >= 1e-3) return `${number(seconds * 1e3)} ms`;
  return size >= 1e-6 ? `${number(seconds * 1e6)} µs` : `${number(seconds * 1e9)} ns`;
}

/**
 * A place on the time axis.
 * @param {number} seconds
 * @param {number} latest The end of the axis. If it counts in minutes, all places do.
 * @param {number} decimals At most.
 */
export function clock(seconds, latest, decimals) {
  const rounded = Number(seconds.toFixed(decimals));
  if (latest < 599.5) return `${rounded} s`;
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = Number((rounded % 60).toFixed(decimals));
  const tail = `m${rest < 10 ? "0" : ""}${rest}s`;
  return hours > 0 ? `${hours}h${String(minutes).padStart(2, "0")}${tail}` : `${minutes}${tail}`;
}

/**
 * The step that holds a moment: -1 before the first, and the number of steps after the last.
 * @param {number[]} edges
 * @param {number} at
 */
export function stepAt(edges, at) {
  let [low, high] = [0, edges.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (edges[middle] <= at) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export const AXIS_FONT = "11px system-ui, sans-serif";

/** @type {import("uplot").Axis} */
export const AXIS = {
  font: AXIS_FONT,
  stroke: () => colour("faint"),
  grid: { stroke: () => colour("rule"), width: 1 },
  ticks: { show: false },
};

/**
 * Keeps a plot as wide as its box, and in the current theme.
 * @param {import("uplot")} plot
 * @param {HTMLElement} box
 */
export function follow(plot, box) {
  new ResizeObserver(() => {
    const width = box.clientWidth;
    if (width > 0 && width !== plot.width) plot.setSize({ width, height: plot.height });
  }).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw(true, true));
}
