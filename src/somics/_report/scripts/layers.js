// What colours a map. A layer has a `title` and each unit's `colors`; one of numbers also `values`, `label`, `scale`.

const ALL_OTHERS = Symbol("all other cells");

/** `choice` is what the controls hold. A map that has no such layer shows its default, and says so. */
function chooseLayer(app, som, choice) {
  const layer = (LAYERS[choice.view] ?? overlayLayer)(som, choice, app);
  if (layer) return layer;
  const fallback = LAYERS.metaclusters(som) ?? LAYERS.mean(som);
  return { ...fallback, title: `${fallback.title} (the chosen view does not apply to this map)` };
}

const LAYERS = {
  metaclusters: (som) =>
    som.metaclusterOf && {
      title: "Metaclusters",
      colors: som.units.map((unit) => som.metaclusterColors[som.metaclusterOf[unit]]),
    },

  mean: (som) => numericLayer("All cells", som.valueLabel, som.mean),

  group(som, choice) {
    const grouping = som.grouping(choice.grouping);
    const values = groupMeans(som, grouping, choice.group);
    // One scale for all groups, so that stepping through them compares like with like.
    return values && numericLayer(`${grouping.name}: ${choice.group}`, som.valueLabel, values, colorScale(grouping.means));
  },

  difference(som, { grouping: name, group, reference }) {
    const grouping = som.grouping(name);
    const first = groupMeans(som, grouping, group);
    const second = reference === ALL_OTHERS ? otherMeans(som, grouping, group) : groupMeans(som, grouping, reference);
    if (!first || !second) return undefined;
    const values = som.units.map((unit) => first[unit] - second[unit]);
    const title = `${name}: ${group} − ${reference.description ?? reference}`;
    return numericLayer(title, `difference in ${som.valueLabel}`, values, colorScale(values, { centered: true }));
  },

  effect(som, { trait, contrast }, app) {
    const tests = app.table("associations").where({ trait });
    const own = tests.where({ mod: som.mod, group: contrast });
    if (!own.length) return undefined;
    const effects = new Map(own.records().map((test) => [test.metacluster, test.effect]));
    const values = som.units.map((unit) => effects.get(som.metaclusters[som.metaclusterOf[unit]]) ?? NaN);
    const scale = colorScale(tests.where({ mod: som.mod }).values("effect"), { centered: true });
    return numericLayer(trait === contrast ? trait : `${trait}: ${contrast}`, "effect (standard deviations)", values, scale);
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
  return numericLayer(choice.overlay, overlay.label, som.units.map((unit) => sums[unit] / totals[unit]));
}

function numericLayer(title, label, values, scale = colorScale(values)) {
  return { title, label, values, scale, colors: Array.from(values, scale.color) };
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
