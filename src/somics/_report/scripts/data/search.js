// What a search finds. A match has a `name`, a `kind` to tell the reader, and an `address`.

import { address, featureAddress } from "./addresses.js";
import { counted, formatNumber, joined, withoutTermId } from "./format.js";
import { distinct } from "./lists.js";

const MAX_MATCHES = 30;
const MAX_OF_A_KIND = 12;
const N_NEAREST = 3;
const EXACT = 0;

/** Returns the `matches`, best first, and a `remark` if what was typed is no feature of the data. */
export function search(report, query) {
  const wanted = query.toLowerCase();
  const named = [
    groupMatches(report),
    featureMatches(report, wanted),
    tfMatches(report),
    programMatches(report),
    termMatches(report),
    motifMatches(report),
    factorMatches(report),
  ].flatMap((candidates) => bestOf(candidates, wanted));
  named.sort((a, b) => a.rank - b.rank);

  const exact = named.filter((match) => match.rank === EXACT);
  const located = exact.length ? [] : locusMatches(report, query);
  // A TF or a motif can have the name of a gene that was not measured.
  const isKnown = located.length > 0 || exact.some((match) => !match.mayLackGene);
  return { matches: [...located, ...named].slice(0, MAX_MATCHES), remark: isKnown ? "" : notInData(report, query) };
}

export function notInData(report, name) {
  const features = report.table("features");
  if (features.content.leftOut) {
    return `“${name}” is not among the ${formatNumber(features.length)} features that the report has room for.`;
  }
  const sizes = report.modalities.map((modality) => counted(modality.nFeatures, modality.kind));
  return `No gene or region “${name}” was in the data (${sizes.join(", ")}).`;
}

function bestOf(candidates, wanted) {
  const rankOf = (match) => Math.min(...[match.name, ...(match.aliases ?? [])].map((name) => closeness(name, wanted)));
  const ranked = candidates.map((match) => ({ ...match, rank: rankOf(match) }));
  const found = ranked.filter((match) => Number.isFinite(match.rank));
  return found.sort((a, b) => a.rank - b.rank).slice(0, MAX_OF_A_KIND);
}

/** 0 for the same name, 1 for its start, 2 for a part of it. */
function closeness(name, wanted) {
  const lowerCase = name.toLowerCase();
  if (lowerCase === wanted) return EXACT;
  if (lowerCase.startsWith(wanted)) return 1;
  return lowerCase.includes(wanted) ? 2 : Number.POSITIVE_INFINITY;
}

/** There can be 200,000 features, so only the closest few become matches. */
function featureMatches(report, wanted) {
  const features = report.table("features");
  const rows = [0, 1, 2].flatMap((rank) => {
    const isSoClose = (name) => closeness(name, wanted) === rank;
    return ["feature", "symbol"].flatMap((name) => features.where({ [name]: isSoClose }).rows.slice(0, MAX_OF_A_KIND));
  });
  return distinct(rows).map((row) => featureMatch(report, features.record(row)));
}

function featureMatch(report, { feature, symbol, mod }, remark) {
  return {
    name: symbol ? `${symbol} (${feature})` : feature,
    aliases: [feature, symbol],
    kind: joined(report.modality(mod).kind, mod, remark),
    address: featureAddress(report, feature, mod),
  };
}

const groupMatches = (report) =>
  report.groupings.flatMap(({ name, groups }) =>
    groups.map((group) => ({ name: group, kind: joined("group", name), address: address("group", [name, group]) })),
  );

const tfMatches = (report) =>
  distinct(report.table("tf_motifs").values("tf")).map((tf) => ({
    name: report.label(tf),
    aliases: [tf],
    kind: "TF",
    address: address("tf", [tf]),
    mayLackGene: true,
  }));

const programMatches = (report) =>
  report
    .table("metaclusters")
    .records()
    .map(({ metacluster, label }) => ({
      name: label === metacluster ? label : joined(metacluster, label),
      aliases: [metacluster, label],
      kind: "program",
      address: address("program", [metacluster]),
    }));

/** Enriched sets come before the others. */
function termMatches(report) {
  const tables = ["gene_set_enrichment", "region_enrichment"];
  const enriched = new Set(tables.flatMap((name) => report.table(name).values("term")));
  return distinct([...enriched, ...report.table("terms").values("term")]).map((term) => ({
    name: term,
    aliases: [withoutTermId(term)],
    kind: joined("term", enriched.has(term) && "enriched"),
    address: address("term", [term]),
    mayLackGene: !term.includes(" "),
  }));
}

const motifMatches = (report) =>
  report
    .table("motifs")
    .firstOfEach("motif")
    .records()
    .map(({ motif, name }) => ({
      name: motif.includes(name) ? motif : `${name} (${motif})`,
      aliases: [motif, name],
      kind: "motif",
      address: address("motif", [motif]),
      mayLackGene: true,
    }));

const factorMatches = (report) =>
  report
    .table("tensor_factors")
    .values("factor")
    .map((factor) => ({ name: `Factor ${factor}`, kind: "tensor factor", address: address("factor", [factor]) }));

/** For chr1:100-600, 1_100_600, chr1:1,000 and the like: each modality's features there, or else its nearest few. */
function locusMatches(report, query) {
  const locus = /^(?<contig>.+?)[:_\s-]+(?<start>\d+)(?:[:_\s–-]+(?<end>\d+))?$/.exec(
    query.replaceAll(",", ""),
  )?.groups;
  if (!locus) return [];
  const start = Number(locus.start);
  const end = Math.max(Number(locus.end ?? 0), start + 1);
  const features = report.table("features");
  const onContig = features.where({ chrom: (contig) => contig !== "" && bare(contig) === bare(locus.contig) });
  if (!onContig.length) return [];

  const starts = features.column("start").values;
  const ends = features.column("end").values;
  const gap = (row) => Math.max(starts[row] - end + 1, start - ends[row] + 1, 0);
  const nearestFirst = (a, b) => gap(a) - gap(b) || starts[a] - starts[b];
  const mods = distinct(onContig.values("mod"));
  const rows = mods.flatMap((mod) => {
    const nearest = onContig.where({ mod }).rows.toSorted(nearestFirst);
    const overlapping = nearest.filter((row) => gap(row) === 0);
    return overlapping.length ? overlapping.slice(0, MAX_MATCHES / mods.length) : nearest.slice(0, N_NEAREST);
  });
  const remark = (row) => (gap(row) ? `${formatNumber(gap(row))} bp away` : "overlaps");
  return rows.sort(nearestFirst).map((row) => featureMatch(report, features.record(row), remark(row)));
}

const bare = (contig) => contig.toLowerCase().replace(/^chr/, "").replace(/^mt$/, "m");
