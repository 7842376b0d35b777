// A pair of linked programs: both sides, and the links between them.

import { address } from "../data/addresses.js";
import { counted, formatNumber } from "../data/format.js";
import { enrichmentCards } from "../parts/enrichment_cards.js";
import { notFound } from "../parts/missing.js";
import { programProfile } from "../parts/program_profile.js";
import { cards, link, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function pairPage(view) {
  const { report } = view;
  const [name] = view.names;
  const pair = report.table("linked_metaclusters").where({ linked_metacluster: name }).first();
  if (!pair) return notFound("Pair of linked programs", name);
  const source = report.program(pair.source_metacluster);
  const target = report.program(pair.target_metacluster);
  const describe = ({ metacluster, label, noise }) => [
    link(metacluster, address("program", [metacluster])),
    ` – ${noise ? "mostly noise" : label} –`,
  ];
  return {
    kind: "Pair of linked programs",
    title: name,
    lead: paragraph(
      [describe(source), ` has ${counted(pair.n_links, "link")} to `, describe(target)],
      ` where chance would give ${formatNumber(pair.expected)}.`,
      pair.dynamic === 1 && " The pair is dynamic: both programs change in the same groups of cells.",
    ),
    content: cards(
      programProfile(view, source),
      programProfile(view, target),
      tableCard(view, report.table("links").where({ linked_metacluster: name }), {
        columns: ["source", "target", "target_symbol", "score", "distance", "correlation"],
      }),
      enrichmentCards(view, { groupby: "linked", group: name }),
    ),
  };
}
