// An edge of the network: its sign, its regions and their sites.

import { address } from "../data/addresses.js";
import { counted, formatNumber, sentences } from "../data/format.js";
import { activityFigures } from "../parts/activity_figure.js";
import { featureProfile } from "../parts/feature_profile.js";
import { notFound } from "../parts/missing.js";
import { cards, html, link, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function edgePage(view) {
  const { report } = view;
  const [source = "", target = ""] = view.names;
  const title = `${report.label(source)} → ${report.label(target)}`;
  const network = report.table("network");
  const edge = network.where({ source, target }).first();
  if (!edge) return notFound("Edge", title, sentences("This report has no such edge.", network.content.leftOut));
  const sites = report.table("network_sites").where({ source, target });
  const regions = sites.firstOfEach("region");
  const regionNames = new Set(regions.values("region"));
  const gene = report.table("features").where({ feature: target }).first();
  return {
    kind: "Edge of the network",
    title,
    lead: [describe(report, edge, sites), describeSign(report, edge)],
    content: [
      tableCard(view, sites, {
        title: "Regions and sites",
        about: "Each match of the TF's motif in the regions of this edge, best region first.",
        columns: ["region", "score", "motif", "start", "end", "strand", "pval", "enriched"],
        pageSize: 15,
        isWhole: true,
      }),
      cards(
        activityFigures(view, "motif", regions.first()?.motif, `Activity of ${report.label(source)}'s motif`),
        gene && featureProfile(view, gene, report.label(target)),
        tableCard(view, report.table("group_network").where({ source, target }), {
          title: "Groups in which it is at work",
          about: "The groups of cells in which a region of the edge is open and the TF expressed.",
          columns: ["trait", "group", "score"],
        }),
        tableCard(view, report.table("links").where({ target, source: (region) => regionNames.has(region) }), {
          title: "Links of its regions",
          about: "How each of the edge's regions is linked to the gene.",
          columns: ["source", "score", "distance", "correlation"],
        }),
      ),
    ],
  };
}

const describe = (report, { source, target, score, n_cres: nRegions }, sites) =>
  paragraph(
    link(report.label(source), address("tf", [source])),
    " may regulate ",
    link(report.label(target), address("gene", [target])),
    ` through ${counted(sites.length, "site")} in ${counted(nRegions, "region")}.`,
    ` The evidence for this prediction is ${formatNumber(score)}, on a scale from 0 to 1.`,
  );

function describeSign(report, { source, target, sign, correlation, why_unknown: whyUnknown }) {
  if (sign === "unknown") return paragraph("The sign is ", html("strong", {}, sign), `: ${whyUnknown}.`);
  const change = sign === "activates" ? "rises" : "falls";
  return paragraph(
    "It ",
    html("strong", {}, sign),
    `: ${report.label(target)} ${change} where the sites of ${report.label(source)} are open`,
    ` (r = ${formatNumber(correlation)}).`,
  );
}
