// The box that follows the pointer over a map.

import { fill, html } from "./dom.js";

const OFFSET = 14;

/** `x` and `y` are a place in the window. */
export function showTooltip(x, y, lines) {
  const tooltip = document.getElementById("tooltip");
  fill(
    tooltip,
    lines.filter(Boolean).map((line) => html("div", {}, line)),
  );
  tooltip.hidden = false;
  tooltip.style.left = `${beside(x, tooltip.offsetWidth, innerWidth)}px`;
  tooltip.style.top = `${beside(y, tooltip.offsetHeight, innerHeight)}px`;
}

export function hideTooltip() {
  document.getElementById("tooltip").hidden = true;
}

/** After the point if there is room, and else before it. */
const beside = (point, size, room) =>
  point + OFFSET + size < room ? point + OFFSET : Math.max(point - OFFSET - size, 0);
