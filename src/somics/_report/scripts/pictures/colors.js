// Colour scales and palettes.

export const GREY = "#d5dae0";
export const RED = "#c23a34";
export const BLUE = "#2b6cb0";
export const PASTELS = "#8dd3c7 #fb8072 #bebada #ffed6f #80b1d3 #fdb462 #b3de69 #fccde5 #bc80bd".split(" ");
const VIRIDIS = "#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725".split(" ");
const BLUE_RED = "#2166ac #4393c3 #92c5de #d1e5f0 #f7f7f7 #fddbc7 #f4a582 #d6604d #b2182b".split(" ");
// scanpy's colours for up to 20 categories
const CATEGORIES = (
  "#1f77b4 #ff7f0e #279e68 #d62728 #aa40fc #8c564b #e377c2 #b5bd61 #17becf #aec7e8 " +
  "#ffbb78 #98df8a #ff9896 #c5b0d5 #c49c94 #f7b6d2 #dbdb8d #9edae5 #ad494a #8c6d31"
).split(" ");
const GOLDEN_ANGLE = 137.5;

/** A group has the same colour in every picture, also where a modality lacks some of the groups. */
export function groupColors(report, grouping) {
  const { groups, colors } = grouping;
  if (colors?.every((color) => CSS.supports("color", color))) return colors;
  const allGroups = report.grouping(grouping.name)?.groups ?? groups;
  return groups.map((group) => category(Math.max(allGroups.indexOf(group), 0)));
}

const category = (index) => CATEGORIES[index] ?? `hsl(${(index * GOLDEN_ANGLE) % 360} 55% ${35 + (index % 3) * 14}%)`;

/** The colour at a fraction of the way through some others. */
export function interpolate(stops, fraction) {
  const position = Math.min(Math.max(fraction, 0), 1) * (stops.length - 1);
  const below = Math.min(Math.floor(position), stops.length - 2);
  const channels = [1, 3, 5].map((digit) => {
    const from = Number.parseInt(stops[below].slice(digit, digit + 2), 16);
    const to = Number.parseInt(stops[below + 1].slice(digit, digit + 2), 16);
    return Math.round(from + (to - from) * (position - below));
  });
  return `rgb(${channels.join(",")})`;
}

/** A scale for all but the outer 1 % of the values, so that a few extreme units do not flatten the rest. */
export function colorScale(values, isCentered) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const least = sorted[0] ?? 0;
  const most = sorted.at(-1) ?? 0;
  const nOuter = Math.floor(sorted.length / 100);
  const hasSpread = sorted[nOuter] < sorted.at(-1 - nOuter);
  let low = hasSpread ? sorted[nOuter] : least;
  let high = hasSpread ? sorted.at(-1 - nOuter) : most;
  if (isCentered) {
    high = Math.max(-low, high) || 1;
    low = -high;
  }
  if (low === high) high = low + 1;
  const stops = isCentered ? BLUE_RED : VIRIDIS;
  const color = (value) => interpolate(stops, (value - low) / (high - low));
  return { low, high, stops, color, isCentered, clipsLow: least < low, clipsHigh: most > high };
}
