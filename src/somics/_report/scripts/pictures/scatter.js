// Cells as points, in two factors.

import { range } from "../data/lists.js";
import { svg } from "../ui/dom.js";
import { GREY } from "./colors.js";
import { label, MUTED } from "./drawing.js";
import { dot, symbolLegend } from "./legends.js";

const LEFT = 42;
const PADDING = 8;
const POINTS_PER_LAYER = 500;

/** The axes `x` and `y` have a `name` and `values`. `groups` have a `name`, `color` and `href`, and `codes` point to them. */
export function drawScatter({ x, y, groups, codes }, width) {
  const bottom = Math.round(0.7 * width);
  const across = linearScale(x.values, LEFT + PADDING, width - PADDING);
  const up = linearScale(y.values, bottom - PADDING, PADDING);
  const nCells = x.values.length;
  const style = { "stroke-width": nCells > 3000 ? 2.5 : nCells > 200 ? 4 : 8, "stroke-linecap": "round" };

  // One path for each group would be quick to draw, but the last group would cover the others. So there are layers.
  const points = range(Math.ceil(nCells / POINTS_PER_LAYER)).map((layer) => {
    const paths = new Map();
    for (let cell = layer * POINTS_PER_LAYER; cell < Math.min((layer + 1) * POINTS_PER_LAYER, nCells); cell++) {
      const color = groups[codes?.[cell]]?.color ?? GREY;
      const point = `M${across.place(x.values[cell]).toFixed(1)} ${up.place(y.values[cell]).toFixed(1)}h0`;
      paths.set(color, (paths.get(color) ?? "") + point);
    }
    return [...paths].map(([stroke, d]) => svg("path", { d, stroke, ...style }));
  });

  const tick = { size: 11, color: MUTED, anchor: "middle" };
  const axes = [
    svg("path", { d: `M${LEFT} 0V${bottom}H${width}`, fill: "none", stroke: MUTED }),
    svg("path", { d: `M${across.place(0)} 0V${bottom}M${LEFT} ${up.place(0)}H${width}`, stroke: GREY }),
    across.ticks.map((value) => label(String(value), across.place(value), bottom + 10, tick)),
    up.ticks.map((value) => label(String(value), LEFT - 5, up.place(value), { ...tick, anchor: "end" })),
    label(x.name, (LEFT + width) / 2, bottom + 26, { anchor: "middle" }),
    svg("g", { transform: `translate(8 ${bottom / 2}) rotate(-90)` }, label(y.name, 0, 0, { anchor: "middle" })),
  ];
  const entries = groups.map(({ name, color, href }) => ({ text: name, symbol: dot(color), href }));
  if (codes?.includes(-1)) entries.push({ text: "in no group", symbol: dot(GREY) });
  const legend = symbolLegend(entries, width, bottom + 38);
  return { shapes: [axes, points, legend.shapes], height: legend.bottom };
}

/** Maps the range of some z-scores to pixels, with ticks at whole numbers. */
function linearScale(values, from, to) {
  const low = values.reduce((least, value) => Math.min(least, value), 0);
  const high = values.reduce((most, value) => Math.max(most, value), 0);
  const step = [1, 2, 5, 10, 20, 50].find((size) => (high - low) / size <= 8) ?? 100;
  const first = Math.ceil(low / step);
  return {
    place: (value) => from + ((value - low) / (high - low || 1)) * (to - from),
    ticks: range(Math.floor(high / step) - first + 1).map((index) => (first + index) * step),
  };
}
