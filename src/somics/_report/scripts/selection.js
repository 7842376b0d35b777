// What is selected, and how that shows on each map.
//
// A selection's `scope` says what the details describe: its `feature` (a row of the features), `unit`, `metacluster`
// (a code of its `som`), or `linked` (a row of the linked metaclusters). A feature has a unit, and a unit a metacluster.

const featureLabel = (feature) => feature.symbol || feature.feature;

const metaclusterSelection = (som, metacluster) => ({ scope: "metacluster", som, metacluster });

function unitSelection(som, unit, scope) {
  const metacluster = som.metaclusterOf?.[unit];
  return { scope: metacluster === undefined ? "unit" : scope, som, unit, metacluster };
}

function featureSelection(som, feature) {
  return { ...(Number.isNaN(feature.unit) ? { som } : unitSelection(som, feature.unit)), scope: "feature", feature };
}

/** The rows of a table of pairs, such as links, that have `name` at either end. */
function pairsWith(table, som, name, suffix = "") {
  const ends = ["source", "target"].map((end) => table.where({ [`${end}_mod`]: som.mod, [end + suffix]: name }));
  return table.withRows(ends.flatMap((end) => end.rows));
}

const linkedTo = (app, som, metacluster) =>
  pairsWith(app.table("linked_metaclusters"), som, som.metaclusters[metacluster], "_metacluster");

/**
 * Returns how a selection shows on a map: `outlined` metaclusters, `marks` on units, and each metacluster's
 * `brightness` from 0 to 1 (none where the map stays as it is) with the `links` that light it.
 * `linkedWith` and `ringsOf` name what the brightness and the marks of another map refer to.
 */
function highlight(app, som, selection) {
  const marks = markedUnits(app, som, selection);
  if (selection?.scope === "linked") {
    const ends = ["source", "target"].map((end) => som.metaclusters.indexOf(selection.linked[`${end}_metacluster`]));
    const outlined = ends.filter((code) => code >= 0);
    return { marks, outlined, brightness: outlined.length ? som.metaclusters.map((_, i) => +ends.includes(i)) : null };
  }
  if (selection?.metacluster === undefined) return { marks, outlined: [] };
  if (selection.som === som) return { marks, outlined: [selection.metacluster] };
  if (selection.scope !== "feature") return { marks, outlined: [], ...linkedBrightness(app, som, selection) };
  return { marks, outlined: [], ringsOf: marks.length > 0 && featureLabel(selection.feature) };
}

/** Large metaclusters have links to nearly all others, so brightness is the share of its own links. */
function linkedBrightness(app, som, selection) {
  const all = app.table("linked_metaclusters").records();
  const selected = selection.som.metaclusters[selection.metacluster];
  const [links, totals] = [som.metaclusters.map(() => 0), som.metaclusters.map(() => 0)];
  for (const [here, there] of [
    ["source", "target"],
    ["target", "source"],
  ]) {
    for (const pair of all) {
      if (pair[`${here}_mod`] !== som.mod || pair[`${there}_mod`] !== selection.som.mod) continue;
      const code = som.metaclusters.indexOf(pair[`${here}_metacluster`]);
      totals[code] += pair.n_links;
      if (pair[`${there}_metacluster`] === selected) links[code] += pair.n_links;
    }
  }
  if (!sum(totals)) return {};
  const shares = links.map((n, code) => n && n / totals[code]);
  const most = Math.max(...shares);
  return { links, linkedWith: selected, brightness: shares.map((share) => share && 0.15 + (0.85 * share) / most) };
}

/** The selected unit or feature, and on other maps the features that are linked to it. */
function markedUnits(app, som, selection) {
  const { feature, unit, scope } = selection ?? {};
  if (selection?.som === som) {
    return unit === undefined ? [] : [{ unit, label: scope === "feature" && featureLabel(feature) }];
  }
  if (scope !== "feature") return [];
  const links = pairsWith(app.table("links"), selection.som, feature.feature);
  const names = new Set(["source", "target"].flatMap((end) => links.where({ [`${end}_mod`]: som.mod }).values(end)));
  const linked = som.features.where({ feature: (name) => names.has(name), unit: Number.isInteger }).records();
  return linked.map((row) => ({ unit: row.unit, label: linked.length <= 2 && featureLabel(row) }));
}
