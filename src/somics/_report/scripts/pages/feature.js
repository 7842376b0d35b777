// A gene or a region: its own values, its program, its links and its edges.

import { address, groupAddress } from "../data/addresses.js";
import { capitalized, formatNumber, joined } from "../data/format.js";
import { notInData } from "../data/search.js";
import { featureProfile } from "../parts/feature_profile.js";
import { MapFigure } from "../parts/map_figure.js";
import { missingStep, notFound } from "../parts/missing.js";
import { EDGE_COLUMNS, whyNoNetwork } from "../parts/network_cards.js";
import { plainLayer } from "../pictures/map_layers.js";
import { cards, link, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function featurePage(view) {
  const { report, page: kind } = view;
  const [name, wantedMod] = view.names;
  const isWanted = (mod) => (wantedMod === undefined ? report.modality(mod).kind === kind : mod === wantedMod);
  const feature = report.table("features").where({ feature: name, mod: isWanted }).first();
  if (!feature) return notFound(capitalized(kind), name, notInData(report, name));
  const own = { feature: name, mod: feature.mod };
  return {
    kind: joined(capitalized(kind), feature.mod, feature.symbol && name),
    title: feature.symbol || name,
    lead: [describe(report, feature), describePlace(report, feature)],
    content: cards(
      featureProfile(view, feature, feature.symbol || name),
      linksCard(view, feature),
      kind === "gene" ? regulatorsCard(view, name) : sitesCard(view, feature),
      mapCard(view, feature),
      tableCard(view, report.table("tensor_loadings").where(own), {
        title: "Tensor factors",
        about: "The factors that have this feature at one of their ends.",
        columns: ["factor", "direction", "loading"],
      }),
      tableCard(view, report.table("tensor_features").where(own), {
        title: "Selected by the tensor",
        about: "The traits that this feature follows through the factors.",
        columns: ["trait", "group", "direction", "score", "padj"],
      }),
    ),
  };
}

function describe(report, feature) {
  const { highest_in: highest, chrom, start, end } = feature;
  const trait = report.modality(feature.mod).profiles?.groupings[0]?.name;
  const isTf = report.table("tf_motifs").where({ tf: feature.feature }).length > 0;
  return paragraph(
    highest && ["Its mean is highest in ", link(highest, groupAddress(report, trait, highest)), ". "],
    chrom && `It lies at ${chrom}:${formatNumber(start)}${end > start + 1 ? `–${formatNumber(end)}` : ""}. `,
    isTf && ["It is a TF: see ", link("its activity and targets", address("tf", [feature.feature])), "."],
  );
}

function describePlace(report, feature) {
  if (!report.map(feature.mod)) return undefined;
  if (Number.isNaN(feature.unit)) {
    return paragraph("It is not on the map: it was masked, constant, or seen in too few cells.");
  }
  const unit = link(`unit ${feature.unit}`, address("unit", [feature.unit, feature.mod]));
  const program = report.program(feature.metacluster);
  if (!program) return paragraph("It lies in ", unit, " of the map.");
  const label = program.noise ? "which is mostly noise" : program.label;
  const name = link(program.metacluster, address("program", [program.metacluster]));
  const patch = report.map(feature.mod).programOf(feature.unit);
  const place = patch === program.metacluster ? " of the map." : `, which the map draws as part of ${patch}.`;
  return paragraph("It belongs to the program ", name, ` – ${label} – and lies in `, unit, place);
}

function linksOf(report, { feature, mod }) {
  const links = report.table("links");
  return links.where({ source: feature, source_mod: mod }).or(links.where({ target: feature, target_mod: mod }));
}

const linksCard = (view, feature) =>
  missingStep(view.report, "link") ??
  tableCard(view, linksOf(view.report, feature), {
    columns: ["source", "target", "target_symbol", "score", "distance", "correlation"],
    empty: "It has no link that is strong enough to be listed.",
  });

const regulatorsCard = (view, gene) =>
  whyNoNetwork(view.report) ??
  tableCard(view, view.report.table("network").where({ target: gene }), {
    title: "TFs that may regulate it",
    columns: [...EDGE_COLUMNS.filter((name) => !name.startsWith("target")), "why_unknown"],
    empty: "No edge leads to this gene.",
  });

const sitesCard = (view, { feature, mod }) =>
  whyNoNetwork(view.report) ??
  tableCard(view, view.report.table("network_sites").where({ region: feature, mod }), {
    title: "Sites that are likely to be bound",
    about: "The sites in this region that give edges of the network. A score leads to its edge.",
    columns: ["source", "source_symbol", "target", "target_symbol", "score", "start", "end", "strand", "pval"],
    empty: "No edge goes through this region.",
  });

function mapCard(view, feature) {
  const som = view.report.map(feature.mod);
  if (!som || Number.isNaN(feature.unit)) return undefined;
  const rings = [{ units: [feature.unit], text: feature.symbol || feature.feature }];
  return new MapFigure(view, som, plainLayer(som), { highlights: () => ({ rings }) }).element;
}
