// What colours a map. A layer has a `title` and each unit's `colors`; one of numbers also `values`, `label`, `scale`.

const ALL_OTHERS = Symbol("all other cells");
const MIN_GROUPS_FOR_ZSCORES = 4; // with fewer, a flat unit's noise fills the whole scale

/** `choice` is what the controls hold. A map that has no such layer shows its default, and says so. */
function chooseLayer(app, som, choice) {
  const layer = (LAYERS[choice.view] ?? overlayLayer)(som, choice, app);
  if (layer) return layer;
  const fallback = LAYERS.metaclusters(som) ?? LAYERS.mean(som);
  return { ...fallback, title: `${fallback.title} (the chosen view does not apply)` };
}

const LAYERS = {
  metaclusters: (som) =>
    som.metaclusterOf && {
      title: "Metaclusters",
      colors: som.units.map((unit) => som.metaclusterColor(som.metaclusterOf[unit])),
    },

  mean: (som) => numericLayer("All cells", som.valueLabel, som.mean, { centered: som.signed }),

  group(som, choice) {
    const grouping = shownGrouping(som, choice.grouping, choice.zscore);
    const values = groupMeans(som, grouping, choice.group);
    // One scale for all groups, so that stepping through them compares like with like.
    const scaling = { over: grouping?.means, centered: grouping?.centered };
    return values && numericLayer(`${grouping.name}: ${choice.group}`, grouping.label, values, scaling);
  },

  difference(som, choice) {
    const { group, reference } = choice;
    const grouping = shownGrouping(som, choice.grouping, choice.zscoreDifference);
    const first = groupMeans(som, grouping, group);
    const second = reference === ALL_OTHERS ? otherMeans(som, grouping, group) : groupMeans(som, grouping, reference);
    if (!first || !second) return undefined;
    const values = som.units.map((unit) => first[unit] - second[unit]);
    const title = `${grouping.name}: ${group} − ${reference.description ?? reference}`;
    return numericLayer(title, `difference in ${grouping.label}`, values, { centered: true });
  },

  effect(som, { trait, contrast }, app) {
    const tests = app.table("associations").where({ trait });
    const own = tests.where({ mod: som.mod, group: contrast });
    if (!own.length) return undefined;
    const effects = new Map(own.records().map((test) => [test.metacluster, test.effect]));
    const values = som.units.map((unit) => effects.get(som.metaclusters[som.metaclusterOf[unit]]) ?? NaN);
    const scaling = { over: tests.where({ mod: som.mod }).values("effect"), centered: true };
    return numericLayer(trait === contrast ? trait : `${trait}: ${contrast}`, "effect (SD of cells)", values, scaling);
  },

  uMatrix: (som) => numericLayer("U-matrix", "mean distance to neighbouring units", som.uMatrix),

  density: (som) => numericLayer("Density", "features in the unit", som.density),
};

function overlayLayer(som, choice) {
  const overlay = som.overlay(choice.view);
  const index = overlay?.names.indexOf(choice.overlay) ?? -1;
  if (index < 0) return undefined;
  const sums = som.row(overlay.sums, index);
  const totals = overlay.totals.length === sums.length ? overlay.totals : som.row(overlay.totals, index);
  const values = som.units.map((unit) => {
    const pool = choice.smooth ? distinct([unit, ...som.around(unit)]).filter((other) => other >= 0) : [unit];
    return sum(pool.map((other) => sums[other])) / sum(pool.map((other) => totals[other]));
  });
  return numericLayer(choice.overlay + (choice.smooth ? " (smoothed)" : ""), overlay.label, values);
}

function numericLayer(title, label, values, { over = values, centered = false } = {}) {
  const scale = colorScale(over, centered);
  return { title, label, values, scale, colors: Array.from(values, scale.color) };
}

/** The chosen grouping, with a `label` for its means, which are each unit's z-scores if that was chosen. */
function shownGrouping(som, name, zscore) {
  const grouping = som.grouping(name);
  if (!grouping) return undefined;
  if (!zscore || grouping.groups.length < MIN_GROUPS_FOR_ZSCORES) {
    return { ...grouping, label: som.valueLabel, centered: som.signed };
  }
  const means = Float64Array.from(grouping.means);
  const rows = grouping.groups.map((_, index) => som.row(means, index));
  for (const unit of som.units) {
    const centre = sum(rows.map((row) => row[unit])) / rows.length;
    const spread = Math.hypot(...rows.map((row) => row[unit] - centre)) / Math.sqrt(rows.length);
    for (const row of rows) row[unit] = spread && (row[unit] - centre) / spread;
  }
  return { ...grouping, means, label: "z-score across groups", centered: true };
}

function groupMeans(som, grouping, group) {
  const index = grouping?.groups.indexOf(group) ?? -1;
  return index < 0 ? undefined : som.row(grouping.means, index);
}

function otherMeans(som, grouping, group) {
  const others = range(grouping?.groups.length ?? 0).filter((index) => grouping.groups[index] !== group);
  if (!others.length) return undefined;
  const n = sum(others.map((index) => grouping.sizes[index]));
  const means = others.map((index) => [som.row(grouping.means, index), grouping.sizes[index] / n]);
  return som.units.map((unit) => sum(means.map(([values, share]) => values[unit] * share)));
}
