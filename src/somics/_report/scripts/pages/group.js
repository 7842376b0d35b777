// A group of cells: its programs, markers, regulators, terms and network.

import { markersOf, programsOf, regulatorsOf, termsOf } from "../data/findings.js";
import { counted } from "../data/format.js";
import { sum } from "../data/lists.js";
import { MapFigure } from "../parts/map_figure.js";
import { missingStep, notFound } from "../parts/missing.js";
import { networkCards, whyNoNetwork } from "../parts/network_cards.js";
import { differenceLayer } from "../pictures/map_layers.js";
import { card, cards, note, paragraph } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function groupPage(view) {
  const { report } = view;
  const [trait, group] = view.names;
  if (!report.hasGroup(trait, group)) return notFound("Group of cells", group);
  const { groups, sizes } = report.grouping(trait);
  const size = sizes[groups.indexOf(group)];
  const hasPrograms = report.traits.includes(trait);
  const maps = report.maps.map((som) => {
    const layer = differenceLayer(som, trait, group, "", true);
    return layer && new MapFigure(view, som, layer).element;
  });
  return {
    kind: "Group of cells",
    title: group,
    lead: paragraph(`${counted(size, "cell")} have this ${trait}: ${((100 * size) / sum(sizes)).toFixed(1)} % of all.`),
    content: [
      cards(
        hasPrograms && programsCard(view, trait, group),
        markersCard(view, trait, group, "gene"),
        regulatorsCard(view, trait, group),
        hasPrograms && termsCard(view, trait, group),
        markersCard(view, trait, group, "region"),
        tableCard(view, report.table("tensor_features").where({ trait, group }), {
          columns: ["feature", "symbol", "direction", "score", "padj"],
        }),
        tableCard(view, report.table("associations").where({ trait, group, significant: 1 }), {
          title: "Significant tests of programs",
          columns: ["metacluster", "label", "within", "effect", "padj", "noise"],
        }),
      ),
      whyNoNetwork(report) ?? groupNetwork(view, trait, group),
      cards(maps),
    ],
  };
}

const programsCard = (view, trait, group) =>
  missingStep(view.report, "metacluster") ??
  tableCard(view, programsOf(view.report, trait, group), {
    title: "Programs",
    about: `The programs that are highest in ${group}, largest effect first.`,
    columns: ["metacluster", "genes", "high_in", "effect", "padj"],
    empty: "No program is highest in this group.",
  });

function markersCard(view, trait, group, kind) {
  if (!view.report.modalitiesOf(kind).length) return undefined;
  return tableCard(view, markersOf(view.report, trait, group, kind), {
    title: kind === "gene" ? "Genes" : "Regions",
    columns: ["feature", "symbol", "linked_genes", "effect", "mean", "mean_of_others"],
    empty: `No ${kind} is clearly higher in this group than in the other cells.`,
  });
}

function regulatorsCard(view, trait, group) {
  const { report } = view;
  const ranked = report.table("regulators").where({ trait });
  let empty = "No TF is significant in this group.";
  if (!ranked.length) empty = `som.tl.regulators has not run for ${trait}.`;
  else if (!ranked.where({ group }).length) empty = "This group has no test of its own: others are compared with it.";
  const columns = ["tf", "symbol", "within", "score", "effect", "padj", "log2_fold_change"];
  return missingStep(report, "regulators") ?? tableCard(view, regulatorsOf(report, trait, group), { columns, empty });
}

const termsCard = (view, trait, group) =>
  missingStep(view.report, "enrich_gene_sets") ??
  tableCard(view, termsOf(view.report, trait, group), {
    title: "Terms",
    about: "The gene sets that are enriched in the group's programs, those of genes first, without near-synonyms.",
    columns: ["term", "group", "fold", "padj"],
    empty: "No gene set is enriched in the group's programs.",
  });

function groupNetwork(view, trait, group) {
  const ofTrait = view.report.table("group_network").where({ trait });
  if (ofTrait.length) return networkCards(view, ofTrait.where({ group }), group);
  return card("Network", undefined, note(`The report holds no networks by ${trait}. som.get.network gives them.`));
}
