"""The motif side of a network: which factors can be seen, and where their enriched sites are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.genome.symbols import match_genes
from somics._core.messages import examples, logger
from somics._core.motifs.motif import Motif
from somics._core.motifs.sites import Sites
from somics._core.network.binding import bound_probability, echoes, overlap_clusters
from somics._core.stats.matched import MatchedModel
from somics._results.enrichment import StoredEnrichment
from somics._results.links import StoredLinks
from somics._results.motifs import StoredScan

MIN_PROBABILITY = 2 / 3  # twice as likely bound as not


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
    """Return a row per factor, link and site, with the `probability` that it is bound and its overlap `cluster`."""
    calls = enrichment.calls()
    motifs = np.intersect1d(
        np.concatenate([level.significant.nonzero()[1] for level in enrichment.levels]), factors["motif"]
    )
    if enrichment.method == "zscore":
        sites = _published_sites(calls, enrichment, links, scan, motifs)
    else:
        sites = _likely_sites(calls, enrichment, links, scan, motifs, keep_lookalikes)
    pairs = links.pairs.rename(columns={"source": "region"})[["linked", "region", "target"]]
    edges = sites.join(pairs, on="link").merge(factors, on="motif")
    return edges.assign(score=edges["probability"], sign=0, correlation=0)


def why_empty(
    enrichment: StoredEnrichment, scan: StoredScan, motifs: Sequence[Motif], named: pd.DataFrame, detected: pd.DataFrame
) -> str:
    """Name the step at which the evidence ran out. `named` and `detected` are as `factor_genes` returns them."""
    tests, enriched = enrichment.levels[-1].tests, enrichment.calls()["term"].unique()
    tfs = examples(dict.fromkeys(tf for code in enriched for tf in motifs[code].tfs))
    if not scan.best.nnz:
        return "`scan_motifs` found no site. Check the genome and the motifs, or raise `threshold`."
    if not len(tests.size):
        return "every linked metacluster is noise. Try `use_rep` in `train`, or `include_noise` in `enrich_motifs`."
    if not len(enriched):
        return (
            f"`enrich_motifs` found no enriched motif in {len(tests.size):,} linked metaclusters with a median of "
            f"{np.median(tests.size):.0f} scanned regions. Try fewer metaclusters, or link more regions."
        )
    if not named["motif"].isin(enriched).any():
        return f"the factors of the enriched motifs ({tfs}) are not among the genes. See `motif_to_tf`, `gene_symbols`."
    if not detected["motif"].isin(enriched).any():
        return f"the factors of the enriched motifs ({tfs}) are not detected. See `min_fraction`."
    return "no site of an enriched motif is likely to be bound, in the regions that are still linked."


def _likely_sites(
    calls: pd.DataFrame,
    enrichment: StoredEnrichment,
    links: StoredLinks,
    scan: StoredScan,
    motifs: np.ndarray,
    keep_lookalikes: bool,
) -> pd.DataFrame:
    """Return the sites that are likely bound, where a metacluster of the link has the motif enriched."""
    regions, linked = links.pairs["source"].to_numpy(), links.pairs["linked"].to_numpy()
    rows, columns = links.source_codes[linked], links.target_codes[linked]
    shape = len(links.source.names), len(links.target.names)
    cells = rows * shape[1] + columns
    n_links = np.bincount(cells, scan.scanned[regions], np.prod(shape)).reshape(shape)
    in_row, in_column = (np.zeros((size, len(scan.ids)), dtype=bool) for size in shape)
    parents, children = enrichment.levels
    in_row[parents.codes] = parents.significant
    in_row[links.source_codes[calls["group"]], calls["term"]] = True
    in_column[links.target_codes[calls["group"]], calls["term"]] = True

    found = scan.sites(motifs, regions)
    sites = _site_table(found, scan)
    _, first, pair = np.unique(found.region.astype(np.int64) * len(scan.ids) + found.motif, True, True)
    link, motif = found.region[first], found.motif[first]
    # 2 ** score is the likelihood ratio of a window, and a region's chance of a site stands for its number of windows.
    ratios = 2 ** found.log_odds(scan.matrices) * scan.result.params["threshold"]
    ratios /= _chance_of_site(scan, motifs, regions[link], motif)[pair]
    ratio = np.bincount(pair, ratios, len(first))
    probability = bound_probability(ratio, motif, cells[link], n_links)
    if not keep_lookalikes:
        family = rows[link] * len(scan.ids) + motif
        ratios[echoes(probability * np.log1p(ratio), family, pair, sites["cluster"].to_numpy())] = 0
        probability = bound_probability(np.bincount(pair, ratios, len(first)), motif, cells[link], n_links)
    enriched = (in_row[rows[link], motif] | in_column[columns[link], motif]) & np.isin(linked[link], children.codes)
    likely = (enriched & (probability >= MIN_PROBABILITY))[pair] & (ratios > 0)
    return sites.assign(probability=probability[pair])[likely]


def _chance_of_site(scan: StoredScan, motifs: np.ndarray, region: np.ndarray, motif: np.ndarray) -> np.ndarray:
    """Return the share of regions of like GC content and length that have a site, for pairs of region and motif."""
    if not len(region):
        return np.empty(0)
    scanned = np.flatnonzero(scan.scanned)
    model = MatchedModel.fit(scan.best[scanned][:, motifs], *scan.regions[["length", "gc"]].to_numpy()[scanned].T)
    return model.rates[model.cells[np.searchsorted(scanned, region)], np.searchsorted(motifs, motif)]


def _published_sites(
    calls: pd.DataFrame, enrichment: StoredEnrichment, links: StoredLinks, scan: StoredScan, motifs: np.ndarray
) -> pd.DataFrame:
    """Return every site that passes the q-value in a linked metacluster in which its motif is enriched."""
    pairs, shape = links.pairs, (len(links.names), scan.adata.n_vars)
    members = sp.csr_array((np.ones(len(pairs), dtype=bool), (pairs["linked"], pairs["source"])), shape=shape)
    found, group, qvalues = scan.grouped_sites(members, motifs)
    sites = _site_table(found, scan).assign(group=group, source=members.indices[found.region]).drop(columns="link")
    sites = sites.assign(probability=1 - qvalues)[qvalues < enrichment.result.params["max_qval"]].merge(
        calls.rename(columns={"term": "motif"})
    )
    sites = sites.merge(pairs[["linked", "source"]].rename(columns={"linked": "group"}).reset_index(names="link"))
    return sites[["link", "motif", "cluster", "probability"]]


def _site_table(found: Sites, scan: StoredScan) -> pd.DataFrame:
    cluster = overlap_clusters(found.region, found.offset, scan.table["width"].to_numpy()[found.motif])
    return pd.DataFrame({"link": found.region, "motif": found.motif, "cluster": cluster})
