// Colour scales and palettes.

const INK = "#1d2733";
const GREY = "#dfe3e7";
const RED = "#c23a34";
const PINK = "#ff5c8a";
const BLUE = "#2b6cb0";
const VIRIDIS = ["#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725"];
const BLUE_RED = ["#2166ac", "#4393c3", "#92c5de", "#d1e5f0", "#f7f7f7", "#fddbc7", "#f4a582", "#d6604d", "#b2182b"];
const PASTELS = ["#8dd3c7", "#fb8072", "#bebada", "#ffed6f", "#80b1d3", "#fdb462", "#b3de69", "#fccde5", "#bc80bd"];
// scanpy's colours for up to 20 categories
const CATEGORIES = (
  "#1f77b4 #ff7f0e #279e68 #d62728 #aa40fc #8c564b #e377c2 #b5bd61 #17becf #aec7e8 " +
  "#ffbb78 #98df8a #ff9896 #c5b0d5 #c49c94 #f7b6d2 #dbdb8d #9edae5 #ad494a #8c6d31"
).split(" ");

function groupColors({ groups, colors }) {
  if (colors?.every((color) => CSS.supports("color", color))) return colors;
  return groups.map((_, i) => CATEGORIES[i] ?? `hsl(${(i * 137.5) % 360} 55% ${35 + (i % 3) * 14}%)`);
}

function interpolate(stops, fraction) {
  const position = Math.min(Math.max(fraction, 0), 1) * (stops.length - 1);
  const below = Math.min(Math.floor(position), stops.length - 2);
  const channels = [1, 3, 5].map((at) => {
    const [from, to] = [below, below + 1].map((stop) => parseInt(stops[stop].slice(at, at + 2), 16));
    return Math.round(from + (to - from) * (position - below));
  });
  return `rgb(${channels.join(" ")})`;
}

/** A scale for all but the outer 1 % of the values, so that a few extreme units do not flatten the rest. */
function colorScale(values, centered) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const [least, most] = [sorted[0] ?? 0, sorted.at(-1) ?? 0];
  const outer = Math.floor(sorted.length / 100);
  let [low, high] = [sorted[outer], sorted.at(-1 - outer)];
  if (!(low < high)) [low, high] = [least, most];
  if (centered) [low, high] = [-1, 1].map((side) => side * (Math.max(-low, high) || 1));
  if (low === high) high = low + 1;
  const stops = centered ? BLUE_RED : VIRIDIS;
  const color = (value) => (Number.isNaN(value) ? GREY : interpolate(stops, (value - low) / (high - low)));
  return { low, high, stops, color, clipsLow: least < low, clipsHigh: most > high };
}
