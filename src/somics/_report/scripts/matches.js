// What a search finds. A match has a `name`, a `kind` to tell the reader, and something to `open`.

const MAX_MATCHES = 30;

function findMatches(app, query) {
  const wanted = query.toLowerCase();
  const rank = (...names) => Math.min(...names.map((name) => closeness(name.toLowerCase(), wanted)));
  const others = [...factorMatches(app), ...groupMatches(app), ...overlayMatches(app)];
  const ranked = [
    ...featureMatches(app, query, rank),
    ...others.map((match) => ({ ...match, rank: rank(match.name, ...(match.aliases ?? [])) })),
  ].filter((match) => match.rank < Infinity);
  const located = ranked.some((match) => match.rank === 0) ? [] : locusMatches(app, query);
  return [...located, ...ranked.sort((a, b) => a.rank - b.rank)].slice(0, MAX_MATCHES);
}

/** 0 for the same name, 1 for its start, 2 for a part of it. */
function closeness(name, wanted) {
  if (name === wanted) return 0;
  return name.startsWith(wanted) ? 1 : name.includes(wanted) ? 2 : Infinity;
}

function featureMatches(app, query, rank) {
  const table = app.table("features");
  const { rows } = table.containing(query, ["feature", "symbol"]);
  const ranked = rows.map((row) => ({ row, rank: rank(table.at("feature", row), table.at("symbol", row)) }));
  const best = ranked.sort((a, b) => a.rank - b.rank).slice(0, MAX_MATCHES);
  return best.map((match) => ({ ...featureMatch(app, table.record(match.row)), rank: match.rank }));
}

function featureMatch(app, feature, remark) {
  const { mod } = feature;
  const som = app.som(mod);
  const name = feature.symbol ? `${feature.symbol} (${feature.feature})` : feature.feature;
  if (som) {
    const place = Number.isNaN(feature.unit) ? joined(mod, "not on the map") : feature.metacluster || mod;
    return { name, kind: joined(remark, place), open: () => app.select(featureSelection(som, feature)) };
  }
  // Its modality has only a tensor.
  const traits = app.table("tensor_features").where({ feature: feature.feature, mod }).values("trait");
  if (!traits.length) {
    return { name, kind: joined(remark, mod, "not selected"), open: () => app.showTable("features", feature.feature) };
  }
  const kind = joined(remark, mod, `selected for ${traits.join(", ")}`);
  return { name, kind, open: () => app.showSelected(feature.feature) };
}

const factorMatches = (app) =>
  [...app.factors].map(([name, { label, targets }]) => ({
    name: label,
    aliases: [name],
    kind: `TF network · ${counted(targets, "target")}`,
    open: () => app.showFactor(name),
  }));

const groupMatches = (app) =>
  app.soms.flatMap((som) =>
    som.metaclusters.map((name) => ({ name, kind: "metacluster", open: groupAction(app, name) })),
  );

function overlayMatches(app) {
  const painted = app.soms.flatMap((som) => som.overlays.filter(({ kind }) => kind !== "property"));
  const matches = painted.flatMap(({ kind, names, tfs }) =>
    names.map((name, i) => ({ name, aliases: tfs?.[i], kind, open: () => app.showOverlay(kind, name) })),
  );
  // Without a map of regions, a motif is found in its table.
  const motifs = app.table("motifs").where({ mod: (mod) => !app.som(mod) });
  const listed = motifs.records().map(({ motif, name, tfs }) => ({
    name: motif,
    aliases: [name, ...tfs.split("::")],
    kind: "motif",
    open: () => app.showTable(app.table("motif_enrichment").exists ? "motif_enrichment" : "motifs", motif),
  }));
  return [...matches, ...listed];
}

/** For chr1:100-600, 1_100_600, chr1:1,000 and the like: each modality's features there, or else its nearest few. */
function locusMatches(app, query) {
  const parts = /^(.+?)[:_\s-]+(\d+)(?:[:_\s–-]+(\d+))?$/.exec(query.replaceAll(",", ""));
  if (!parts) return [];
  const [start, end] = [Number(parts[2]), Math.max(Number(parts[3] ?? 0), Number(parts[2]) + 1)];
  const bare = (contig) => contig.toLowerCase().replace(/^chr/, "").replace(/^mt$/, "m");
  const onContig = app.table("features").where({ chrom: (contig) => contig !== "" && bare(contig) === bare(parts[1]) });
  const mods = distinct(onContig.values("mod"));
  const matches = mods.flatMap((mod) => {
    const table = onContig.where({ mod });
    const gap = (row) => Math.max(table.at("start", row) - end + 1, start - table.at("end", row) + 1, 0);
    const nearest = table.rows.toSorted((a, b) => gap(a) - gap(b) || table.at("start", a) - table.at("start", b));
    const overlapping = nearest.filter((row) => gap(row) === 0);
    const rows = overlapping.length ? overlapping.slice(0, MAX_MATCHES / mods.length) : nearest.slice(0, 3);
    return rows.map((row) => ({ feature: table.record(row), gap: gap(row) }));
  });
  return matches
    .sort((a, b) => a.gap - b.gap)
    .map(({ feature, gap }) => featureMatch(app, feature, gap ? `${formatNumber(gap)} bp away` : "overlaps"));
}
