"""The motif side of a network: which factors can be seen, and where their enriched sites are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.genome.motif import Motif
from somics._core.genome.symbols import match_genes
from somics._core.messages import examples, logger
from somics._core.network.evidence import lookalikes, overlap_clusters, site_probability
from somics._slots.enrichment import StoredEnrichment
from somics._slots.links import StoredLinks
from somics._slots.motifs import StoredScan

MIN_PROBABILITY = 0.75  # of a site whose motif is enriched only in the region's metacluster
HALF_STRENGTH = 10  # the -log10 p of an enrichment that scores 0.5


def factor_genes(motifs: Sequence[Motif], identifiers: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs of `motif` (a code) and `source` (a position among the genes)."""
    named = pd.DataFrame(
        [(code, tf) for code, motif in enumerate(motifs) for tf in motif.tfs], columns=["motif", "name"]
    )
    matches = match_genes(named["name"], identifiers)
    if len(unmatched := named["name"].drop(matches["query"]).unique()):
        logger.info("Factors that are not among the genes: %s.", examples(unmatched, 20))
    pairs = {"motif": named["motif"].to_numpy(int)[matches["query"]], "source": matches["gene"].to_numpy()}
    return pd.DataFrame(pairs).drop_duplicates()


def motif_edges(
    enrichment: StoredEnrichment, links: StoredLinks, scan: StoredScan, factors: pd.DataFrame, keep_lookalikes: bool
) -> pd.DataFrame:
    """Return a row per factor, enriched site and target, scored by enrichment. Overlapping sites share `cluster`."""
    pairs, calls = links.pairs.rename(columns={"source": "region"}), _calls(enrichment, links, factors["motif"])
    sites = _called_sites(calls, enrichment, pairs, (len(links.names), scan.adata.n_vars), scan)
    sites = sites[calls["own"].to_numpy()[sites["call"]] | (sites["probability"] >= MIN_PROBABILITY)]
    if not keep_lookalikes and enrichment.method == "matched" and (echoes := lookalikes(calls, sites)).any():
        names = examples(scan.ids[calls["motif"][echoes].unique()])
        logger.info("Left out where they only echo the sites of a better motif: %s.", names)
        sites = sites[~echoes[sites["call"]]]
    edges = sites.merge(factors, on="motif").merge(pairs[["linked", "region", "target"]], on=["linked", "region"])
    strength = -np.log10(calls["pval"].to_numpy()[edges["call"]])
    return edges.assign(score=strength / (strength + HALF_STRENGTH), sign=0, correlation=0)


def why_empty(
    enrichment: StoredEnrichment, scan: StoredScan, motifs: Sequence[Motif], named: pd.DataFrame, detected: pd.DataFrame
) -> str:
    """Name the step at which the evidence ran out. `named` and `detected` are as `factor_genes` returns them."""
    tests, enriched = enrichment.levels[-1].tests, enrichment.calls()["term"].unique()
    tfs = examples(dict.fromkeys(tf for code in enriched for tf in motifs[code].tfs))
    if not scan.best.nnz:
        return "`scan_motifs` found no site. Check the genome and the motifs, or raise `threshold`."
    if not len(enriched):
        return (
            f"`enrich_motifs` found no enriched motif in {len(tests.size):,} linked metaclusters with a median of "
            f"{np.median(tests.size):.0f} scanned regions. Try fewer metaclusters, or link more regions."
        )
    if not named["motif"].isin(enriched).any():
        return f"the factors of the enriched motifs ({tfs}) are not among the genes. See `motif_to_tf`, `gene_symbols`."
    if not detected["motif"].isin(enriched).any():
        return f"the factors of the enriched motifs ({tfs}) are not detected. See `min_fraction`."
    return "the regions with enriched sites, or their genes, have been removed since `enrich_motifs`."


def _calls(enrichment: StoredEnrichment, links: StoredLinks, motifs: pd.Series) -> pd.DataFrame:
    """Return the pairs of linked metacluster and motif that are enriched on their `own`, or whose parent is."""
    *above, level = enrichment.levels
    parent, candidate = links.source_codes[level.codes], level.significant
    if above:
        in_parent = above[0].significant[np.searchsorted(above[0].codes, parent)]
        candidate = candidate | (in_parent & (level.tests.fold > 1))
    cells = np.nonzero(candidate & np.isin(np.arange(candidate.shape[1]), motifs))
    tests = {name: getattr(level.tests, name)[cells] for name in ("observed", "fold", "pval")}
    groups = {"linked": level.codes[cells[0]], "parent": parent[cells[0]], "motif": cells[1]}
    return pd.DataFrame({**groups, **tests, "own": level.significant[cells]})


def _called_sites(
    calls: pd.DataFrame, enrichment: StoredEnrichment, pairs: pd.DataFrame, shape: tuple[int, int], scan: StoredScan
) -> pd.DataFrame:
    members = sp.csr_array((np.ones(len(pairs), dtype=bool), (pairs["linked"], pairs["region"])), shape=shape)
    linked, motifs = np.repeat(np.arange(shape[0]), np.diff(members.indptr)), calls["motif"].unique()
    call_of = np.full((shape[0], len(scan.ids)), -1, dtype=np.int32)
    call_of[calls["linked"], calls["motif"]] = np.arange(len(calls))
    if enrichment.method == "zscore":
        found, _, qvalues = scan.grouped_sites(members, motifs)
        counted = qvalues < enrichment.result.params["max_qval"]
    else:
        found = scan.sites(motifs, members.indices)
        counted = np.ones(len(found), dtype=bool)
    call = call_of[linked[found.region], found.motif]
    kept = np.flatnonzero(counted & (call >= 0))

    member, motif, call = found.region[kept], found.motif[kept], call[kept]
    # One more site, both seen and expected, keeps a small group's fold from running away.
    fold = ((calls["observed"] + 1) / (calls["observed"] / calls["fold"] + 1)).to_numpy()
    return pd.DataFrame(
        {
            "call": call,
            "linked": linked[member],
            "region": members.indices[member],
            "motif": motif,
            "cluster": overlap_clusters(member, found.offset[kept], scan.table["width"].to_numpy()[motif]),
            "probability": site_probability(fold[call], scan.pvalues(found)[kept], scan.result.params["threshold"]),
        }
    )
