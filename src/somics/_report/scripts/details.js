// What is known about the selection. Each scope gives a `title`, a line of `facts`, and `cards`.

const FEATURE_COLUMNS = ["feature", "symbol", "strength", "unit", "linked_genes"];
const LINK_COLUMNS = ["source", "target", "target_symbol", "distance", "correlation"];
const LINKED_COLUMNS = ["linked_metacluster", "n_links", "n_sources", "n_targets", "dynamic", "noise"];
const ENRICHMENTS = [
  { step: "enrich_gene_sets", table: "gene_set_enrichment", title: "Gene sets", term: "term" },
  { step: "enrich_motifs", table: "motif_enrichment", title: "Motifs", term: "motif" },
  { step: "enrich_regions", table: "region_enrichment", title: "Region sets", term: "term" },
];

const DETAILS = {
  feature(app, { som, feature, unit }, choice) {
    const name = feature.feature;
    const part = partCard(app, name);
    const edges = app.table("network");
    const regulated = app.table("network_regions").where({ region: name, mod: som.mod });
    const selected = app.table("tensor_features").where({ feature: name, mod: som.mod });
    return {
      title: feature.symbol ? `${feature.symbol} (${name})` : name,
      facts: [
        som.mod,
        feature.chrom && !name.includes(feature.start) && `${feature.chrom}:${feature.start}-${feature.end}`,
        unit === undefined
          ? "not on the map: constant, or left out of training"
          : `strength ${formatNumber(feature.strength)}`,
      ],
      cards: [
        unit !== undefined && profileCard(som, [unit], `its unit ${unit}`, choice),
        part(
          pairsWith(app.table("links"), som, name),
          "Links",
          [...LINK_COLUMNS, "linked_metacluster"],
          "It has no link.",
        ),
        part(edges.where({ target: name }), "Regulators", edgeColumns("source")),
        part(edges.where({ source: name }), "Targets", edgeColumns("target")),
        part(regulated, "Network edges", [
          "source",
          "source_symbol",
          "target",
          "target_symbol",
          "motif",
          "sign",
          "score",
        ]),
        part(selected, "Selected by the tensor", ["trait", "score", "padj"]),
        part(som.features.where({ unit }), "Features of its unit", FEATURE_COLUMNS),
      ],
    };
  },

  unit(app, { som, unit }, choice) {
    const name = joined(som.mod, `unit ${unit}`);
    const tests = { groupby: "unit", mod: som.mod, group: String(unit) };
    return {
      title: joined(`Unit ${unit}`, som.mod),
      facts: [`row ${Math.floor(unit / som.cols)}, column ${unit % som.cols}`, counted(som.density[unit], "feature")],
      cards: [
        partCard(app, name)(som.features.where({ unit }), "Features", FEATURE_COLUMNS, "No feature lies in this unit."),
        profileCard(som, [unit], `unit ${unit}`, choice),
        enrichmentCards(app, name, tests),
      ],
    };
  },

  metacluster(app, { som, metacluster }, choice) {
    const name = som.metaclusters[metacluster];
    const part = partCard(app, name);
    const row = app.table("metaclusters").where({ metacluster: name }).first();
    const linked = linkedTo(app, som, metacluster);
    const groups = new Set([name, ...linked.values("linked_metacluster")]);
    const tests = { groupby: isMetaclusterGrouping, group: (group) => groups.has(group) };
    const tested = ({ groupby, mod, target_mod }) =>
      !row.noise &&
      isMetaclusterGrouping(groupby) &&
      (mod === som.mod || (groupby === "linked" && target_mod === som.mod));
    const traits = app.table("associations").where({ metacluster: name });
    return {
      title: `Metacluster ${name}`,
      facts: [
        `${counted(row.n_features, "feature")} in ${counted(row.n_units, "unit")}`,
        `strength ${formatNumber(row.strength)}`,
        Number.isFinite(row.stability) && `stability ${formatNumber(row.stability)}`,
        row.noise && "mostly noise, which by default is not tested for enrichment",
      ],
      cards: [
        part(som.features.where({ metacluster: name }), "Features", FEATURE_COLUMNS, "It has no features."),
        profileCard(som, som.unitsOf(metacluster), name, choice),
        part(traits, "Traits", ["trait", "group", "effect", "log2_fold_change", "padj"]),
        part(linked, "Linked metaclusters", LINKED_COLUMNS),
        enrichmentCards(app, name, tests, tested),
      ],
    };
  },

  linked(app, { linked }, choice) {
    const name = linked.linked_metacluster;
    const part = partCard(app, name);
    const edges = app.table("network_regions").where({ linked_metacluster: name });
    const tested = ({ groupby, mod }) => !linked.noise && groupby === "linked" && mod === linked.source_mod;
    const profiles = ["target", "source"].map((end) => {
      const [som, own] = [app.som(linked[`${end}_mod`]), linked[`${end}_metacluster`]];
      return profileCard(som, som.unitsOf(som.metaclusters.indexOf(own)), own, choice);
    });
    return {
      title: `Linked metacluster ${name}`,
      facts: [counted(linked.n_links, "link"), linked.dynamic && "dynamic", linked.noise && "its genes are mostly noise"],
      cards: [
        profiles,
        part(app.table("links").where({ linked_metacluster: name }), "Links", LINK_COLUMNS),
        enrichmentCards(app, name, { groupby: "linked", group: name }, tested),
        part(edges, "Network edges", ["source", "source_symbol", "target", "target_symbol", "region", "sign", "score"]),
      ],
    };
  },
};

const isMetaclusterGrouping = (groupby) => groupby === "metacluster" || groupby === "linked";

const edgeColumns = (end) => [end, `${end}_symbol`, "sign", "score", "n_cres"];

/** Makes cards for the rows that concern `owner`. One without rows is left out, unless there is something to say. */
const partCard = (app, owner) => (table, title, columns, empty) =>
  table.exists &&
  (table.length || empty) &&
  tableCard(app, table, { title, columns, empty, file: `${owner} ${title}` });

/** "None is enriched" is said only after a run whose parameters pass `tested`. */
function enrichmentCards(app, owner, conditions, tested = () => false) {
  return ENRICHMENTS.map(({ step, table, title, term }) => {
    const tests = app.table(table).where(conditions);
    const runs = app.run.steps.filter((run) => run.step === step);
    const empty = runs.some((run) => tested(Object.fromEntries(run.parameters))) && "None is enriched.";
    const mixed = tests.values("group").some((group) => group !== owner);
    const namesFactors = tests.records().some((test) => test.tfs !== test.motif);
    const columns = [term, namesFactors && "tfs", mixed && "group", "count", "fold", "padj"];
    return partCard(app, owner)(tests, title, columns, empty);
  });
}

function details(app, selection, choice) {
  const { title, facts, cards } = DETAILS[selection.scope](app, selection, choice);
  const { som, feature, unit, metacluster } = selection;
  const scopes = [
    feature && ["feature", shorten(featureLabel(feature), 30)],
    unit !== undefined && ["unit", `Unit ${unit}`],
    metacluster !== undefined && ["metacluster", `Metacluster ${shorten(som.metaclusters[metacluster], 30)}`],
  ].filter(Boolean);
  const switches = scopes.map(([scope, label]) =>
    button(label, () => app.select({ ...selection, scope }), { "aria-pressed": String(scope === selection.scope) }),
  );
  const isFactor = selection.scope === "feature" && app.factors.has(feature.feature);
  const tools = actions(
    isFactor && button("Show its network", () => app.showFactor(feature.feature)),
    switches.length > 1 && switches,
    button("✕ Clear", () => app.select(null)),
  );
  return [bar(html("h2", {}, title), muted(joined(...facts)), tools), html("div", { class: "cards" }, cards)];
}
