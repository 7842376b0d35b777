// The network, or one TF's part of it, in all cells or in one group: a picture of the best edges and a table of all.

import { counted, formatNumber, joined, sentences } from "../data/format.js";
import { distinct } from "../data/lists.js";
import { drawGraph } from "../pictures/graph.js";
import { controlled, withMenu } from "../ui/controls.js";
import { card, cards, note } from "../ui/dom.js";
import { Figure } from "../ui/figure.js";
import { tableCard } from "../ui/table_card.js";
import { missingStep } from "./missing.js";

const N_TFS = 8;
const N_EDGES = 24;
export const EDGE_COLUMNS = ["source", "source_symbol", "target", "target_symbol", "sign", "score", "n_cres", "known"];

/** Says why there is no network, if there is none. */
export function whyNoNetwork(report) {
  if (report.whyNoEdges) return card("Network", undefined, note(report.whyNoEdges));
  return missingStep(report, "network");
}

/** `conditions` pick edges, as in `Table.where`. */
export function networkWithMenu(view, conditions = {}) {
  const { report } = view;
  const byGroup = report.table("group_network");
  const traits = report.traits.filter((trait) => byGroup.column("trait")?.levels.includes(trait));
  const groups = traits.flatMap((trait) => report.grouping(trait).groups.map((group) => ({ trait, group })));
  const keyOf = ({ trait, group }) => `${trait}:${group}`;
  const options = [
    { value: "", text: "all cells" },
    ...groups.map((own) => ({ value: keyOf(own), text: joined(own.group, traits.length > 1 && own.trait) })),
  ];
  const draw = (key) => {
    const chosen = groups.find((own) => keyOf(own) === key);
    const edges = chosen ? byGroup.where(chosen) : report.table("network");
    return networkCards(view, edges.where(conditions), chosen?.group ?? "all cells");
  };
  return controlled(withMenu(view, { key: "in", label: "Edges at work in", options }, draw));
}

/** `cells` names the cells that the `edges` are at work in. */
export function networkCards(view, edges, cells) {
  if (!edges.length) {
    return card(`Network in ${cells}`, undefined, note(sentences("There is no such edge.", edges.content.leftOut)));
  }
  const drawn = bestEdges(edges);
  const nTfs = distinct(drawn.map((edge) => edge.source)).length;
  const figure = new Figure({
    title: `Network in ${cells}`,
    howToRead: "Each line is a predicted edge from a TF to a gene, thicker for a higher score.",
    leftOut:
      drawn.length < edges.length &&
      sentences(
        `It shows ${drawn.length} of ${formatNumber(edges.length)} edges:`,
        nTfs > 1 ? `the best of each of the first ${counted(nTfs, "TF")}.` : "the best.",
        edges.content.leftOut,
      ),
    draw: (width) => drawGraph(view.report, drawn, width),
  });
  const columns = [...EDGE_COLUMNS, "why_unknown"];
  return cards(figure.element, tableCard(view, edges, { title: "Edges", columns, pageSize: 15 }));
}

function bestEdges(edges) {
  const tfs = distinct(edges.values("source")).slice(0, N_TFS);
  const nEach = Math.floor(N_EDGES / tfs.length);
  return tfs.flatMap((source) => edges.where({ source }).slice(0, nEach).records());
}
