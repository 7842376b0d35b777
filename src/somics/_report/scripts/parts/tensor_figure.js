// The cells in two of the tensor's factors, with menus for the factors and the colours.

import { groupAddress } from "../data/addresses.js";
import { formatNumber } from "../data/format.js";
import { range } from "../data/lists.js";
import { groupColors } from "../pictures/colors.js";
import { drawScatter } from "../pictures/scatter.js";
import { controlled, named, withMenu } from "../ui/controls.js";
import { Figure } from "../ui/figure.js";

/** With a `factor`, that one is always on the horizontal axis. */
export function tensorFigure(view, factor) {
  const { axes, groupings } = view.report.tensor;
  const all = range(axes.length).map((index) => ({ value: String(index), text: `Factor ${index}` }));
  const across = { key: "x", label: "Across", options: factor === undefined ? all : [all[factor]] };
  const up = (x) => ({ key: "y", label: "Up", options: all.length > 1 ? all.filter(({ value }) => value !== x) : all });
  const names = groupings.length ? groupings.map(({ name }) => name) : [""];
  const colors = { key: "color", label: "Colour by", options: named(names) };
  const withColors = (x, y) => withMenu(view, colors, (by) => scatterFigure(view.report, x, y, by));
  return controlled(withMenu(view, across, (x) => withMenu(view, up(x), (y) => withColors(x, y))));
}

function scatterFigure(report, x, y, by) {
  const { axes, groupings, nCells } = report.tensor;
  const grouping = groupings.find(({ name }) => name === by);
  const colors = grouping && groupColors(report, grouping);
  const groups = (grouping?.groups ?? []).map((name, index) => ({
    name,
    color: colors[index],
    href: groupAddress(report, by, name),
  }));
  const axis = (factor) => ({ name: `Factor ${factor} (SD of cells)`, values: axes[factor] });
  const nDrawn = axes[x].length;
  return new Figure({
    title: `Cells in factors ${x} and ${y}`,
    howToRead: `Each point is a cell${by && `, coloured by ${by}`}. A factor separates the groups that lie apart along its axis.`,
    leftOut: nDrawn < nCells && `A random ${formatNumber(nDrawn)} of ${formatNumber(nCells)} cells are drawn.`,
    draw: (width) => drawScatter({ x: axis(x), y: axis(y), groups, codes: grouping?.codes }, width),
  }).element;
}
