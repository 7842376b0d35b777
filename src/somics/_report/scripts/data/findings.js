// What the results say about a group of cells or a program. Every page asks here, so that all agree.

import { distinctBy } from "./lists.js";

export const CLEAR_EXCESS = 3;
export const N_OUTLINED_PARTNERS = 3;

export const programsOf = (report, trait, group) => report.table("group_programs").where({ trait, group });

export function markersOf(report, trait, group, kind) {
  return report.table("markers").where({ trait, group, mod: (mod) => report.modality(mod).kind === kind });
}

export const regulatorsOf = (report, trait, group) => report.table("regulators").where({ trait, group, regulator: 1 });

/** The gene sets of a group's programs, without near-synonyms. Programs of genes, the more direct evidence, come first. */
export function termsOf(report, trait, group) {
  const tests = report.table("gene_set_enrichment").where({ groupby: "metacluster", redundant: 0 });
  const ofKind = (kind) => programsOf(report, trait, group).where({ mod: (mod) => report.modality(mod).kind === kind });
  const programs = ["gene", "region"].flatMap((kind) => ofKind(kind).values("metacluster"));
  const rows = programs.flatMap((program) => tests.where({ group: program }).rows);
  return tests.withRows(rows).firstOfEach("term");
}

/** The pairs of linked programs that one is part of, largest excess first. */
export function pairsOf(report, program) {
  const pairs = report.table("linked_metaclusters");
  return pairs.where({ source_metacluster: program }).or(pairs.where({ target_metacluster: program }));
}

/** The other programs of its first `pairsOf`, as far as their excess is clear. */
export function clearPartners(report, program) {
  const clear = pairsOf(report, program).where({ excess: (excess) => excess > CLEAR_EXCESS });
  const first = clear.slice(0, N_OUTLINED_PARTNERS).records();
  return first.map((pair) => (pair.source_metacluster === program ? pair.target_metacluster : pair.source_metacluster));
}

/** The other TFs that have one of a TF's motifs (`same`), or only one that is like them (`similar`). */
export function relativesOf(report, tf) {
  const pairs = report.table("tf_motifs");
  const motifs = new Set(pairs.where({ tf }).values("motif"));
  const alike = new Set(
    report
      .table("similar_motifs")
      .where({ motif: (motif) => motifs.has(motif) })
      .values("similar"),
  );
  const tfsWith = (wanted) =>
    pairs
      .where({ motif: (motif) => wanted.has(motif), tf: (other) => other !== tf })
      .firstOfEach("tf")
      .values("tf");
  const same = tfsWith(motifs);
  return { same, similar: tfsWith(alike).filter((other) => !same.includes(other)) };
}

/** Names a test's contrast, with its stratum if it has one. */
export const contrastOf = (test) => (test.within ? `${test.group} in ${test.within}` : test.group);

export const contrastsOf = (tests) => distinctBy(tests.records(), contrastOf).map(contrastOf);
