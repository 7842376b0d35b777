// Edges from TFs on the left to their targets on the right.

import { address } from "../data/addresses.js";
import { distinct, sum } from "../data/lists.js";
import { svg } from "../ui/dom.js";
import { BLUE, RED } from "./colors.js";
import { INK, label, MUTED, textWidth } from "./drawing.js";
import { symbolLegend } from "./legends.js";

const ROW_HEIGHT = 18;
const HEADER_HEIGHT = 22;
const SIGNS = new Map([
  ["activates", { stroke: RED }],
  ["represses", { stroke: BLUE, "stroke-dasharray": "7 3" }],
  ["unknown", { stroke: "#8a95a1", "stroke-dasharray": "2 3" }],
]);

/** `edges` are rows of a network's table, those of each TF together. */
export function drawGraph(report, edges, width) {
  const tfs = distinct(edges.map((edge) => edge.source));
  const targets = distinct(edges.map((edge) => edge.target));
  const roomFor = (names) => Math.min(Math.max(...names.map((name) => textWidth(report.label(name), 13))), width / 3);
  const left = roomFor(tfs) + 14;
  const right = width - Math.max(roomFor(targets), 40) - 10;
  const targetY = (target) => HEADER_HEIGHT + (targets.indexOf(target) + 0.5) * ROW_HEIGHT;
  const tfY = placeTfs(tfs, edges, targetY);

  const lines = edges.map(({ source, target, sign, score }) => {
    const middle = (left + right) / 2;
    const d = `M${left} ${tfY.get(source)}C${middle} ${tfY.get(source)} ${middle} ${targetY(target)} ${right} ${targetY(target)}`;
    const name = svg("title", {}, `${report.label(source)} → ${report.label(target)}: ${sign}`);
    const line = svg("path", { d, fill: "none", "stroke-width": 1 + 2.5 * score, ...SIGNS.get(sign) }, name);
    // The keyboard reaches each edge in the table beside the picture.
    return svg("a", { href: address("edge", [source, target]), tabindex: -1 }, line);
  });
  const node = (name, page, x, y, anchor) => [
    svg("circle", { cx: x, cy: y, r: 3, fill: INK }),
    label(report.label(name), x + (anchor === "end" ? -7 : 7), y, {
      anchor,
      size: 13,
      maxWidth: width / 3,
      href: address(page, [name]),
    }),
  ];
  const entries = [...SIGNS].map(([sign, style]) => ({
    text: sign === "unknown" ? "sign unknown" : sign,
    symbol: (x, y) => svg("path", { d: `M${x} ${y}h17`, "stroke-width": 2.5, ...style }),
  }));
  const bottom = Math.max(targetY(targets.at(-1)), ...tfY.values()) + ROW_HEIGHT;
  const legend = symbolLegend(entries, width, bottom);
  const shapes = [
    label("TF", left - 7, 8, { anchor: "end", color: MUTED }),
    label("target", right + 7, 8, { color: MUTED }),
    lines,
    tfs.map((tf) => node(tf, "tf", left, tfY.get(tf), "end")),
    targets.map((target) => node(target, "gene", right, targetY(target), "start")),
    legend.shapes,
  ];
  return { shapes, height: legend.bottom };
}

/** Puts each TF level with the middle of its targets, and moves it down where it would cover the one above. */
function placeTfs(tfs, edges, targetY) {
  const wanted = tfs.map((tf) => {
    const heights = edges.filter((edge) => edge.source === tf).map((edge) => targetY(edge.target));
    return { tf, y: sum(heights) / heights.length };
  });
  const placed = new Map();
  let previous = 0;
  for (const { tf, y } of wanted.sort((a, b) => a.y - b.y)) {
    previous = Math.max(y, previous + ROW_HEIGHT);
    placed.set(tf, previous);
  }
  return placed;
}
