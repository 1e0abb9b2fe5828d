import { clock, element, prose } from "./common.js";
import { FlameGraph } from "./flame.js";
import { Panel } from "./panel.js";

/** Zooming in further than this would show nothing more. */
const LEAST_SPAN_S = 0.05;

/** The panels, their shared zoom, and the dip that is open among them. */
export class Timeline {
  /**
   * @param {HTMLElement} box
   * @param {Charts} charts
   */
  constructor(box, charts) {
    this.charts = charts;
    /** @type {Span} */
    this.span = charts.timeline.span;
    /** @type {number | undefined} */
    this.cursor = undefined;
    /** @type {Panel[]} */
    this.panels = [];
    this.card = element("div", { id: "open-dip", hidden: true });
    this.zoomOut = element("button", { id: "zoom-out", hidden: true });
    this.zoomOut.onclick = () => this.zoom(charts.timeline.span);
    box.append(...charts.timeline.groups.map((group) => this.group(group)));
    this.panels[0]?.element.after(this.card);
    document.querySelector("nav")?.append(this.zoomOut);
    charts.dips.forEach((_, dip) => {
      const item = document.getElementById(`dip-${dip}`);
      item?.addEventListener("toggle", () => item.append(...this.stacks(dip)), { once: true });
      item?.firstElementChild?.append(this.zoomButton(dip));
    });
  }

  /** @param {PanelData} data */
  figures(data) {
    const sides = [...new Set(data.lines.map((line) => line.side))];
    const overlaid = data.shape === "lines" ? [sides] : sides.map((side) => [side]);
    return overlaid.map((shown, place) => {
      const panel = new Panel(this, data, shown, this.panels.length === 0);
      this.panels.push(panel);
      if (place === 0 && data.key) panel.element.id = `chart-${data.key}`;
      return panel.element;
    });
  }

  /** @param {Group} group */
  group({ title, panels, constant, missing }) {
    const headlines = panels.filter((panel) => panel.headline).flatMap((panel) => this.figures(panel));
    const others = panels.filter((panel) => !panel.headline);
    const notes = missing.map((sentence) =>
      element("p", { className: "missing" }, ...prose(`Not measured. ${sentence}`)),
    );
    /** @type {HTMLElement[]} */
    const folded = others.flatMap((panel) => this.figures(panel));
    if (constant.length > 0) {
      folded.push(element("p", { className: "faint" }, `The same throughout: ${constant.join("; ")}.`));
    }
    const rest = `${others.length} more`;
    const more = element("details", { className: "more" }, element("summary", {}, rest), ...folded);
    const state = panels.length > 0 ? "" : constant.length > 0 ? "nothing moved" : "not measured";
    const partly = state === "" && missing.length > 0 ? "partly measured" : state;
    const summary = element("summary", {}, title, element("span", { className: "faint" }, ` ${partly}`));
    const isOpen = headlines.length > 0;
    const content = isOpen && others.length > 0 ? [more] : folded;
    return element(
      "details",
      { className: "group", open: isOpen },
      summary,
      ...headlines,
      ...notes,
      ...content,
    );
  }

  /** To a tenth of a second, as in the text, unless the zoom calls for less or more. @param {number} at */
  clock(at) {
    const length = this.span[1] - this.span[0];
    return clock(at, this.charts.timeline.span[1], length < 5 ? 2 : length < 600 ? 1 : 0);
  }

  /** @param {number | undefined} at */
  point(at) {
    this.cursor = at;
    for (const panel of this.panels) panel.showCursor();
  }

  /** A span that reaches past an end of the run is moved within it. @param {Span} span */
  zoom([from, to]) {
    const [first, last] = this.charts.timeline.span;
    const length = Math.max(to - from, LEAST_SPAN_S);
    const start = Math.max(Math.min(from, last - length), first);
    this.zoomOut.hidden = length >= last - first;
    this.span = this.zoomOut.hidden ? [first, last] : [start, start + length];
    this.zoomOut.textContent = `${this.clock(this.span[0])} to ${this.clock(this.span[1])}: zoom out`;
    for (const panel of this.panels) panel.update();
  }

  /** @param {number} dip */
  zoomButton(dip) {
    const [start, end] = this.charts.dips[dip].span;
    const [first, last] = this.charts.timeline.span;
    const length = end - start;
    // However short the run, the dip comes closer.
    const margin = Math.min(10 * Math.min(length, 3) + length / 2, (last - first - length) / 6);
    const button = element("button", {}, "Zoom to it");
    button.onclick = () => {
      this.zoom([start - margin, end + margin]);
      this.panels[0]?.element.scrollIntoView();
    };
    return button;
  }

  /** @param {number} dip */
  stacks(dip) {
    const { flame } = this.charts.dips[dip];
    return flame ? [element("h3", {}, "Thread time during the dip"), new FlameGraph([flame]).element] : [];
  }

  /** @param {number} dip -1 for none. */
  openDip(dip) {
    const item = document.getElementById(`dip-${dip}`);
    if (!item) return;
    const close = element("button", {}, "Close");
    close.onclick = () => {
      this.card.hidden = true;
    };
    const [summary, causes] = item.children;
    const title = [...summary.childNodes].slice(0, -1).map((part) => part.cloneNode(true));
    const bar = element(
      "div",
      { className: "tools" },
      element("b", {}, ...title),
      this.zoomButton(dip),
      close,
    );
    this.card.replaceChildren(bar, causes.cloneNode(true), ...this.stacks(dip));
    this.card.hidden = false;
    bar.scrollIntoView({ block: "nearest" });
  }
}
