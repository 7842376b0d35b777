// A program: where it is high, its members, its terms and TFs, and the programs that it is linked to.

import { address, groupAddress } from "../data/addresses.js";
import { CLEAR_EXCESS, N_OUTLINED_PARTNERS, pairsOf } from "../data/findings.js";
import { counted, formatNumber, joined } from "../data/format.js";
import { enrichmentCards } from "../parts/enrichment_cards.js";
import { MapFigure } from "../parts/map_figure.js";
import { missingStep, notFound } from "../parts/missing.js";
import { programOutlines } from "../parts/program_highlights.js";
import { programProfile } from "../parts/program_profile.js";
import { programLayer } from "../pictures/map_layers.js";
import { cards, html, link, paragraph, separated } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function programPage(view) {
  const { report } = view;
  const [name] = view.names;
  const program = report.program(name);
  if (!program) return notFound("Program", name);
  const { mod, noise } = program;
  const { kind } = report.modality(mod);
  const isOfPrograms = (groupby) => groupby === "metacluster" || groupby === "linked";
  // Motifs and region sets are tested in programs on the way to linked programs; gene sets are not.
  const wasTested = (run) =>
    !noise && run.mod === mod && (run.method ? isOfPrograms(run.groupby) : run.groupby === "metacluster");
  return {
    kind: joined(`Program of ${kind}s`, name),
    title: program.label,
    lead: [
      noise === 1 &&
        html(
          "p",
          { class: "caution" },
          "This program is noise: most of its features have no signal. Do not interpret it.",
        ),
      describe(report, program, kind),
      describeTfs(report, program),
    ],
    content: cards(
      programProfile(view, program),
      tableCard(view, report.table("features").where({ metacluster: name, mod }), {
        title: kind === "gene" ? "Genes" : "Regions",
        about: "The program's members, strongest first.",
        columns: ["feature", "symbol", "linked_genes", "highest_in", "strength"],
        pageSize: 12,
      }),
      enrichmentCards(view, { group: name, groupby: isOfPrograms }, wasTested),
      missingStep(report, "associate") ??
        tableCard(view, report.table("associations").where({ metacluster: name }), {
          title: "Tests",
          about: "The program against each trait, largest effect first.",
          columns: ["trait", "group", "within", "effect", "log2_fold_change", "padj", "significant"],
        }),
      tableCard(view, pairsOf(report, name), {
        columns: ["linked_metacluster", "n_links", "expected", "excess", "dynamic", "source_noise", "target_noise"],
      }),
      mapCards(view, name),
    ),
  };
}

function describe(report, program, kind) {
  const trait = report.traits[0];
  const marked = report.table("group_programs").where({ trait, metacluster: program.metacluster });
  const groups = marked.values("group").map((group) => link(group, groupAddress(report, trait, group)));
  return paragraph(
    `${counted(program.n_features, kind)} that vary together over the cells`,
    groups.length > 0 && [", and are highest in ", separated(groups)],
    `. Their strength, the share of signal from 0 to 1, is ${formatNumber(program.strength)}.`,
    Number.isFinite(program.stability) &&
      ` Of their pairs, ${Math.round(100 * program.stability)} % stay together when the analysis is repeated.`,
  );
}

function describeTfs(report, program) {
  const known = report.table("tf_motifs").firstOfEach("tf").values("tf");
  const links = program.tfs
    .split(", ")
    .filter(Boolean)
    .map((name) => {
      const tf = known.find((other) => report.label(other).toLowerCase() === name.toLowerCase());
      return link(name, tf && address("tf", [tf]));
    });
  return links.length > 0 && paragraph("Its most likely TFs are ", separated(links), ".");
}

function mapCards(view, name) {
  return view.report.maps.map((som) => {
    const outlines = programOutlines(view.report, som, name);
    if (!outlines.length) return undefined;
    const howToRead =
      !som.programs.names.includes(name) &&
      `Outlined: those of the first ${N_OUTLINED_PARTNERS} linked programs whose excess is over ${CLEAR_EXCESS}.`;
    return new MapFigure(view, som, programLayer(som), { highlights: () => ({ outlines }), howToRead }).element;
  });
}
