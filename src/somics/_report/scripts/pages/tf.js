// A transcription factor: its activity in each group, the TFs that share its motif, and its targets.

import { address, featureAddress, groupAddress } from "../data/addresses.js";
import { relativesOf } from "../data/findings.js";
import { distinct, distinctBy } from "../data/lists.js";
import { activityFigures } from "../parts/activity_figure.js";
import { featureProfile } from "../parts/feature_profile.js";
import { missingStep, notFound } from "../parts/missing.js";
import { networkWithMenu, whyNoNetwork } from "../parts/network_cards.js";
import { controlled, named, withMenu } from "../ui/controls.js";
import { card, cards, link, note, paragraph, separated } from "../ui/dom.js";
import { tableCard } from "../ui/table_card.js";

export function tfPage(view) {
  const { report } = view;
  const [tf] = view.names;
  const motifs = report.table("tf_motifs").where({ tf }).values("motif");
  if (!motifs.length) return notFound("TF", tf, "No motif of such a TF was scanned for.");
  const name = report.label(tf);
  const gene = report.table("features").where({ feature: tf }).first();
  const tests = report.table("regulators").where({ tf });
  const motifMenu = { key: "motif", label: "Motif", options: named(motifs) };
  const motifActivity = (motif) => activityFigures(view, "motif", motif, `Activity of ${name}'s motif ${motif}`);
  return {
    kind: "Transcription factor",
    title: name,
    lead: describe(report, gene, tests),
    content: [
      cards(
        controlled(withMenu(view, motifMenu, motifActivity)),
        gene && featureProfile(view, gene, `mRNA of ${name}`),
        relativesCard(report, tf, motifs),
        missingStep(report, "regulators") ??
          tableCard(view, tests, {
            title: "Tests in each group",
            about: "Whether the TF's sites are more open in each group, best first.",
            columns: ["trait", "group", "within", "score", "effect", "padj", "regulator", "family", "motif"],
            empty: "It was not tested.",
          }),
      ),
      whyNoNetwork(report) ?? networkWithMenu(view, { source: tf }),
      cards(
        activityFigures(view, "regulon", tf, `Activity of ${name}'s targets`),
        tableCard(view, report.table("validation").where({ source: tf }), {
          columns: ["evidence", "n", "n_supported", "share", "expected", "fold", "padj"],
        }),
      ),
    ],
  };
}

function describe(report, gene, tests) {
  const called = distinctBy(tests.where({ regulator: 1 }).records(), ({ trait, group }) => `${trait}\n${group}`);
  const groups = called.map(({ trait, group }) => link(group, groupAddress(report, trait, group)));
  return paragraph(
    groups.length > 0 && ["It is a regulator of ", separated(groups), ". "],
    tests.length > 0 && !groups.length && "It does not count as a regulator of any group. ",
    gene
      ? [
          "See also ",
          link("its gene", featureAddress(report, gene.feature, gene.mod)),
          " and the TFs that regulate it.",
        ]
      : "Its gene is not among the report's features.",
  );
}

function relativesCard(report, tf, motifs) {
  const { same, similar } = relativesOf(report, tf);
  const links = (tfs) => separated(tfs.map((other) => link(report.label(other), address("tf", [other]))));
  const motifLinks = distinct(motifs).map((motif) => link(motif, address("motif", [motif])));
  return card(
    "TFs that share its motif",
    undefined,
    note("Open sites do not tell which of these TFs is bound. Their mRNA is the only evidence between them."),
    paragraph("Its motifs: ", separated(motifLinks), "."),
    same.length > 0 && paragraph("With the same motif: ", links(same), "."),
    similar.length > 0 && paragraph("With a motif that finds largely the same regions: ", links(similar), "."),
    !same.length && !similar.length && paragraph("No other TF of the scan has such a motif."),
  );
}
