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
pageData.statements?.forEach((flame, place) => {
  const item = document.getElementById(`statement-${place}`);
  if (flame)
    item?.addEventListener("toggle", () => item.append(new FlameGraph([flame]).element), { once: true });
});

/** Unfolds what a link leads to. @param {string} hash */
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    fold.open = true;
  }
  return target;
}

/** @param {HTMLAnchorElement} link @param {Event} event */
function followLink(link, event) {
  const target = reveal(link.getAttribute("href") ?? "");
  const { graph, search } = link.dataset;
  if (graph === undefined) return;
  // The evidence of a dip is in the dip's own stacks.
  const ofDip = FlameGraph.within(link.closest("#open-dip, .dips details"));
  (ofDip ?? FlameGraph.within(target))?.find(graph, search ?? "");
  if (!ofDip) return;
  event.preventDefault();
  ofDip.element.scrollIntoView();
}

/** Shows the evidence of one cause. @param {Element} chosen */
function chooseCause(chosen) {
  const waterfall = chosen.closest(".waterfall");
  waterfall?.querySelectorAll("button.step").forEach((step, place) => {
    step.ariaExpanded = `${step === chosen}`;
    waterfall.querySelectorAll(".evidence")[place].toggleAttribute("hidden", step !== chosen);
  });
  // On a phone the evidence is below all the bars.
  waterfall?.querySelector(".evidence:not([hidden]) h3")?.scrollIntoView({ block: "nearest" });
}

// Dips copy their waterfalls, so the page listens for all.
document.addEventListener("click", (event) => {
  const chosen = event.target instanceof Element ? event.target.closest("button.step, a") : null;
  if (chosen instanceof HTMLAnchorElement) followLink(chosen, event);
  else if (chosen) chooseCause(chosen);
});
reveal(location.hash)?.scrollIntoView();
