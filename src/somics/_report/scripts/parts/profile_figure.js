// One item's mean in each group of cells, with a menu of the groupings.

import { groupAddress } from "../data/addresses.js";
import { sentences } from "../data/format.js";
import { groupingNamed, meansOf } from "../data/profiles.js";
import { drawBars } from "../pictures/bars.js";
import { groupColors } from "../pictures/colors.js";
import { controlled, named, withMenu } from "../ui/controls.js";
import { button, card, note } from "../ui/dom.js";
import { saveCsv } from "../ui/download.js";
import { Figure } from "../ui/figure.js";

/** `item` is a row of the `profiles`, and `name` is what the picture's title calls it. */
export function profileFigure(view, profiles, item, { name, howToRead, key = "by" }) {
  if (!profiles?.groupings.length) return undefined;
  const options = named(profiles.groupings.map((grouping) => grouping.name));
  const draw = (by) => barsFigure(view.report, profiles, groupingNamed(profiles, by), item, name, howToRead);
  return controlled(withMenu(view, { key, label: "Cells by", options }, draw));
}

function barsFigure(report, profiles, grouping, item, name, howToRead) {
  const title = `${name} by ${grouping.name}`;
  const means = meansOf(grouping, item);
  if (!means) return card(title, undefined, note("The report had no room for these values."));
  const colors = groupColors(report, grouping);
  const bars = grouping.groups.map((group, index) => ({
    name: group,
    value: means[index],
    color: colors[index],
    href: groupAddress(report, grouping.name, group),
  }));
  const digits = (value) => (profiles.isRounded ? Number(value.toPrecision(3)) : value);
  const rows = bars.map((bar, index) => [bar.name, grouping.sizes[index], digits(bar.value)]);
  return new Figure({
    title,
    howToRead,
    leftOut: sentences("The spread between cells is not shown.", profiles.isRounded && "Means have three digits."),
    tools: button("Save CSV", () => saveCsv([["group", "n_cells", "mean"], ...rows], title)),
    draw: (width) => drawBars(bars, profiles.label, width),
  }).element;
}
