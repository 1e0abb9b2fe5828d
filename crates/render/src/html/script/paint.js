// What is drawn on a panel's canvas besides its lines.
import { colour, sideName, stepAt } from "./common.js";

/** A dip is at least this wide, so that one second shows in a day. */
const LEAST_DIP_PIXELS = 4;
/** More would hide the lines. */
const MOST_TINTED_DIPS = 40;

/**
 * @param {import("uplot")} plot
 * @param {(context: CanvasRenderingContext2D, x: (at: number) => number) => void} paint
 */
function inPlotArea(plot, paint) {
  const { ctx: context, bbox } = plot;
  context.save();
  context.beginPath();
  context.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  context.clip();
  paint(context, (at) => plot.valToPos(at, "x", true));
  context.restore();
}

/**
 * Warm-ups, dips and marks. They get their names only if `isLabelled`.
 * @param {import("uplot")} plot
 * @param {Charts} charts
 * @param {number[]} sides
 * @param {boolean} isLabelled
 * @param {boolean} isFilled Colour means something there, so a dip gets a cap and no tint.
 */
export function paintEvents(plot, charts, sides, isLabelled, isFilled) {
  const { top, height, left, width } = plot.bbox;
  const pixel = devicePixelRatio;
  inPlotArea(plot, (context, x) => {
    context.font = `${11 * pixel}px system-ui, sans-serif`;
    context.textAlign = "left";
    context.textBaseline = "bottom";
    const [faint, ink] = [colour("faint"), colour("ink")];
    const warmUps = charts.timeline.warm_ups.filter(([side]) => sides.includes(side));
    for (const [, [start, end]] of warmUps) {
      context.fillStyle = faint;
      context.globalAlpha = 0.1;
      context.fillRect(x(start), top, x(end) - x(start), height);
      context.globalAlpha = 1;
      const fits = x(end) - x(start) > 55 * pixel;
      if (isLabelled && fits) context.fillText("warm-up", x(start) + 4 * pixel, top + height - 2 * pixel);
    }
    const fills = [0, 1].map((side) => colour(charts.sides.length > 1 ? sideName(side) : "bad"));
    const isInView = (/** @type {Span} */ span) => x(span[1]) >= left && x(span[0]) <= left + width;
    const dips = charts.dips.filter((dip) => sides.includes(dip.side) && isInView(dip.span));
    for (const { side, span } of dips) {
      const length = Math.max(x(span[1]) - x(span[0]), LEAST_DIP_PIXELS * pixel);
      const start = (x(span[0]) + x(span[1]) - length) / 2;
      context.fillStyle = fills[side];
      context.globalAlpha = 0.13;
      if (!isFilled && dips.length <= MOST_TINTED_DIPS) context.fillRect(start, top, length, height);
      context.globalAlpha = 1;
      if (isLabelled || isFilled)
        context.fillRect(start, top + sides.indexOf(side) * 4 * pixel, length, 4 * pixel);
    }
    let freeFrom = left;
    const marks = charts.timeline.marks.filter((mark) => sides.includes(mark.side));
    for (const mark of marks.sort((a, b) => a.at_s - b.at_s)) {
      const at = x(mark.at_s);
      context.fillStyle = charts.sides.length > 1 ? fills[mark.side] : ink;
      for (let y = 0; y < height; y += 6 * pixel) context.fillRect(at, top + y, pixel, 3 * pixel);
      if (isLabelled && at >= freeFrom && at < left + width) {
        const text = mark.text.slice(0, 40);
        context.fillText(text, at + 4 * pixel, top + 18 * pixel);
        freeFrom = at + context.measureText(text).width + 8 * pixel;
      }
    }
  });
}

/**
 * One cell for each step of each row, on a logarithmic scale up to `highest`.
 * @param {import("uplot")} plot
 * @param {Line[]} rows
 * @param {number[]} edges
 * @param {number} highest
 */
export function paintHeat(plot, rows, edges, highest) {
  const first = Math.max(stepAt(edges, plot.scales.x.min ?? 0), 0);
  const last = stepAt(edges, plot.scales.x.max ?? 0);
  inPlotArea(plot, (context, x) => {
    context.fillStyle = colour(sideName(rows[0].side));
    rows.forEach((row, place) => {
      const [bottom, top] = [place, place + 1].map((edge) => Math.round(plot.valToPos(edge, "y", true)));
      for (let step = first; step <= last; step++) {
        const rate = row.values[step];
        if (!rate) continue;
        const [start, end] = [edges[step], edges[step + 1]].map((at) => Math.round(x(at)));
        context.globalAlpha = 0.1 + 0.9 * (Math.log1p(rate) / Math.log1p(highest)) ** 1.5;
        context.fillRect(start, top, Math.max(end - start, 1), bottom - top);
      }
    });
  });
}
