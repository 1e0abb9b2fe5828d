import { duration, element, number, swatch } from "./common.js";

const ROW_PIXELS = 18;
/** A frame with less of the width than this is not drawn until it is zoomed into. */
const LEAST_WIDTH = 0.0015;

/** @typedef {{ name: string, seconds: number[], depth: number, parent?: Frame, children: Frame[] }} Frame */

/** @param {FlameData} data */
function rootOf(data) {
  /** @type {Frame[]} */
  const path = [];
  for (const [depth, name, seconds] of data.nodes) {
    path[depth] = { name: data.names[name], seconds, depth, parent: path[depth - 1], children: [] };
    path[depth - 1]?.children.push(path[depth]);
  }
  return path[0];
}

/** A flame graph with its root at the top. With two sides, colour shows the change. */
export class FlameGraph {
  /** @param {FlameData[]} graphs One is shown at a time. */
  constructor(graphs) {
    this.data = graphs[0];
    this.root = rootOf(this.data);
    this.focus = this.root;
    this.isDiff = this.root.seconds.length > 1;
    this.side = this.isDiff ? 1 : 0;
    this.frames = element("div", { className: "frames" });
    this.status = element("p", { className: "status" });
    this.matched = element("span", { className: "matched" });
    this.search = element("input", { type: "search", placeholder: "Search functions", ariaLabel: "Search" });
    this.search.oninput = () => this.draw();
    this.frames.onmouseleave = () => this.describe(this.focus);
    const titles = graphs.map((graph) => graph.title);
    const subjects = choice(titles, 0, (chosen) => this.show(graphs[chosen]));
    const widths = choice(["Widths before", "Widths after"], 1, (chosen) => {
      this.side = chosen;
      this.draw();
    });
    const key = element("span", { className: "faint" }, swatch("after"), "more ", swatch("before"), "less");
    const tools = [...(graphs.length > 1 ? [subjects] : []), ...(this.isDiff ? [widths, key] : [])];
    const bar = element("div", { className: "tools" }, ...tools, this.search, this.matched);
    this.element = element("div", { className: "flame" }, bar, this.status, this.frames);
    this.draw();
  }

  /** @param {FlameData} data */
  show(data) {
    this.data = data;
    this.root = rootOf(data);
    this.focus = this.root;
    this.draw();
  }

  /** @param {Frame} frame */
  isMatch(frame) {
    const wanted = this.search.value.trim().toLowerCase();
    return wanted !== "" && frame.name.toLowerCase().includes(wanted);
  }

  /**
   * The time under the outermost matches, so that recursion counts once.
   * @param {Frame} frame
   * @param {number} side
   * @returns {number}
   */
  matchedSeconds(frame, side) {
    if (this.isMatch(frame)) return frame.seconds[side];
    return frame.children.reduce((sum, child) => sum + this.matchedSeconds(child, side), 0);
  }

  /** @param {number[]} seconds */
  amount(seconds) {
    const times = seconds.map((time) => duration(time)).join(" → ") + this.data.per;
    const whole = this.root.seconds[this.side];
    const change = seconds[1] - seconds[0];
    if (this.isDiff) return `${times} (${change < 0 ? "−" : "+"}${duration(Math.abs(change))})`;
    return `${times} (${number((100 * seconds[0]) / whole)}%)`;
  }

  /** @param {Frame} frame */
  describe(frame) {
    this.status.replaceChildren(element("b", {}, this.amount(frame.seconds)), " ", frame.name);
  }

  /** @param {Frame} frame */
  fill(frame) {
    if (!this.isDiff) {
      const shade = [...frame.name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 20;
      const hue = frame.name.endsWith("_[k]") ? "before" : "after";
      return `color-mix(in oklab, var(--${hue}) ${26 + shade}%, var(--panel))`;
    }
    const [before, after] = frame.seconds;
    const strength = Math.round((60 * Math.abs(after - before)) / Math.max(before, after));
    return `color-mix(in oklab, var(--${after > before ? "after" : "before"}) ${strength}%, var(--panel))`;
  }

  /**
   * @param {Frame} frame
   * @param {number} left
   * @param {number} width Both are shares of the graph's width.
   */
  box(frame, left, width) {
    const box = element(
      "div",
      { className: this.isMatch(frame) ? "match" : "" },
      width > 0.02 ? frame.name : "",
    );
    box.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${frame.depth * ROW_PIXELS}px`;
    box.style.setProperty("--fill", this.fill(frame));
    box.onmouseenter = () => this.describe(frame);
    box.onclick = () => {
      this.focus = frame;
      this.draw();
    };
    return box;
  }

  draw() {
    if (this.focus.seconds[this.side] === 0) this.focus = this.root;
    const whole = this.focus.seconds[this.side];
    const boxes = document.createDocumentFragment();
    let deepest = 0;
    /** @type {(frame: Frame, start: number) => void} */
    const place = (frame, start) => {
      const width = frame.seconds[this.side] / whole;
      if (!(width >= LEAST_WIDTH)) return;
      boxes.append(this.box(frame, start, width));
      deepest = Math.max(deepest, frame.depth);
      let left = start;
      for (const child of frame.children) {
        place(child, left);
        left += child.seconds[this.side] / whole;
      }
    };
    for (let caller = this.focus.parent; caller; caller = caller.parent) boxes.append(this.box(caller, 0, 1));
    place(this.focus, 0);
    this.frames.replaceChildren(whole > 0 ? boxes : "None on this side.");
    this.frames.style.height = `${(deepest + 1) * ROW_PIXELS}px`;
    const found = this.root.seconds.map((_, side) => this.matchedSeconds(this.root, side));
    const sum = found.some((seconds) => seconds > 0) ? `Matches: ${this.amount(found)}` : "No match";
    const result = this.data.is_pruned ? `${sum}, leaving out the narrowest frames` : sum;
    this.matched.textContent = this.search.value.trim() === "" ? "" : result;
    this.describe(this.focus);
  }
}

/**
 * A row of buttons of which one is down.
 * @param {string[]} labels
 * @param {number} first
 * @param {(chosen: number) => void} choose
 */
function choice(labels, first, choose) {
  const buttons = labels.map((label, place) =>
    element("button", { ariaPressed: `${place === first}` }, label),
  );
  buttons.forEach((button, place) => {
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = `${other === button}`;
      choose(place);
    };
  });
  return element("span", { className: "choice" }, ...buttons);
}
