// The maps side by side, with their controls above and the selection's details below.

class MapsTab {
  #choice = { borders: true, smooth: true, zscore: true };
  #selection = null;

  constructor(app) {
    this.app = app;
    this.views = app.soms.map((som) => new MapView(som, (unit) => this.#pick(som, unit)));
    this.controls = bar();
    this.details = html("div", { class: "stack", id: "details" });
    const maps = html(
      "div",
      { class: "maps" },
      this.views.map((view) => view.element),
    );
    this.element = html("div", { class: "stack" }, this.controls, maps, this.details);
    this.choose({});
    this.select(null);
  }

  choose(change) {
    Object.assign(this.#choice, change);
    const hint = joined("Click a unit for details", this.app.soms.some((som) => som.wraps) && "drag to shift");
    refill(
      this.controls,
      mapControls(this.app, this.#choice, (next) => this.choose(next)),
      actions(muted(hint)),
    );
    this.#paint();
  }

  select(selection) {
    this.#selection = selection;
    fill(this.details, selection ? details(this.app, selection, this.#choice) : this.#overview());
    this.#paint();
  }

  #pick(som, unit) {
    const scope = this.#selection?.scope === "unit" ? "unit" : "metacluster";
    this.select(unit === undefined ? null : unitSelection(som, unit, scope));
  }

  #paint() {
    for (const view of this.views) {
      view.show({
        layer: chooseLayer(this.app, view.som, this.#choice),
        highlighted: highlight(this.app, view.som, this.#selection),
        borders: this.#choice.borders,
      });
    }
  }

  #overview() {
    const cards = this.app.soms.map((som) => {
      const table = this.app.table("metaclusters").where({ mod: som.mod });
      if (!table.length) return partCard(this.app, som.title)(som.features, "Features", FEATURE_COLUMNS);
      return tableCard(this.app, table.sortedBy("strength", -1), {
        title: joined("Metaclusters", som.mod),
        columns: ["metacluster", "n_features", "top_features", "strength", "stability", "noise"],
        file: `${som.mod} metaclusters`.trim(),
        pageSize: 12,
      });
    });
    return html("div", { class: "cards" }, cards);
  }
}
