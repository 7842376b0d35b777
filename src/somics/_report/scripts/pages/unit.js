// One hexagon of a map, and the features in it.

import { address } from "../data/addresses.js";
import { counted, joined } from "../data/format.js";
import { enrichmentCards } from "../parts/enrichment_cards.js";
import { MapFigure } from "../parts/map_figure.js";
import { notFound } from "../parts/missing.js";
import { profileFigure } from "../parts/profile_figure.js";
import { plainLayer } from "../pictures/map_layers.js";
import { cards, link, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function unitPage(view) {
  const { report } = view;
  const [number, mod = ""] = view.names;
  const unit = Number(number);
  const som = report.map(mod);
  if (!som?.units.includes(unit)) return notFound("Unit", number);
  const { kind } = report.modality(mod);
  const program = report.program(som.programOf(unit));
  const size = som.density[unit];
  const title = `Unit ${unit}`;
  const rings = [{ units: [unit], text: title }];
  const howToRead = `Each bar is the mean of the unit's ${kind}s over the cells of a group.`;
  return {
    kind: joined("Hexagon of a map", mod),
    title,
    lead: paragraph(
      size ? `It holds ${counted(size, kind)}.` : "It is empty: no feature lies here.",
      program && [
        " It is part of the program ",
        link(program.metacluster, address("program", [program.metacluster])),
        ` – ${program.label}.`,
      ],
    ),
    content: cards(
      tableCard(view, report.table("features").where({ unit, mod }), {
        about: "The unit's features, strongest first.",
        columns: ["feature", "symbol", "linked_genes", "highest_in", "strength"],
      }),
      size > 0 && profileFigure(view, som.profiles, unit, { name: title, howToRead }),
      enrichmentCards(view, { groupby: "unit", mod, group: String(unit) }),
      new MapFigure(view, som, plainLayer(som), { highlights: () => ({ rings }) }).element,
    ),
  };
}
