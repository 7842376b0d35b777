// One map on the page: hovering, clicking, dragging the torus, and downloading.

const DRAG_THRESHOLD = 4;

class MapView {
  #look;
  #layout;
  #drag;

  constructor(som, onPick) {
    this.som = som;
    this.canvas = html("canvas", {
      role: "img",
      "aria-label": joined("Map", som.mod),
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => (this.#drag ? this.#pull(event) : this.#hover(event)),
      onpointerup: (event) => {
        if (this.#drag && !this.#drag.moved) onPick(this.#unitUnder(event));
        this.#drag = null;
      },
      onpointercancel: () => (this.#drag = null),
      onpointerleave: hideTooltip,
    });
    this.frame = html("div", { class: "map" }, this.canvas);
    const size = `${som.rows} × ${som.cols} ${som.wraps ? "torus" : "plane"}`;
    const about = muted(joined(size, som.metaclusterOf && counted(som.metaclusters.length, "metacluster")));
    const tools = actions(
      som.wraps && [muted("shift"), this.#shiftButtons()],
      saveButton("PNG", () => this.#save()),
    );
    const advice = som.advice.map((text) => html("p", { class: "advice" }, text));
    this.element = card(som.title, [about, tools], this.frame, advice);
    onWidth(this.frame, () => this.#draw());
  }

  /** `look` holds the `layer`, what is `highlighted`, and whether to draw `borders`. */
  show(look) {
    this.#look = look;
    this.#draw();
  }

  #draw() {
    if (!this.frame.clientWidth) return;
    this.#layout = layOutMap(this.som, this.frame.clientWidth, Math.max(280, innerHeight * 0.44));
    drawMap(this.canvas, this.som, this.#layout, { ...this.#look, scale: devicePixelRatio });
  }

  #save() {
    const canvas = html("canvas", {});
    drawMap(canvas, this.som, layOutMap(this.som, 720, 720), { ...this.#look, scale: IMAGE_SCALE });
    saveCanvas(canvas, joined(this.som.title, this.#look.layer.title));
  }

  #shiftButtons() {
    const { som } = this;
    const directions = [
      ["←", "left", -1, 0],
      ["→", "right", 1, 0],
      ["↑", "up", 0, 1],
      ["↓", "down", 0, -1],
    ];
    const step = (size) => Math.ceil(size / 10);
    return directions.map(([arrow, name, right, up]) =>
      smallButton(arrow, `Shift ${name}`, () => this.#shift(som.shift, right * step(som.cols), up * step(som.rows))),
    );
  }

  #shift(from, cols, rows) {
    this.som.shift = { cols: from.cols + cols, rows: from.rows + rows };
    this.#draw();
  }

  #press(event) {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#drag = { x: event.clientX, y: event.clientY, from: this.som.shift, moved: false };
  }

  #pull(event) {
    const [right, up] = [event.clientX - this.#drag.x, this.#drag.y - event.clientY];
    this.#drag.moved ||= this.som.wraps && Math.hypot(right, up) > DRAG_THRESHOLD;
    if (!this.#drag.moved) return;
    hideTooltip();
    const { step } = this.#layout;
    this.#shift(this.#drag.from, Math.round(right / step), Math.round(up / step / ROW_HEIGHT));
  }

  #unitUnder(event) {
    return this.#layout && unitAt(this.#layout, event.offsetX, event.offsetY);
  }

  #hover(event) {
    const unit = this.#unitUnder(event);
    if (unit === undefined) return hideTooltip();
    const { som } = this;
    const { layer, highlighted } = this.#look;
    const code = som.metaclusterOf?.[unit];
    const best = som.features.where({ unit }).head(3).records();
    const names = best.map(featureLabel).join(", ") + (som.density[unit] > 3 ? ", …" : "");
    showTooltip(event, [
      joined(`Unit ${unit}`, code !== undefined && `metacluster ${som.metaclusters[code]}`, som.noise[code] && "noise"),
      layer.values && `${layer.label}: ${formatNumber(layer.values[unit]) || "none"}`,
      highlighted.links && `${counted(highlighted.links[code], "link")} with ${highlighted.linkedWith}`,
      counted(som.density[unit], "feature") + (best.length ? `: ${names}` : ""),
    ]);
  }
}
