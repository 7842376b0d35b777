// A gene set or a region set: where it is enriched.

import { namesPrograms } from "../data/addresses.js";
import { capitalized, sentences } from "../data/format.js";
import { notFound } from "../parts/missing.js";
import { overlayFigures } from "../parts/overlay_figures.js";
import { programProfile } from "../parts/program_profile.js";
import { cards, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function termPage(view) {
  const { report } = view;
  const [term] = view.names;
  const tables = ["gene_set_enrichment", "region_enrichment"].map((name) => report.table(name).where({ term }));
  const tested = report.table("terms").where({ term }).first();
  const best = tables.find((table) => table.length)?.first();
  if (!tested && !best) return notFound("Term", term, "No such set was tested.");
  const program = best && namesPrograms(best.groupby) && report.program(best.group);
  const columns = ["group", "count", "fold", "padj", "genes"];
  const leftOut = tables.map((table) => table.content.leftOut);
  return {
    kind: capitalized(tested?.kind ?? "term"),
    title: term,
    lead: paragraph(
      best
        ? `It is most enriched in ${best.group}${program ? ` – ${program.label}` : ""}.`
        : sentences("It was tested, and the report has no group of features in which it is enriched.", ...leftOut),
    ),
    content: [
      tables.map((table) =>
        tableCard(view, table, {
          title: table.content.name === "gene_set_enrichment" ? "Where it is enriched" : "Regions that overlap it",
          about: "The programs, or other groups of features, in which the set is significant. Best first.",
          columns,
        }),
      ),
      cards(
        program && programProfile(view, program),
        overlayFigures(view, "gene set", () => term),
      ),
    ],
  };
}
