import { AXIS, clock, colour, compact, element, follow, number, sideName, stepAt, swatch } from "./common.js";
import { LEAST_DIP_PIXELS, paintEvents, paintHeat } from "./paint.js";

const TIME_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => 60 * minutes))
  .concat([1, 2, 3, 6, 12, 24, 72, 240, 720].map((hours) => 3600 * hours));

/**
 * What the panels share.
 * @typedef {object} Axis
 * @property {Charts} charts
 * @property {Span} span
 * @property {(span: Span) => void} zoom
 * @property {(dip: number) => void} openDip
 */

/** @param {Line[]} lines */
function runningTotals(lines) {
  /** @type {number[]} */
  const sums = [];
  return lines.map((line) => {
    const values = line.values.map((value, step) => {
      if (value === null) return null;
      sums[step] = (sums[step] ?? 0) + value;
      return sums[step];
    });
    return { ...line, values };
  });
}

/** @param {Line[]} lines */
function highestOf(lines) {
  let highest = 0;
  for (const line of lines) for (const value of line.values) highest = Math.max(highest, value ?? 0);
  return highest;
}

/** One chart on the time axis. It is drawn only while it is on the screen. */
export class Panel {
  /**
   * @param {Axis} axis
   * @param {PanelData} data
   * @param {number[]} sides Those of the data's sides that it shows.
   * @param {boolean} isFirst
   */
  constructor(axis, data, sides, isFirst) {
    this.axis = axis;
    this.data = data;
    this.sides = sides;
    this.isFirst = isFirst;
    this.lines = data.lines.filter((line) => sides.includes(line.side));
    this.height = isFirst ? 190 : data.shape === "lines" ? 100 : 150;
    this.isVisible = false;
    /** @type {import("uplot") | undefined} */
    this.plot = undefined;
    const names = axis.charts.sides;
    const title = sides.length < names.length ? `${data.title}, ${names[sides[0]]}` : data.title;
    this.legend = element("span", { className: "legend" });
    this.box = element("div", { className: "plot" });
    this.box.style.height = `${this.height}px`;
    const help = element("span", { className: "help", title: data.help }, data.help);
    const unit = element("span", { className: "unit" }, data.unit && `(${data.unit})`);
    const caption = element("figcaption", {}, element("b", {}, title), unit, help, this.legend);
    this.element = element("figure", { className: data.shape }, caption, this.box);
    this.showValues(undefined);
    const watch = new IntersectionObserver((entries) => {
      this.isVisible = entries[entries.length - 1].isIntersecting;
      this.update();
    });
    watch.observe(this.box);
  }

  update() {
    if (!this.isVisible) return;
    const [min, max] = this.axis.span;
    this.plot ??= this.create();
    const { x } = this.plot.scales;
    if (x.min !== min || x.max !== max) this.plot.setScale("x", { min, max });
    this.element.dataset.span = `${min} ${max}`;
  }

  /** @param {Line} line */
  colourName(line) {
    return this.data.shape === "stack" ? line.label : sideName(line.side);
  }

  /** The legend, with each line's value at a moment. @param {number | undefined} at */
  showValues(at) {
    const { timeline, sides } = this.axis.charts;
    const valueAt = (/** @type {Line} */ line) =>
      line.values[stepAt(timeline.axes[line.axis], at ?? -1)] ?? null;
    const entries = this.lines.flatMap((line) => {
      const value = valueAt(line);
      if (this.data.shape === "heat" || line.is_repeat) return [];
      const text = at === undefined ? "" : value === null ? "n/a" : number(value);
      const label = line.label || sides[line.side];
      return label || text ? [element("span", {}, swatch(this.colourName(line)), `${label} ${text}`)] : [];
    });
    const row = this.lines[Math.floor(this.plot?.posToVal(this.plot.cursor.top ?? -1, "y") ?? -1)];
    if (this.data.shape === "heat" && at !== undefined && row && this.box.matches(":hover")) {
      entries.push(element("span", {}, `from ${row.label}: ${number(valueAt(row) ?? 0)}/s`));
    }
    const time =
      at === undefined || !this.isFirst ? [] : [element("span", { className: "faint" }, clock(at))];
    this.legend.replaceChildren(...time, ...entries);
  }

  /** The dip under the cursor, or -1. @param {import("uplot")} plot */
  dipAtCursor(plot) {
    const left = plot.cursor.left ?? -1;
    const distances = this.axis.charts.dips.map(({ side, span }) => {
      const [start, end] = span.map((at) => plot.valToPos(at, "x"));
      return this.sides.includes(side) && left >= 0 ? Math.max(start - left, left - end, 0) : Infinity;
    });
    const nearest = distances.reduce((least, distance) => Math.min(least, distance), LEAST_DIP_PIXELS);
    return distances.indexOf(nearest);
  }

  /** uPlot wants every line on one set of moments. @param {Line[]} lines */
  aligned(lines) {
    const { axes } = this.axis.charts.timeline;
    const used = [...new Set(this.lines.map((line) => line.axis))];
    const moments = Float64Array.from(used.flatMap((axis) => axes[axis])).sort();
    const columns = lines.map((line) => {
      const edges = axes[line.axis];
      let step = -1;
      return Array.from(moments, (at) => {
        while (edges[step + 1] <= at) step++;
        // A step's line needs a point at its end too, even if nothing follows.
        return line.values[step] ?? (edges[step] === at ? line.values[step - 1] : null) ?? null;
      });
    });
    return /** @type {import("uplot").AlignedData} */ ([moments, ...columns]);
  }

  /** @param {Line} line @returns {import("uplot").Series} */
  series(line) {
    const paint = () => colour(this.colourName(line));
    const shared = { paths: uPlot.paths.stepped?.({ align: 1 }), points: { show: false } };
    if (this.data.shape === "stack") return { ...shared, fill: paint, width: 0 };
    const isDense = line.values.length > 600;
    return {
      ...shared,
      stroke: paint,
      width: line.is_repeat || isDense ? 1 : 1.75,
      alpha: line.is_repeat ? 0.4 : 1,
    };
  }

  /** @returns {{ drawn: Line[], scale: import("uplot").Scale, labels: import("uplot").Axis, highest: number }} */
  layout() {
    const { shape, lines } = this.data;
    if (shape === "heat") {
      const every = Math.ceil(this.lines.length / 5);
      const splits = () => this.lines.map((_, row) => row).filter((row) => row % every === 0);
      const labels = { splits, values: () => splits().map((row) => this.lines[row].label) };
      return { drawn: [], scale: { range: [0, this.lines.length] }, labels, highest: highestOf(lines) };
    }
    /** @type {import("uplot").Axis} */
    const labels = { space: 24, values: (_, splits) => splits.map(compact) };
    if (shape === "lines") {
      /** @type {import("uplot").Scale} */
      const scale = { range: (_, min, max) => [Math.min(min ?? 0, 0), max > 0 ? max * 1.1 : 1] };
      return { drawn: this.lines, scale, labels, highest: 0 };
    }
    // Both sides get the same scale, so that they can be compared by eye.
    const totals = [0, 1].flatMap((side) => runningTotals(lines.filter((line) => line.side === side)));
    const highest = highestOf(totals);
    return {
      drawn: runningTotals(this.lines).reverse(),
      scale: { range: [0, highest * 1.05] },
      labels,
      highest,
    };
  }

  create() {
    const { charts } = this.axis;
    const { drawn, scale, labels, highest } = this.layout();
    const events = (/** @type {import("uplot")} */ plot) =>
      paintEvents(plot, charts, this.sides, this.isFirst, this.data.shape !== "lines");
    /** @type {import("uplot").Options} */
    const options = {
      width: this.box.clientWidth,
      height: this.height,
      padding: [6, 24, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: 4 },
        bind: { dblclick: () => () => null },
        sync: { key: "time", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } },
      },
      scales: { x: { time: false, range: () => this.axis.span }, y: scale },
      axes: [
        {
          ...AXIS,
          size: 24,
          gap: 6,
          space: 80,
          incrs: TIME_STEPS,
          values: (_, splits) => splits.map((at) => clock(at, splits.at(-1))),
        },
        { ...AXIS, size: 62, ...labels },
      ],
      series: [{}, ...drawn.map((line) => this.series(line))],
      hooks: {
        draw: [
          (plot) => {
            const edges = charts.timeline.axes[this.lines[0].axis];
            if (this.data.shape === "heat") paintHeat(plot, this.lines, edges, highest);
            events(plot);
          },
        ],
        setCursor: [
          (plot) => {
            const left = plot.cursor.left ?? -1;
            this.showValues(left < 0 ? undefined : plot.posToVal(left, "x"));
            plot.over.style.cursor = this.dipAtCursor(plot) < 0 ? "" : "pointer";
          },
        ],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            if (width === 0) return;
            plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
            this.axis.zoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
          },
        ],
      },
    };
    const plot = new uPlot(options, this.aligned(drawn), this.box);
    plot.over.ondblclick = () => this.axis.zoom(charts.timeline.span);
    plot.over.onclick = () => this.axis.openDip(this.dipAtCursor(plot));
    follow(plot, this.box);
    return plot;
  }
}
