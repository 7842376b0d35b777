// The list of programs.

import { address } from "../data/addresses.js";
import { missingStep } from "../parts/missing.js";
import { link, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

const COLUMNS = ["metacluster", "groups", "genes", "tfs", "terms", "n_features", "strength", "stability", "noise"];

export function programsPage(view) {
  const { report } = view;
  const programs = report.table("metaclusters");
  const byModality = report.modalities.map(({ name, kind }) =>
    tableCard(view, programs.where({ mod: name }), {
      title: name ? `Programs of ${name}` : "Programs",
      about: `Programs of ${kind}s, strongest first and noise last.`,
      columns: COLUMNS,
      pageSize: 25,
    }),
  );
  return {
    title: "Programs",
    lead: paragraph(
      "A program is a set of genes, or of regions, that rise and fall together over the cells. It is one patch of a ",
      link("map", address("maps")),
      ", which somics calls a metacluster.",
    ),
    content: missingStep(report, "metacluster") ?? [
      byModality,
      missingStep(report, "link") ??
        tableCard(view, report.table("linked_metaclusters"), {
          columns: [
            ...["linked_metacluster", "source_metacluster", "target_metacluster", "n_links", "expected", "excess"],
            ...["dynamic", "source_noise", "target_noise"],
          ],
        }),
    ],
  };
}
