// The first page: what the data are, and what was found in each group of cells.

import { address, featureAddress } from "../data/addresses.js";
import { markersOf, programsOf, regulatorsOf, termsOf } from "../data/findings.js";
import { counted, formatNumber, sentences, withoutTermId } from "../data/format.js";
import { describeMissing } from "../parts/missing.js";
import { controlled, named, withMenu } from "../ui/controls.js";
import { card, cards, html, link, listed, note, paragraph, separated } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

const N_GENES = 6;
const N_REGIONS = 2;
const N_REGULATORS = 5;
const N_TERMS = 2;
const N_PROGRAMS = { gene: 2, region: 1 }; // of each modality
const MAIN_STEPS = ["metacluster", "regulators", "enrich_gene_sets", "network"];
const VALUES = new Map(
  Object.entries({
    rates: "rates",
    counts: "counts",
    linear: "normalised values",
    log: "log values",
    signed: "signed values",
  }),
);

export function findingsPage(view) {
  const { report } = view;
  const byTrait = { key: "by", label: "Cells by", options: named(report.groupings.map(({ name }) => name)) };
  return {
    title: document.getElementById("title").textContent,
    lead: [describeData(report), describeResults(report)],
    content: [
      controlled(withMenu(view, byTrait, (trait) => groupsCard(report, trait))),
      note(report.groupingsNote),
      cards(trendCards(view)),
      !report.groupings.length && withoutGroups(view),
      missingCard(report),
    ],
  };
}

function describeData(report) {
  const parts = report.modalities.map(({ name, kind, nCells, nFeatures, values }) => {
    const about = [name, values && (VALUES.get(values) ?? `${values} values`)].filter(Boolean).join(", ");
    return sentences(`${counted(nFeatures, kind)} in ${counted(nCells, "cell")}`, about && `(${about})`);
  });
  return paragraph("The data are ", listed(parts), ".");
}

function describeResults(report) {
  const programs = report.table("metaclusters").where({ noise: 0 });
  const found = [
    programs.length > 0 && [
      link(counted(programs.length, "program"), address("programs")),
      " (sets of genes or regions that vary together)",
    ],
    report.table("links").length > 0 && link("links from regions to genes", address("tables", ["links"])),
    report.table("network").exists && link("a network of TFs and their targets", address("network")),
    report.tensor && link(counted(report.table("tensor_factors").length, "tensor factor"), address("tensor")),
  ].filter(Boolean);
  const missing = MAIN_STEPS.map((step) => report.missing(step)?.gives.toLowerCase()).filter(Boolean);
  return paragraph(
    found.length > 0 && ["The analysis found ", listed(found), ". "],
    missing.length > 0 && `Not computed: ${missing.join(", ")}; the end of this page says what that needs. `,
    report.whyNoEdges,
  );
}

function groupsCard(report, trait) {
  const { groups, sizes } = report.grouping(trait);
  const columns = findingColumns(report, trait);
  const headings = columns.map(({ heading, meaning }) =>
    html("th", { scope: "col", "data-heading": heading }, heading, note(meaning)),
  );
  const rows = groups.map((group, index) => {
    const name = [link(group, address("group", [trait, group])), note(counted(sizes[index], "cell"))];
    const cells = columns.map(({ heading, find, separator, wasTested = () => true }) => {
      const found = find(group);
      const nothing = html("span", { class: "note" }, wasTested(group) ? "none found" : "no test of its own");
      const content = found.length ? separated(found, separator) : nothing;
      return html("td", { "data-heading": heading }, html("div", {}, content));
    });
    return html("tr", {}, html("th", { scope: "row" }, name), cells);
  });
  const head = html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Group"), headings));
  const isTested = report.settings.some((run) => Object.fromEntries(run.settings).trait === trait);
  return card(
    `What marks each group of ${trait}`,
    undefined,
    note(
      sentences(
        `The best few findings for each of ${formatNumber(groups.length)} groups. Each link leads to its evidence.`,
        !isTested && `No step has tested ${trait}, so this only describes the groups' means.`,
      ),
    ),
    html("table", { class: "findings" }, head, html("tbody", {}, rows)),
  );
}

/** Each column has a `heading`, a `meaning`, and `find(group)`, which returns links. A reference fails `wasTested`. */
function findingColumns(report, trait) {
  const hasPrograms = report.table("group_programs").exists && report.traits.includes(trait);
  const kind = report.modalitiesOf("gene").length ? "gene" : "region";
  return [
    hasPrograms && {
      heading: "Programs",
      meaning: "highest in the group, with their genes",
      find: (group) => programLinks(report, trait, group),
      separator: "",
    },
    {
      heading: kind === "gene" ? "Genes" : "Regions",
      meaning: "higher than in the other cells",
      find: (group) =>
        markersOf(report, trait, group, kind)
          .slice(0, kind === "gene" ? N_GENES : N_REGIONS)
          .records()
          .map(({ feature, symbol, mod }) => link(symbol || feature, featureAddress(report, feature, mod))),
    },
    report.table("regulators").where({ trait }).length > 0 && {
      heading: "Regulators",
      meaning: "TFs whose sites are more open",
      wasTested: (group) => report.table("regulators").where({ trait, group }).length > 0,
      find: (group) =>
        regulatorsOf(report, trait, group)
          .firstOfEach("tf")
          .slice(0, N_REGULATORS)
          .records()
          .map(({ tf, symbol }) => link(symbol || tf, address("tf", [tf]))),
    },
    hasPrograms &&
      report.table("gene_set_enrichment").exists && {
        heading: "Terms",
        meaning: "enriched in its programs",
        find: (group) =>
          termsOf(report, trait, group)
            .slice(0, N_TERMS)
            .values("term")
            .map((term) => link(withoutTermId(term), address("term", [term]))),
        separator: "; ",
      },
  ].filter(Boolean);
}

function programLinks(report, trait, group) {
  const programs = programsOf(report, trait, group);
  const best = report.modalities.flatMap(({ name, kind }) =>
    programs.where({ mod: name }).slice(0, N_PROGRAMS[kind]).records(),
  );
  return best.map(({ metacluster, genes }) => {
    const firstGenes = genes.split(", ").slice(0, 3).join(", ");
    return html("div", {}, link(metacluster, address("program", [metacluster])), " ", firstGenes);
  });
}

/** The significant tests whose contrast is no group of cells, such as a slope over time. */
function trendCards(view) {
  const { report } = view;
  const trends = (name, flag) => {
    const tests = report.table(name).where({ [flag]: 1 });
    const isTrend = ({ trait, group }) => !report.hasGroup(trait, group) && (group === trait || group.includes(" × "));
    return tests.withRows(tests.rows.filter((row) => isTrend(tests.record(row))));
  };
  return [
    tableCard(view, trends("associations", "significant"), {
      title: "Programs with a trend or an interaction",
      columns: ["metacluster", "label", "group", "within", "effect", "padj", "noise"],
    }),
    tableCard(view, trends("regulators", "regulator"), {
      title: "Regulators with a trend or an interaction",
      columns: ["tf", "symbol", "group", "within", "score", "padj"],
    }),
  ];
}

function withoutGroups(view) {
  const { report } = view;
  const columns = ["metacluster", "n_features", "genes", "tfs", "terms", "strength", "noise"];
  return [
    note("The cells have no annotation with groups, such as cell types, so the findings are not given by group."),
    tableCard(view, report.table("metaclusters"), { columns, pageSize: 20 }),
    tableCard(view, report.table("tensor_factors")),
  ];
}

function missingCard(report) {
  if (!report.missingSteps.length) return undefined;
  const entries = report.missingSteps.map((missing) => [
    html("dt", {}, missing.gives),
    html("dd", {}, describeMissing(missing)),
  ]);
  return card("Not in this report", undefined, html("dl", {}, entries));
}
