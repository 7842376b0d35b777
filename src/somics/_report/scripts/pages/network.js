// The network in all cells or in one group, and the regulators of each group.

import { missingStep } from "../parts/missing.js";
import { networkWithMenu, whyNoNetwork } from "../parts/network_cards.js";
import { paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function networkPage(view) {
  const { report } = view;
  return {
    title: "Network",
    lead: paragraph(
      "An edge says that a transcription factor (TF) has a site, likely to be bound, in a region that is linked to a ",
      "gene. Edges are predictions from sequence and openness, to be tested.",
    ),
    content: [
      whyNoNetwork(report) ?? networkWithMenu(view),
      missingStep(report, "regulators") ??
        tableCard(view, report.table("regulators").where({ regulator: 1 }), {
          columns: ["tf", "symbol", "trait", "group", "within", "score", "effect", "padj", "log2_fold_change", "motif"],
          empty: "No TF is significant in any group.",
          pageSize: 12,
        }),
      tableCard(view, report.table("validation")),
    ],
  };
}
