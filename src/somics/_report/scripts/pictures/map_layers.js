// What colours a map. A layer has a `title`, `howToRead` and each unit's `colors`. One of numbers also has `values`,
// their `quantity` and a `scale`. Each function returns undefined for a map that lacks what it shows.

import { contrastOf } from "../data/findings.js";
import { distinct, range, sum } from "../data/lists.js";
import { groupingNamed, meansOf } from "../data/profiles.js";
import { colorScale, GREY, PASTELS } from "./colors.js";

export const MIN_GROUPS_FOR_ZSCORES = 4; // with fewer, a flat unit's noise fills the whole scale
const EMPTY = "#ffffff";

export function programLayer(som) {
  if (!som.programs) return undefined;
  const { ofUnit, noise, shades } = som.programs;
  return {
    title: "programs",
    howToRead: "Each numbered patch is a program. Colours only tell neighbours apart.",
    colors: som.units.map((unit) => (noise[ofUnit[unit]] ? GREY : PASTELS[shades[ofUnit[unit]]])),
    greyMeans: noise.some(Boolean) && "noise",
  };
}

export const plainLayer = (som) => programLayer(som) ?? meanLayer(som);

export const meanLayer = (som) =>
  numericLayer(som, som.mean, {
    title: "all cells",
    quantity: som.profiles.label,
    howToRead: "The colour is the mean of the unit's features over all cells.",
    isCentered: som.signed,
  });

export function groupLayer(som, trait, group, wantsZscores) {
  const grouping = groupingNamed(som.profiles, trait);
  const index = grouping?.groups.indexOf(group) ?? -1;
  if (index < 0) return undefined;
  const isScaled = wantsZscores && grouping.groups.length >= MIN_GROUPS_FOR_ZSCORES;
  const means = unitMeans(som, grouping, isScaled);
  const values = means.map((ofUnit) => ofUnit[index]);
  return numericLayer(som, values, {
    title: `${trait} ${group}`,
    quantity: isScaled ? "z-score across the groups" : som.profiles.label,
    howToRead: `The colour is the mean of the unit's features in ${group}. All groups share the scale.`,
    sides: isScaled && { low: "below the groups' mean", high: "above the groups' mean" },
    isCentered: isScaled || som.signed,
    scaledOver: means.filter((_, unit) => som.density[unit] > 0).flat(),
  });
}

/** Without a `reference`, the group is compared with all other cells. */
export function differenceLayer(som, trait, group, reference, wantsZscores) {
  const grouping = groupingNamed(som.profiles, trait);
  if (!grouping?.groups.includes(group)) return undefined;
  const { groups, sizes } = grouping;
  const own = groups.indexOf(group);
  const others = range(groups.length).filter((index) => (reference ? groups[index] === reference : index !== own));
  if (!others.length) return undefined;
  const isScaled = wantsZscores && groups.length >= MIN_GROUPS_FOR_ZSCORES;
  const nOthers = sum(others.map((index) => sizes[index]));
  const values = unitMeans(som, grouping, isScaled).map(
    (means) => means[own] - sum(others.map((index) => means[index] * sizes[index])) / nOthers,
  );
  const otherName = reference || "other cells";
  return numericLayer(som, values, {
    title: `${group} − ${otherName}`,
    quantity: `difference in ${isScaled ? "z-score across the groups" : som.profiles.label}`,
    howToRead: `Red units are higher in ${group}, and blue ones in ${otherName}. This is a difference of means, not a test.`,
    sides: { low: `higher in ${otherName}`, high: `higher in ${group}` },
    isCentered: true,
  });
}

export function effectLayer(report, som, trait, contrast) {
  const ofTrait = report.table("associations").where({ trait, mod: som.mod });
  const tests = ofTrait.records().filter((test) => contrastOf(test) === contrast);
  if (!tests.length) return undefined;
  const significant = new Map(tests.filter((test) => test.significant).map((test) => [test.metacluster, test.effect]));
  const values = som.units.map((unit) => significant.get(som.programOf(unit)) ?? Number.NaN);
  const isSlope = tests[0].group === trait;
  return numericLayer(som, values, {
    title: `effect of ${isSlope ? contrast : `${trait} ${contrast}`}`,
    quantity: "effect (SD of single cells)",
    howToRead: "A program is coloured only if its test is significant: padj under 0.05, and an effect of at least 0.2.",
    sides: isSlope
      ? { low: `falls with ${trait}`, high: `rises with ${trait}` }
      : { low: `lower in ${contrast}`, high: `higher in ${contrast}` },
    greyMeans: "not significant, or under 0.2",
    isCentered: true,
    scaledOver: ofTrait.values("effect"),
  });
}

export const uMatrixLayer = (som) =>
  numericLayer(som, som.uMatrix, {
    title: "U-matrix",
    quantity: "mean distance to the neighbouring units",
    howToRead: "Bright ridges are where the pattern over the cells changes sharply.",
  });

export const densityLayer = (som) =>
  numericLayer(som, som.density, {
    title: "density",
    quantity: "features in the unit",
    howToRead: "The colour is the number of features in the unit.",
  });

/** `kind` is "property", "motif" or "gene set". */
export function overlayLayer(som, kind, name, isSmoothed) {
  const overlay = som.overlay(kind);
  const index = overlay?.names.indexOf(name) ?? -1;
  if (index < 0) return undefined;
  const nUnits = som.units.length;
  const rowOf = (matrix) => (matrix.length === nUnits ? matrix : matrix.subarray(index * nUnits, (index + 1) * nUnits));
  const sums = rowOf(overlay.sums);
  const totals = rowOf(overlay.totals);
  const values = som.units.map((unit) => {
    const pool = isSmoothed ? distinct([unit, ...som.around(unit)]).filter((other) => other >= 0) : [unit];
    return sum(pool.map((other) => sums[other])) / sum(pool.map((other) => totals[other]));
  });
  return numericLayer(som, values, {
    title: name,
    quantity: overlay.label,
    howToRead: `The colour is the ${overlay.label}, in the unit${isSmoothed ? " and its six neighbours" : ""}.`,
  });
}

/** An empty unit has no value of its own, so it gets no colour and has no part in the scale. */
function numericLayer(som, allValues, { scaledOver, isCentered = false, greyMeans = "no value", ...wording }) {
  const isEmpty = (unit) => som.density[unit] === 0;
  const values = som.units.map((unit) => (isEmpty(unit) ? Number.NaN : allValues[unit]));
  const scale = colorScale(scaledOver ?? values, isCentered);
  const colors = values.map((value, unit) => {
    if (isEmpty(unit)) return EMPTY;
    return Number.isNaN(value) ? GREY : scale.color(value);
  });
  const isClipped = scale.clipsLow || scale.clipsHigh;
  const leftOut = isClipped && "The scale leaves out the most extreme 1 % of the values at each end.";
  return { ...wording, values, scale, colors, leftOut, greyMeans: colors.includes(GREY) && greyMeans };
}

/** Units × groups. With `isScaled`, each unit's means become z-scores. */
function unitMeans(som, grouping, isScaled) {
  return som.units.map((unit) => {
    const means = meansOf(grouping, unit);
    if (!isScaled) return means;
    const center = sum(means) / means.length;
    const spread = Math.sqrt(sum(means.map((mean) => (mean - center) ** 2)) / means.length);
    return means.map((mean) => spread && (mean - center) / spread);
  });
}
