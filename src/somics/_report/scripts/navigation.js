// Where a name in a table leads.

const TF_TABLES = ["network", "network_regions", "validation"];

/** Returns what a click on a cell does, or nothing where it leads nowhere. */
function cellAction(app, table, column, row) {
  const value = table.at(column, row);
  const of = (name) => table.at(name, row);
  const onOwnMap = app.som(of("mod"));
  if (column.endsWith("metacluster")) return groupAction(app, value);
  if (column === "unit") return () => app.select(unitSelection(onOwnMap, value, "unit"));
  if (column === "group" && table.columns.has("groupby")) {
    if (of("groupby") === "unit") return onOwnMap && (() => app.select(unitSelection(onOwnMap, Number(value), "unit")));
    return ["metacluster", "linked"].includes(of("groupby")) && groupAction(app, value);
  }
  if (column === "motif" || column === "term")
    return overlayAction(app, column === "motif" ? "motif" : "gene set", value);
  if (column === "source" && TF_TABLES.includes(table.info.name))
    return app.factors.has(value) && (() => app.showFactor(value));
  if (column === "feature" || column === "region") return onOwnMap && featureAction(app, value, onOwnMap.mod);
  if (column === "source" || column === "target") return featureAction(app, value, of(`${column}_mod`));
  return undefined;
}

/** For a metacluster or a linked metacluster. */
function groupAction(app, name) {
  const som = app.soms.find((candidate) => candidate.metaclusters.includes(name));
  if (som) return () => app.select(metaclusterSelection(som, som.metaclusters.indexOf(name)));
  return () => {
    const linked = app.table("linked_metaclusters").where({ linked_metacluster: name }).first();
    if (linked) app.select({ scope: "linked", linked });
  };
}

function featureAction(app, name, mod) {
  return () => {
    const feature = app
      .table("features")
      .where({ feature: name, mod: (own) => own === (mod ?? own) })
      .first();
    if (feature) app.select(featureSelection(app.som(feature.mod), feature));
  };
}

function overlayAction(app, kind, id) {
  const overlay = app.soms.map((som) => som.overlay(kind)).find((own) => (own?.ids ?? own?.names)?.includes(id));
  return overlay && (() => app.showOverlay(kind, overlay.names[(overlay.ids ?? overlay.names).indexOf(id)]));
}
