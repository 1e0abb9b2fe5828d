// The mouse, touch and the keyboard on one chart.

/** A press that moves less than this is a click. */
const LEAST_DRAG_PIXELS = 6;
const DOUBLE_CLICK_MS = 350;
/** How far from a dip a click may land, and a finger. */
const REACH_PIXELS = { mouse: 4, touch: 16 };

/**
 * What a chart does for its reader. Times are on the axis, and `top` is in pixels.
 * @typedef {object} Actions
 * @property {(at: number | undefined, top?: number) => void} point
 * @property {(span: Span) => void} zoom
 * @property {() => void} zoomOut
 * @property {(at: number, reach: number) => number} dipAt -1 for none.
 * @property {(dip: number) => void} openDip
 * @property {(at: number, steps: number) => number} step The middle of a step, some steps on from a moment.
 */

/**
 * @param {import("uplot")} plot
 * @param {Actions} actions
 */
export function listenToPointer(plot, actions) {
  const { over } = plot;
  /** @type {number | undefined} */
  let pressedAt;
  let lastClick = { time: -Infinity, left: 0, opening: 0 };
  const leftOf = (/** @type {PointerEvent} */ event) =>
    Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), over.clientWidth - 0.01);
  const timeAt = (/** @type {number} */ left) => plot.posToVal(left, "x");
  const select = (/** @type {number} */ from, /** @type {number} */ to) =>
    plot.setSelect(
      { left: Math.min(from, to), width: Math.abs(to - from), top: 0, height: over.clientHeight },
      false,
    );
  const release = () => {
    pressedAt = undefined;
    select(0, 0);
  };
  const point = (/** @type {PointerEvent} */ event) =>
    actions.point(timeAt(leftOf(event)), event.clientY - over.getBoundingClientRect().top);

  /** Opening a dip moves the page, so it waits to see whether a second click follows. */
  const click = (/** @type {PointerEvent} */ event) => {
    const [time, left] = [event.timeStamp, leftOf(event)];
    clearTimeout(lastClick.opening);
    if (time - lastClick.time < DOUBLE_CLICK_MS && Math.abs(left - lastClick.left) < 2 * REACH_PIXELS.touch) {
      lastClick.time = -Infinity;
      return actions.zoomOut();
    }
    const dip = actions.dipAt(timeAt(left), REACH_PIXELS[event.pointerType === "mouse" ? "mouse" : "touch"]);
    lastClick = { time, left, opening: setTimeout(() => actions.openDip(dip), DOUBLE_CLICK_MS) };
  };

  over.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary) return release();
    pressedAt = leftOf(event);
    // The drag goes on outside the chart, until the button is let go.
    over.setPointerCapture(event.pointerId);
    point(event);
  };
  over.onpointermove = (event) => {
    point(event);
    if (pressedAt !== undefined) select(pressedAt, leftOf(event));
    over.style.cursor = actions.dipAt(timeAt(leftOf(event)), REACH_PIXELS.mouse) < 0 ? "" : "pointer";
  };
  over.onpointerup = (event) => {
    if (pressedAt === undefined) return;
    const [from, to] = [Math.min(pressedAt, leftOf(event)), Math.max(pressedAt, leftOf(event))];
    release();
    if (to - from < LEAST_DRAG_PIXELS) click(event);
    else actions.zoom([timeAt(from), timeAt(to)]);
  };
  over.onpointercancel = release;
  over.onpointerleave = (event) => {
    // A finger hides what it touches, so its values stay when it lifts.
    if (event.pointerType === "mouse") actions.point(undefined);
  };
}

/**
 * @param {import("uplot")} plot
 * @param {Actions} actions
 * @param {() => number | undefined} cursor
 */
export function listenToKeys(plot, actions, cursor) {
  plot.over.tabIndex = 0;
  plot.over.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [start, end] = [plot.scales.x.min ?? 0, plot.scales.x.max ?? 0];
    const at = cursor() ?? (start + end) / 2;
    const zoomAround = (/** @type {number} */ middle, /** @type {number} */ factor) =>
      actions.zoom([middle - (factor * (end - start)) / 2, middle + (factor * (end - start)) / 2]);
    const move = (/** @type {number} */ to) => {
      if (to < start || to > end) zoomAround(to, 1);
      actions.point(to);
    };
    const stride = event.shiftKey ? 10 : 1;
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => move(actions.step(at, -stride)),
      ArrowRight: () => move(actions.step(at, stride)),
      Home: () => move(actions.step(start, 0)),
      End: () => move(actions.step(end, 0)),
      "+": () => zoomAround(at, 0.5),
      "=": () => zoomAround(at, 0.5),
      "-": () => zoomAround(at, 2),
      Escape: actions.zoomOut,
      Enter: () => actions.openDip(actions.dipAt(at, REACH_PIXELS.mouse)),
    };
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  };
}
