// A map on a page: pointing at its units, choosing one by mouse or keyboard, and shifting the torus.

import { address } from "../data/addresses.js";
import { counted, formatNumber, joined, sentences } from "../data/format.js";
import { ROW_HEIGHT } from "../data/som.js";
import { INK } from "../pictures/drawing.js";
import { drawMap } from "../pictures/map.js";
import { MapLayout } from "../pictures/map_layout.js";
import { button, svg } from "../ui/dom.js";
import { Figure } from "../ui/figure.js";
import { hideTooltip, showTooltip } from "../ui/tooltip.js";

const DRAG_THRESHOLD = 4;
const N_NAMED_FEATURES = 3;
const ARROWS = new Map([
  ["ArrowLeft", { symbol: "←", name: "left", cols: -1, rows: 0 }],
  ["ArrowRight", { symbol: "→", name: "right", cols: 1, rows: 0 }],
  ["ArrowUp", { symbol: "↑", name: "up", cols: 0, rows: 1 }],
  ["ArrowDown", { symbol: "↓", name: "down", cols: 0, rows: -1 }],
]);

export class MapFigure {
  #drag;
  #cursor;
  #cursorShape = svg("path", { fill: "none", stroke: INK, "stroke-width": 2 });

  /**
   * `highlights()` gives the `outlines` and `rings` of map.js. By default, choosing a unit opens its page; `onChoose(unit)`
   * replaces that. With `canShift`, the torus has buttons and can be dragged.
   */
  constructor(view, som, layer, { highlights = () => ({}), onChoose, showsBorders, canShift, howToRead } = {}) {
    this.view = view;
    this.som = som;
    this.layer = layer;
    this.onChoose = onChoose ?? ((unit) => view.go(address("unit", [unit, som.mod])));
    this.canShift = canShift && som.wraps;
    const [cols, rows] = view.get(this.#shiftKey).split(",").map(Number);
    this.shift = { cols: Math.round(cols) || 0, rows: Math.round(rows) || 0 };
    this.#cursor = Math.floor(som.rows / 2) * som.cols + Math.floor(som.cols / 2);

    const noun = view.report.modality(som.mod).kind;
    this.figure = new Figure({
      title: `${som.title}: ${layer.title}`,
      howToRead: sentences(
        `Each hexagon (unit) holds ${noun}s that vary alike over the cells${som.wraps ? "; opposite edges join" : ""}.`,
        layer.howToRead,
        howToRead,
      ),
      leftOut: layer.leftOut,
      tools: this.canShift && this.#shiftButtons(),
      draw: (width) => drawMap(new MapLayout(som, this.shift, width), { layer, showsBorders, ...highlights() }, width),
    });
    this.element = this.figure.element;
    this.#listen(this.figure.picture);
  }

  redraw() {
    this.figure.redraw();
  }

  get #shiftKey() {
    return `shift.${this.som.mod}`;
  }

  get #layout() {
    return new MapLayout(this.som, this.shift, this.figure.width);
  }

  #listen(picture) {
    picture.classList.add("map");
    picture.setAttribute("tabindex", "0");
    picture.setAttribute("role", "application");
    picture.setAttribute("aria-describedby", "tooltip");
    picture.setAttribute("aria-description", "The arrow keys move between units, and Enter chooses one.");
    picture.addEventListener("pointerdown", (event) => this.#press(event));
    picture.addEventListener("pointermove", (event) => (this.#drag ? this.#pull(event) : this.#hover(event)));
    picture.addEventListener("pointerup", (event) => this.#release(event));
    picture.addEventListener("pointercancel", () => this.#endDrag());
    picture.addEventListener("pointerleave", hideTooltip);
    picture.addEventListener("keydown", (event) => this.#onKey(event));
    picture.addEventListener("blur", () => {
      this.#cursorShape.remove();
      hideTooltip();
    });
  }

  #shiftButtons() {
    const tenth = (size) => Math.ceil(size / 10);
    return [...ARROWS.values()].map(({ symbol, name, cols, rows }) => {
      const onclick = () => {
        this.#shiftFrom(this.shift, cols * tenth(this.som.cols), rows * tenth(this.som.rows));
        this.#saveShift();
      };
      return button(symbol, onclick, { title: `Shift ${name}`, "aria-label": `Shift ${name}` });
    });
  }

  #shiftFrom(start, cols, rows) {
    this.shift = { cols: start.cols + cols, rows: start.rows + rows };
    this.redraw();
  }

  #saveShift() {
    this.view.set(this.#shiftKey, `${this.shift.cols},${this.shift.rows}`);
  }

  #pointOf(event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(this.figure.picture.getScreenCTM().inverse());
  }

  #press(event) {
    if (event.button !== 0) return;
    this.figure.picture.setPointerCapture(event.pointerId);
    this.#drag = { point: this.#pointOf(event), shift: this.shift, hasMoved: false };
  }

  #pull(event) {
    const point = this.#pointOf(event);
    const right = point.x - this.#drag.point.x;
    const up = this.#drag.point.y - point.y;
    this.#drag.hasMoved ||= this.canShift && Math.hypot(right, up) > DRAG_THRESHOLD;
    if (!this.#drag.hasMoved) return;
    hideTooltip();
    const { step } = this.#layout;
    this.#shiftFrom(this.#drag.shift, Math.round(right / step), Math.round(up / step / ROW_HEIGHT));
  }

  #release(event) {
    const isClick = this.#drag && !this.#drag.hasMoved;
    this.#endDrag();
    const unit = this.#layout.unitAt(this.#pointOf(event));
    if (isClick && unit >= 0) this.onChoose(unit);
  }

  #endDrag() {
    if (this.#drag?.hasMoved) this.#saveShift();
    this.#drag = undefined;
  }

  #hover(event) {
    const unit = this.#layout.unitAt(this.#pointOf(event));
    if (unit < 0) hideTooltip();
    else showTooltip(event.clientX, event.clientY, this.#describe(unit));
  }

  #onKey(event) {
    if (event.key === "Enter") this.onChoose(this.#cursor);
    const arrow = ARROWS.get(event.key);
    if (!arrow || event.altKey) return;
    event.preventDefault();
    this.#cursor = this.som.step(this.#cursor, arrow.cols, arrow.rows);
    this.#cursorShape.setAttribute("d", this.#layout.hexagon(this.#cursor));
    this.figure.picture.append(this.#cursorShape);
    const { right, bottom } = this.#cursorShape.getBoundingClientRect();
    showTooltip(right, bottom, this.#describe(this.#cursor));
  }

  #describe(unit) {
    const { report } = this.view;
    const { som, layer } = this;
    const program = report.program(som.programOf(unit));
    const heading = [joined(`Unit ${unit}`, program?.metacluster), program?.label];
    if (som.density[unit] === 0) return [...heading, "empty: no feature lies here"];
    const best = report.table("features").where({ unit, mod: som.mod }).slice(0, N_NAMED_FEATURES).values("feature");
    const names = best.map((name) => report.label(name)).join(", ");
    return [
      ...heading,
      layer.values && `${layer.quantity}: ${formatNumber(layer.values[unit]) || layer.greyMeans}`,
      `${counted(som.density[unit], report.modality(som.mod).kind)}: ${names}${som.density[unit] > best.length ? ", …" : ""}`,
    ];
  }
}
