import { AXIS, clock, colour, compact, element, follow, stepAt } from "./common.js";
import { listenToKeys, listenToPointer } from "./gestures.js";
import { colourName, Legend } from "./legend.js";
import { paintEvents, paintHeat } from "./paint.js";

const TIME_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
  .concat([1, 2, 5, 10, 15, 30].map((minutes) => 60 * minutes))
  .concat([1, 2, 3, 6, 12, 24, 72, 240, 720].map((hours) => 3600 * hours));
/** Far less than the thousandth of a second to which the edges of steps are rounded. */
const INSTANT_S = 1e-5;

/**
 * What the panels share.
 * @typedef {object} Axis
 * @property {Charts} charts
 * @property {Span} span
 * @property {number | undefined} cursor
 * @property {(at: number) => string} clock
 * @property {(at: number | undefined) => void} point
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
    /** Where a pointer is, while it is on this chart. @type {number | undefined} */
    this.pointerTop = undefined;
    this.legend = new Legend(data, this.lines, names, highestOf(data.lines));
    this.box = element("div", { className: "plot" });
    this.box.style.height = `${this.height}px`;
    const means = `Away from dips, a step is the mean of up to ${data.windows_a_step} windows.`;
    const help = element(
      "span",
      { className: "help" },
      data.help,
      data.windows_a_step > 1 ? ` ${means}` : "",
    );
    const name = element("span", {}, element("b", {}, title), data.unit && ` (${data.unit}) `, " ", help);
    const caption = element("figcaption", {}, name, this.legend.time);
    this.element = element("figure", { className: data.shape }, caption, this.legend.element, this.box);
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
    this.showCursor();
  }

  showCursor() {
    if (!this.isVisible || !this.plot) return;
    const { cursor, charts, span } = this.axis;
    const share = ((cursor ?? -Infinity) - span[0]) / (span[1] - span[0]);
    this.plot.setCursor({
      left: share >= 0 && share <= 1 ? share * this.plot.over.clientWidth : -10,
      top: 0,
    });
    const valueAt = (/** @type {Line} */ line) =>
      line.values[stepAt(charts.timeline.axes[line.axis], cursor ?? -1)] ?? null;
    const row = this.pointerTop === undefined ? -1 : Math.floor(this.plot.posToVal(this.pointerTop, "y"));
    this.legend.show(cursor === undefined ? "" : this.axis.clock(cursor), valueAt, this.lines[row]);
  }

  /** @param {import("uplot")} plot @returns {import("./gestures.js").Actions} */
  actions(plot) {
    const { axis } = this;
    const edges = axis.charts.timeline.axes[this.lines[this.lines.length - 1].axis];
    return {
      point: (at, top) => {
        this.pointerTop = top;
        axis.point(at);
        this.pointerTop = undefined;
      },
      zoom: (span) => axis.zoom(span),
      zoomOut: () => axis.zoom(axis.charts.timeline.span),
      openDip: (dip) => axis.openDip(dip),
      dipAt: (at, reach) => {
        const left = plot.valToPos(at, "x");
        const distances = axis.charts.dips.map(({ side, span }) => {
          const [start, end] = span.map((edge) => plot.valToPos(edge, "x"));
          return this.sides.includes(side) ? Math.max(start - left, left - end, 0) : Infinity;
        });
        return distances.indexOf(distances.reduce((least, distance) => Math.min(least, distance), reach));
      },
      step: (at, steps) => {
        const step = Math.min(Math.max(stepAt(edges, at) + steps, 0), edges.length - 2);
        return (edges[step] + edges[step + 1]) / 2;
      },
    };
  }

  /** uPlot wants every line on one set of moments. @param {Line[]} lines */
  aligned(lines) {
    const { axes } = this.axis.charts.timeline;
    const used = [...new Set(this.lines.map((line) => line.axis))];
    // A line runs on to its next point, so a hole needs one just inside it.
    const holes = lines.flatMap(({ values, axis }) =>
      axes[axis].filter((_, step) => (values[step] ?? null) === null && (values[step - 1] ?? null) !== null),
    );
    const edges = [...used.flatMap((axis) => axes[axis]), ...holes.map((at) => at + INSTANT_S)];
    const moments = Float64Array.from(edges).sort();
    const columns = lines.map((line) => {
      const own = axes[line.axis];
      let step = -1;
      return Array.from(moments, (at) => {
        while (own[step + 1] <= at) step++;
        // A step's line needs a point at its end too, even if nothing follows.
        return line.values[step] ?? (own[step] === at ? line.values[step - 1] : null) ?? null;
      });
    });
    return /** @type {import("uplot").AlignedData} */ ([moments, ...columns]);
  }

  /** @param {Line} line @returns {import("uplot").Series} */
  series(line) {
    const paint = () => colour(colourName(line));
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
    const unbound = () => null;
    const events = (/** @type {import("uplot")} */ plot) =>
      paintEvents(plot, charts, this.sides, this.isFirst, this.data.shape !== "lines");
    /** @type {import("uplot").Options} */
    const options = {
      width: this.box.clientWidth,
      height: this.height,
      padding: [6, 22, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        // The page has its own gestures, which work by touch too.
        bind: {
          mousedown: unbound,
          mousemove: unbound,
          mouseenter: unbound,
          mouseleave: unbound,
          dblclick: unbound,
        },
      },
      scales: { x: { time: false, range: () => this.axis.span }, y: scale },
      axes: [
        {
          ...AXIS,
          size: 24,
          gap: 6,
          space: 80,
          incrs: TIME_STEPS,
          values: (_, splits) => splits.map((at) => clock(at, charts.timeline.span[1], 2)),
        },
        { ...AXIS, size: this.box.clientWidth < 500 ? 54 : 62, gap: 2, ...labels },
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
      },
    };
    const plot = new uPlot(options, this.aligned(drawn), this.box);
    const actions = this.actions(plot);
    listenToPointer(plot, actions);
    listenToKeys(plot, actions, () => this.axis.cursor);
    Object.assign(plot.over, { role: "img", ariaLabel: `Chart of ${this.data.title}` });
    follow(plot, this.box);
    return plot;
  }
}
