// A bar for each group of cells, from a line at zero.

import { formatNumber } from "../data/format.js";
import { svg } from "../ui/dom.js";
import { INK, label, MUTED, textWidth } from "./drawing.js";

const ROW_HEIGHT = 19;
const VALUE_WIDTH = 58;

/** Each of `bars` has a `name`, `value`, `color` and perhaps an `href`. `quantity` says what the values are. */
export function drawBars(bars, quantity, width) {
  const nameWidth = Math.min(Math.max(...bars.map((bar) => textWidth(bar.name))), 0.4 * width);
  const values = bars.map((bar) => bar.value).filter(Number.isFinite);
  const low = Math.min(0, ...values);
  const high = Math.max(0, ...values);
  const left = nameWidth + 12;
  const xOf = (value) => left + ((value - low) / (high - low || 1)) * (width - VALUE_WIDTH - left);

  const rows = bars.map(({ name, value, color, href }, index) => {
    const y = (index + 0.5) * ROW_HEIGHT;
    const x = Math.min(xOf(0), xOf(value));
    const length = Math.abs(xOf(value) - xOf(0));
    return [
      label(name, nameWidth + 2, y, { anchor: "end", maxWidth: nameWidth, href }),
      Number.isFinite(value) && svg("rect", { x, y: y - 7, width: length, height: 14, fill: color }),
      label(formatNumber(value) || "no value", width - 1, y, { anchor: "end" }),
    ];
  });
  const bottom = bars.length * ROW_HEIGHT;
  const axis = [
    svg("path", { d: `M${xOf(0)} 0V${bottom + 3}`, stroke: INK }),
    label("0", xOf(0), bottom + 11, { anchor: "middle", color: MUTED }),
    label(quantity, width / 2, bottom + 26, { anchor: "middle", color: MUTED, maxWidth: width }),
  ];
  return { shapes: [rows, axis], height: bottom + 36 };
}
