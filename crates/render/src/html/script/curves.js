import { AXIS, AXIS_FONT, colour, compact, element, follow } from "./common.js";

const CURVE_COLOURS = ["before", "after", "cpu", "allocator", "memory", "ink"];
const DASHES = [[], [8, 4], [2, 3]];

/**
 * A table's medians: one line for each column, across the rows.
 * @param {HTMLElement} box
 * @param {Curves} curves
 */
export function drawCurves(box, { label, unit, rows, columns, cells }) {
  const lines = columns.flatMap((column) => {
    const inColumn = new Map(cells.filter((cell) => cell.column === column).map((cell) => [cell.row, cell]));
    const medians = rows.map((row) => inColumn.get(row)?.median ?? null);
    const before = rows.map((row) => inColumn.get(row)?.before ?? null);
    if (before.every((value) => value === null)) return [{ name: column || unit, values: medians }];
    return [
      { name: `${column} before`, values: before },
      { name: `${column} after`, values: medians },
    ];
  });
  // A line between two names would suggest something in between them.
  const isScale = rows.every((row) => row !== "" && Number.isFinite(Number(row)));
  const places = rows.map((_, place) => place);
  const every = Math.ceil(rows.length / Math.min(16, box.clientWidth / 48));
  const shown = places.filter((place) => place % every === 0);
  const labelFont = AXIS_FONT;
  const series = lines.map(({ name }, place) => {
    const paint = () => colour(CURVE_COLOURS[place % CURVE_COLOURS.length]);
    const points = { show: true, size: 9, fill: paint };
    if (!isScale && lines.length === 1) {
      return {
        label: name,
        fill: paint,
        width: 0,
        points: { show: false },
        paths: uPlot.paths.bars?.({ size: [0.5, 120] }),
      };
    }
    return {
      label: name,
      stroke: paint,
      width: isScale ? 2 : 0,
      dash: DASHES[place % DASHES.length],
      points,
    };
  });
  const holder = element("div", {});
  box.append(holder);
  /** @type {import("uplot").Options} */
  const options = {
    width: box.clientWidth,
    height: 320,
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { time: false, range: [-0.3, rows.length - 0.7] },
      y: { range: (_, _min, max) => [0, max * 1.1 || 1] },
    },
    axes: [
      {
        ...AXIS,
        label,
        labelFont,
        size: 28,
        splits: () => shown,
        values: () => shown.map((place) => rows[place]),
      },
      { ...AXIS, label: unit, labelFont, values: (_, splits) => splits.map(compact) },
    ],
    series: [{ label, value: (_, place) => rows[place] ?? "" }, ...series],
  };
  follow(new uPlot(options, [places, ...lines.map((line) => line.values)], holder), holder);
}
