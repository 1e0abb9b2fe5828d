import { drawCurves } from "./curves.js";
import { FlameGraph } from "./flame.js";
import { Timeline } from "./timeline.js";

/** @type {Charts & { curves: Curves }} */
const pageData = JSON.parse(document.getElementById("data")?.textContent ?? "{}");

/** @type {Record<string, (box: HTMLElement) => unknown>} */
const drawers = {
  timeline: (box) => new Timeline(box, pageData),
  flames: (box) => box.append(new FlameGraph(pageData.flames).element),
  curves: (box) => drawCurves(box, pageData.curves),
};
for (const [id, draw] of Object.entries(drawers)) {
  const box = document.getElementById(id);
  if (box) draw(box);
}
