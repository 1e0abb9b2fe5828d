import { duration, element, number, swatch } from "./common.js";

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
  /** @type {WeakMap<Element, FlameGraph>} */
  static byElement = new WeakMap();

  /** @param {Element | null} holder */
  static within(holder) {
    const drawn = holder?.querySelector(".flame");
    return drawn ? FlameGraph.byElement.get(drawn) : undefined;
  }

  /** @param {FlameData[]} graphs One is shown at a time. */
  constructor(graphs) {
    this.graphs = graphs;
    this.data = graphs[0];
    this.root = rootOf(this.data);
    this.focus = this.root;
    /** The frame that the keyboard is on. */
    this.chosen = this.root;
    this.isDiff = this.root.seconds.length > 1;
    this.side = this.isDiff && this.root.seconds[1] > 0 ? 1 : 0;
    this.frames = element("div", { className: "frames", tabIndex: 0, ariaLabel: "Flame graph" });
    this.frames.role = "application";
    this.frames.onkeydown = (event) => this.press(event);
    this.status = element("p", { className: "status", ariaLive: "polite" });
    this.reset = element("button", {}, "Reset zoom");
    this.reset.onclick = () => this.zoom(this.root);
    this.matched = element("span", { className: "matched" });
    this.search = element("input", { type: "search", placeholder: "Search functions", ariaLabel: "Search" });
    this.search.oninput = () => this.draw();
    this.frames.onmouseleave = () => this.describe(this.focus);
    const titles = graphs.map((graph) => graph.title);
    this.subjects = choice(titles, 0, (chosen) => this.show(graphs[chosen]));
    const widths = choice(["Widths before", "Widths after"], this.side, (chosen) => {
      this.side = chosen;
      this.draw();
    });
    const key = element("span", { className: "faint" }, swatch("after"), "more ", swatch("before"), "less");
    const tools = [...(graphs.length > 1 ? [this.subjects] : []), ...(this.isDiff ? [widths, key] : [])];
    const bar = element("div", { className: "tools" }, ...tools, this.search, this.reset, this.matched);
    this.element = element("div", { className: "flame" }, bar, this.status, this.frames);
    FlameGraph.byElement.set(this.element, this);
    this.draw();
  }

  /** @param {FlameData} data */
  show(data) {
    this.data = data;
    this.root = rootOf(data);
    this.zoom(this.root);
  }

  /** Shows the graph with this title, if there is one, and searches it. @param {string} title @param {string} text */
  find(title, text) {
    this.search.value = text;
    this.subjects.querySelectorAll("button")[this.graphs.findIndex((it) => it.title === title)]?.click();
    this.zoom(this.root);
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.focus = frame;
    this.chosen = frame;
    this.draw();
  }

  /** Up is a caller, down its widest callee, and left and right its other callees. @param {KeyboardEvent} event */
  press(event) {
    const { chosen, side } = this;
    const callees = (/** @type {Frame | undefined} */ frame) =>
      (frame?.children ?? []).filter((child) => child.seconds[side] > 0);
    const peers = callees(chosen.parent);
    /** @type {Record<string, Frame | undefined>} */
    const moves = {
      ArrowUp: chosen.parent,
      ArrowDown: callees(chosen).sort((a, b) => b.seconds[side] - a.seconds[side])[0],
      ArrowLeft: peers[peers.indexOf(chosen) - 1],
      ArrowRight: peers[peers.indexOf(chosen) + 1],
      Enter: chosen,
      Escape: this.root,
    };
    if (!Object.hasOwn(moves, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.chosen = moves[event.key] ?? chosen;
    if (event.key === "Enter" || this.chosen.depth <= this.focus.depth) this.focus = this.chosen;
    this.draw();
    this.frames.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Frame} frame */
  isMatch(frame) {
    const wanted = this.search.value.trim().toLowerCase();
    return wanted !== "" && frame !== this.root && frame.name.toLowerCase().includes(wanted);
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
    const box = element("div", {}, width > 0.02 ? frame.name : "");
    // A frame that is too narrow to draw stands for the matches below it.
    const holdsMatch = width < LEAST_WIDTH && this.matchedSeconds(frame, this.side) > 0;
    box.classList.toggle("match", this.isMatch(frame) || holdsMatch);
    box.classList.toggle("chosen", frame === this.chosen);
    box.style.cssText = `left:min(${100 * left}%,100% - 3px);width:${100 * width}%;--depth:${frame.depth}`;
    box.style.setProperty("--fill", this.fill(frame));
    box.onmouseenter = () => this.describe(frame);
    box.onclick = () => this.zoom(frame);
    return box;
  }

  draw() {
    if (this.focus.seconds[this.side] === 0) this.focus = this.root;
    if (this.chosen.seconds[this.side] === 0) this.chosen = this.focus;
    const whole = this.focus.seconds[this.side];
    const boxes = document.createDocumentFragment();
    let deepest = 0;
    /** @type {(frame: Frame, start: number) => void} */
    const place = (frame, start) => {
      const width = frame.seconds[this.side] / whole;
      const isWanted = () => frame === this.chosen || this.matchedSeconds(frame, this.side) > 0;
      if (!(width >= LEAST_WIDTH || (width > 0 && isWanted()))) return;
      boxes.append(this.box(frame, start, width));
      deepest = Math.max(deepest, frame.depth);
      if (width < LEAST_WIDTH) return;
      let left = start;
      for (const child of frame.children) {
        place(child, left);
        left += child.seconds[this.side] / whole;
      }
    };
    for (let caller = this.focus.parent; caller; caller = caller.parent) boxes.append(this.box(caller, 0, 1));
    place(this.focus, 0);
    this.frames.replaceChildren(whole > 0 ? boxes : "None on this side.");
    this.frames.style.setProperty("--rows", `${deepest + 1}`);
    this.reset.disabled = this.focus === this.root;
    const found = this.root.seconds.map((_, side) => this.matchedSeconds(this.root, side));
    const sum = found.some((seconds) => seconds > 0) ? `Matches: ${this.amount(found)}` : "No match";
    const result = this.data.is_pruned ? `${sum}, leaving out the narrowest frames` : sum;
    this.matched.textContent = this.search.value.trim() === "" ? "" : result;
    this.describe(this.chosen);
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
