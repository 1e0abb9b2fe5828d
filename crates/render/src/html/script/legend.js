import { element, number, sideName, swatch } from "./common.js";

/** @param {Line} line */
export const colourName = (line) => line.colour ?? sideName(line.side);

/** A chart's key, and its values at the cursor. Their room is kept, so that pointing moves nothing. */
export class Legend {
  /**
   * @param {PanelData} data
   * @param {Line[]} lines
   * @param {string[]} sides
   * @param {number} highest Of a heat map.
   */
  constructor(data, lines, sides, highest) {
    this.time = element("span", { className: "time faint" });
    this.cell = element("span", { className: "cell" });
    const named = data.shape === "heat" ? [] : lines.filter((line) => !line.is_repeat);
    this.values = named.map((line) => ({ line, value: element("b", { className: "value" }) }));
    const entries = this.values.map(({ line, value }) => {
      const label = line.label || sides[line.side];
      const hasStacks = line.statement !== undefined;
      const name = hasStacks ? element("a", { href: `#statement-${line.statement}` }, label) : label;
      return element("span", {}, swatch(colourName(line)), element("span", {}, name), value);
    });
    if (data.shape === "heat") {
      const scale = element("i", { className: "heat-scale" });
      scale.style.setProperty("--colour", `var(--${colourName(lines[0])})`);
      entries.push(element("span", { title: "On a logarithmic scale" }, "0", scale, `${number(highest)}/s`));
      entries.push(this.cell);
    }
    const className = lines.some((line) => line.colour?.startsWith("statement")) ? "legend listed" : "legend";
    this.element = element("div", { className }, ...entries);
  }

  /**
   * @param {string} time Empty with no cursor.
   * @param {(line: Line) => number | null} valueAt
   * @param {Line | undefined} row The row of a heat map that is pointed at.
   */
  show(time, valueAt, row) {
    const text = (/** @type {Line} */ line) => {
      const value = valueAt(line);
      return value === null ? "n/a" : number(value);
    };
    this.time.textContent = time;
    for (const { line, value } of this.values) value.textContent = time && text(line);
    this.cell.textContent = time && row ? `from ${row.label}: ${text(row)}/s` : "";
  }
}
