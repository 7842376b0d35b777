// Legends. Each is drawn from `top` downwards, and returns its `shapes` and its `bottom`.

import { formatNumber } from "../data/format.js";
import { range } from "../data/lists.js";
import { svg } from "../ui/dom.js";
import { interpolate } from "./colors.js";
import { INK, label, textWidth } from "./drawing.js";

const LINE_HEIGHT = 18;
const SYMBOL_WIDTH = 20;
const GAP = 14;
const N_STEPS = 50;

export const swatch = (color) => (x, y) => svg("rect", { x, y: y - 6, width: 13, height: 12, rx: 2, fill: color });

export const dot = (color) => (x, y) => svg("circle", { cx: x + 7, cy: y, r: 4.5, fill: color });

/** `entries` have a `text`, a `symbol(x, y)` and perhaps an `href`. They fill as many lines as they need. */
export function symbolLegend(entries, width, top) {
  let x = 0;
  let y = top + LINE_HEIGHT / 2;
  const shapes = entries.map(({ text, symbol, href }) => {
    const needed = SYMBOL_WIDTH + textWidth(text);
    if (x > 0 && x + needed > width) {
      x = 0;
      y += LINE_HEIGHT;
    }
    const entry = [symbol(x, y), label(text, x + SYMBOL_WIDTH, y, { href, maxWidth: width - SYMBOL_WIDTH })];
    x += needed + GAP;
    return entry;
  });
  return { shapes, bottom: entries.length ? y + LINE_HEIGHT / 2 : top };
}

/** A centred scale shows its zero. `sides` says what the `low` and the `high` end mean. */
export function colorBar({ scale, quantity, sides }, width, top) {
  const barWidth = Math.min(260, width - 100);
  const middle = width / 2;
  const left = middle - barWidth / 2;
  const right = middle + barWidth / 2;
  const step = barWidth / N_STEPS;
  const steps = range(N_STEPS).map((index) => {
    const fill = interpolate(scale.stops, (index + 0.5) / N_STEPS);
    return svg("rect", { x: left + index * step, y: top + 18, width: step + 0.5, height: 10, fill });
  });
  const centered = { anchor: "middle" };
  const sideWidth = middle - 10;
  const shapes = [
    label(quantity, middle, top + 8, { ...centered, maxWidth: width }),
    steps,
    label(`${scale.clipsLow ? "≤ " : ""}${formatNumber(scale.low)}`, left, top + 39, centered),
    label(`${scale.clipsHigh ? "≥ " : ""}${formatNumber(scale.high)}`, right, top + 39, centered),
    scale.isCentered && [
      svg("path", { d: `M${middle} ${top + 18}v14`, stroke: INK }),
      label("0", middle, top + 39, centered),
    ],
    sides && [
      label(`← ${sides.low}`, middle - 8, top + 55, { anchor: "end", color: scale.stops[0], maxWidth: sideWidth }),
      label(`${sides.high} →`, middle + 8, top + 55, { color: scale.stops.at(-1), maxWidth: sideWidth }),
    ],
  ];
  return { shapes, bottom: top + (sides ? 66 : 50) };
}
