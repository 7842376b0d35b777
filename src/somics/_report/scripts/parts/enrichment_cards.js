// The gene sets, motifs and region sets that are enriched in a group of features.

import { tableCard } from "../ui/table_card.js";

const KINDS = [
  { table: "gene_set_enrichment", step: "enrich_gene_sets", columns: ["term", "fold", "padj", "genes"] },
  { table: "motif_enrichment", step: "enrich_motifs", columns: ["name", "motif", "count", "fold", "padj"] },
  { table: "region_enrichment", step: "enrich_regions", columns: ["term", "count", "fold", "padj"] },
];

/** `conditions` pick the tests. "None" is said only of a run whose settings pass `wasTested`. */
export function enrichmentCards(view, conditions, wasTested = () => false) {
  const { report } = view;
  return KINDS.map(({ table, step, columns }) => {
    const runs = report.settings.filter((run) => run.step === step);
    const empty = runs.some((run) => wasTested(Object.fromEntries(run.settings))) && "None is enriched.";
    return tableCard(view, report.table(table).where(conditions), { columns, empty });
  });
}
