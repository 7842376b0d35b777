// A motif: its TFs, its activity, and where it is enriched.

import { address } from "../data/addresses.js";
import { formatNumber, joined } from "../data/format.js";
import { activityFigures } from "../parts/activity_figure.js";
import { missingStep, notFound } from "../parts/missing.js";
import { overlayFigures } from "../parts/overlay_figures.js";
import { cards, html, link, paragraph, separated } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function motifPage(view) {
  const { report } = view;
  const [id] = view.names;
  const motif = report.table("motifs").where({ motif: id }).first();
  if (!motif) return notFound("Motif", id);
  const tfs = report.table("tf_motifs").where({ motif: id }).values("tf");
  const tfLinks = tfs.map((tf) => link(report.label(tf), address("tf", [tf])));
  return {
    kind: joined("Motif", id),
    title: motif.name,
    lead: paragraph(
      ["Its consensus is ", html("code", {}, motif.consensus), ". "],
      `It has a site in ${formatNumber(motif.n_regions)} of ${formatNumber(motif.n_scanned)} scanned regions.`,
      tfs.length > 0 && [" It is a motif of ", separated(tfLinks), "."],
    ),
    content: cards(
      activityFigures(view, "motif", id, `Activity of ${motif.name}`),
      missingStep(report, "enrich_motifs") ??
        tableCard(view, report.table("motif_enrichment").where({ motif: id }), {
          title: "Where it is enriched",
          about: "The programs, or other groups of regions, that hold it significantly often. Best first.",
          columns: ["group", "count", "expected", "fold", "padj"],
          empty: "It is enriched in no group of regions.",
        }),
      overlayFigures(view, "motif", (overlay) => overlay.names[overlay.ids.indexOf(id)]),
    ),
  };
}
