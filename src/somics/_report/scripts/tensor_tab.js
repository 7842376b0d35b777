// The cells in the tensor's factors, the factors' tests, and the selected features.

class TensorTab {
  #places;

  constructor(app) {
    const { axes, groupings } = app.tensor;
    this.app = app;
    this.choice = { x: axes[0], y: axes[1] ?? axes[0], grouping: groupings[0] };
    this.canvas = html("canvas", {
      role: "img",
      "aria-label": "Cells in two factors",
      onpointermove: (event) => this.#hover(event),
      onpointerleave: hideTooltip,
    });
    this.frame = html("div", {}, this.canvas);
    onWidth(this.frame, () => this.#draw());

    const control = (label, field, options) =>
      menu(
        label,
        options.map((option) => [option, option.name]),
        this.choice[field],
        (chosen) => {
          this.choice[field] = chosen;
          this.#draw();
        },
      );
    const controls = bar(
      control("x", "x", axes),
      control("y", "y", axes),
      groupings.length && control("Colour", "grouping", groupings),
    );
    const download = actions(saveButton("PNG", () => this.#save()));
    const cells = card("Cells", download, controls, this.frame, note(app.tensor.note));
    this.tables = html("div", { class: "stack" });
    this.element = html("div", { class: "cards split" }, cells, this.tables);
    this.show();
  }

  /** With a `feature`, the table of selected features is filtered for it. */
  show(feature) {
    const { app } = this;
    const [factors, selected] = [app.table("tensor_factors"), app.table("tensor_features")];
    const features = selected.exists
      ? tableCard(app, selected, {
          columns: ["feature", "symbol", "mod", "trait", "score", "padj"],
          about: selectionSummary(selected),
          empty: "No feature was selected.",
          filter: true,
          filterText: feature,
          pageSize: 12,
        })
      : card("Selected features", null, note("Run som.tl.tensor_select to choose the features that follow a trait."));
    const columns = [...factors.columns.keys()].filter((name) => !["statistic", "pval"].includes(name));
    fill(this.tables, features, tableCard(app, factors, { title: "Factors", columns }));
  }

  #draw() {
    const size = {
      width: this.frame.clientWidth,
      height: Math.max(320, Math.min(this.frame.clientWidth * 0.85, innerHeight - 190)),
    };
    this.#places = drawScatter(this.canvas, { ...this.choice, ...size, scale: devicePixelRatio });
  }

  #save() {
    const canvas = html("canvas", {});
    drawScatter(canvas, { ...this.choice, width: 720, height: 560, scale: IMAGE_SCALE });
    saveCanvas(canvas, "tensor cells");
  }

  #hover(event) {
    const { x, y, grouping } = this.choice;
    const { xs = [], ys } = this.#places ?? {};
    const cell = xs.findLastIndex((left, i) => Math.hypot(left - event.offsetX, ys[i] - event.offsetY) < 5);
    if (cell < 0) return hideTooltip();
    const group = grouping && `${grouping.name}: ${grouping.groups[grouping.codes[cell]] ?? "missing"}`;
    showTooltip(event, [group, ...[x, y].map((axis) => `${axis.name}: ${formatNumber(axis.values[cell])}`)]);
  }
}

function selectionSummary(selected) {
  const ofTrait = (trait) => {
    const rows = selected.where({ trait });
    const counts = distinct(rows.values("mod")).map((mod) =>
      counted(rows.where({ mod }).length, `${mod} feature`.trim()),
    );
    return `${trait}: ${counts.join(", ")}`;
  };
  return selected.info.note ? "" : joined(...distinct(selected.values("trait")).map(ofTrait));
}
