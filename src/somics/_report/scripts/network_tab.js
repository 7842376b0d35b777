// A list of the factors, and the network around the chosen one.

/** Returns each factor's `label` and number of `targets`, by name; those with the most targets first. */
function listFactors(edges) {
  const factors = new Map();
  for (const row of edges.rows) {
    const name = edges.at("source", row);
    if (!factors.has(name)) factors.set(name, { label: edges.at("source_symbol", row) ?? name, targets: 0 });
    factors.get(name).targets += 1;
  }
  return new Map([...factors].sort(([, a], [, b]) => b.targets - a.targets));
}

class NetworkTab {
  #onlyFactors = false;

  constructor(app) {
    this.app = app;
    this.list = html("div", { class: "list" });
    this.body = html("div", { class: "stack" });
    if (!app.factors.size) {
      this.element = card("Network", null, html("p", {}, app.table("network").info.about));
      return;
    }
    this.element = html(
      "div",
      { class: "with-list" },
      card("Factors", actions(muted("targets")), this.list),
      this.body,
    );
    this.show(app.factors.keys().next().value);
  }

  show(root) {
    const { app } = this;
    const entries = [...app.factors].map(([name, { label, targets }]) =>
      button([html("span", {}, label), muted(formatNumber(targets))], () => this.show(name), {
        "aria-pressed": String(name === root),
      }),
    );
    refill(this.list, entries);
    const { label } = app.factors.get(root);
    const [targets, regulators] = ["source", "target"].map((end) => app.table("network").where({ [end]: root }));
    const part = partCard(app, label);
    const own = (name) => app.table(name).where({ source: root });
    const tables = [
      part(targets, "Targets", [...edgeColumns("target"), "correlation"]),
      part(regulators, "Regulators", [...edgeColumns("source"), "correlation"]),
      part(own("network_regions"), "Regions", ["region", "target", "target_symbol", "motif", "score"]),
      part(own("validation"), "Validation", ["evidence", "n", "n_supported", "share", "expected", "padj"]),
    ];
    const graph = this.#graphCard(root, label, regulators, targets);
    refill(this.body, html("div", { class: "cards split" }, graph, html("div", { class: "stack" }, tables)));
    hideTooltip();
  }

  #graphCard(root, label, regulators, targets) {
    const { app } = this;
    const drawn = this.#onlyFactors ? targets.where({ target: (name) => app.factors.has(name) }) : targets;
    const graph = networkGraph(app, root, regulators.records(), drawn.records());
    const toggle = (on) => {
      this.#onlyFactors = on;
      this.show(root);
    };
    const tools = actions(
      checkbox("Only TFs", "Draw only the targets that have targets themselves", this.#onlyFactors, toggle),
      smallButton("On the map", "Show on the map", featureAction(app, root)),
      saveButton("SVG", () => saveSvg(graph, `${label} network`)),
    );
    const hints = [
      drawn.length > GRAPH.maxTargets &&
        `${GRAPH.maxTargets} of ${counted(drawn.length, "target")} are drawn: TFs, then the best.`,
      regulators.length > GRAPH.maxRegulators && `The best ${GRAPH.maxRegulators} regulators are drawn.`,
      drawn.where({ target: root }).length && "A coloured ring means that it regulates itself.",
      "Click a TF to go to its network, or a gene to find it on the map.",
    ];
    return card(`Network of ${label}`, tools, graph, note(hints.filter(Boolean).join(" ")));
  }
}
