// Draws a map with its legend.

import { shorten } from "../data/format.js";
import { svg } from "../ui/dom.js";
import { GREY, RED } from "./colors.js";
import { INK, label, MUTED } from "./drawing.js";
import { colorBar, swatch, symbolLegend } from "./legends.js";

const PINK = "#ff5c8a";

/**
 * `layer` is from map_layers.js. `outlines` are `{ programs, text }`, and `rings` are `{ units, text }`, where `text`
 * is for the legend.
 */
export function drawMap(layout, { layer, outlines = [], rings = [], showsBorders = true }, width) {
  const { som } = layout;
  const isDark = Boolean(layer.scale) && !layer.scale.isCentered;
  const emptyUnits = som.units.filter((unit) => som.density[unit] === 0);
  const outlineStyle = { stroke: isDark ? PINK : INK, "stroke-width": 2.5, fill: "none", "stroke-linecap": "round" };
  const hasBorders = som.programs && showsBorders;

  const entries = [
    layer.greyMeans && { text: layer.greyMeans, symbol: swatch(GREY) },
    emptyUnits.length > 0 && { text: "empty unit", symbol: (x, y) => crosses([{ x: x + 7, y }], 3) },
    ...outlines.map(({ text }) => ({ text, symbol: (x, y) => svg("path", { d: `M${x} ${y}h14`, ...outlineStyle }) })),
    ...rings.map(({ text }) => ({ text, symbol: (x, y) => ring({ x: x + 7, y }, 4.5) })),
  ];
  const scale = layer.scale ? colorBar(layer, width, layout.bottom + 8) : { bottom: layout.bottom + 8 };
  const legend = symbolLegend(entries.filter(Boolean), width, scale.bottom);
  const ringRadius = Math.min(9, Math.max(4, 0.45 * layout.step));
  const shapes = [
    hexagons(layout, layer),
    crosses(
      emptyUnits.map((unit) => layout.centers[unit]),
      Math.min(0.16 * layout.step, 4),
    ),
    hasBorders && borders(layout, layer),
    outlines.map(({ programs }) => {
      const units = som.units.filter((unit) => programs.includes(som.programOf(unit)));
      return svg("path", { d: layout.borders(units), ...outlineStyle });
    }),
    hasBorders && numbers(layout, isDark),
    rings.map(({ units }) => units.map((unit) => ring(layout.centers[unit], ringRadius))),
    scale.shapes,
    legend.shapes,
  ];
  return { shapes, height: legend.bottom };
}

/** One path for each colour. Its stroke closes the hairlines between neighbours. */
function hexagons(layout, layer) {
  const paths = new Map();
  for (const unit of layout.som.units) {
    const color = layer.colors[unit];
    paths.set(color, (paths.get(color) ?? "") + layout.hexagon(unit));
  }
  return [...paths].map(([color, d]) => svg("path", { d, fill: color, stroke: color, "stroke-width": 0.6 }));
}

function borders(layout, layer) {
  const stroke = layer.scale?.isCentered ? "#8a95a1" : "white";
  return svg("path", { d: layout.borders(layout.som.units), stroke, "stroke-width": layer.scale ? 0.7 : 1.5 });
}

function numbers(layout, isDark) {
  const { mod, programs } = layout.som;
  const style = isDark ? { color: "white", halo: INK } : { halo: "white" };
  return layout.labelUnits().map((unit, code) => {
    const { x, y } = layout.centers[unit];
    const name = shorten(programs.names[code].replace(`${mod}_`, ""), 14);
    return label(name, x, y, { anchor: "middle", size: 11, ...style });
  });
}

function crosses(centers, size) {
  const cross = ({ x, y }) =>
    `M${x - size} ${y - size}l${2 * size} ${2 * size}m0 ${-2 * size}l${-2 * size} ${2 * size}`;
  return svg("path", { d: centers.map(cross).join(""), stroke: MUTED, "stroke-width": 0.8 });
}

function ring({ x, y }, r) {
  const circle = (stroke, width) => svg("circle", { cx: x, cy: y, r, fill: "none", stroke, "stroke-width": width });
  return [circle("white", 4.5), circle(RED, 2.5)];
}
