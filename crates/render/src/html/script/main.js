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

// A click on a cause shows its evidence. Dips copy their waterfalls, so the page listens for all.
document.addEventListener("click", ({ target }) => {
  const chosen = target instanceof Element ? target.closest("button.step") : null;
  const waterfall = chosen?.closest(".waterfall");
  waterfall?.querySelectorAll("button.step").forEach((step, place) => {
    step.ariaExpanded = `${step === chosen}`;
    waterfall.querySelectorAll(".evidence")[place].toggleAttribute("hidden", step !== chosen);
  });
});
