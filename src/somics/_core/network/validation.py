"""The share of a network that other data support, beside the share that chance would give."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import bdtrc

from somics._core.matrix.sets import FeatureSets
from somics._core.stats.fdr import benjamini_hochberg
from somics._core.stats.matched import MatchedModel

N_STRATA = 5
POOLED = -1


class Pool(NamedTuple):
    """What the regions that could have had an edge are matched on."""

    length: np.ndarray
    gc: np.ndarray
    openness: np.ndarray


def chip_counts(chosen: np.ndarray, hit: np.ndarray, pool: Pool) -> dict[str, float]:
    """Count a TF's `chosen` regions, those of them that ChIP-seq has `hit`, and the hits that chance would give."""
    return {"n": chosen.sum(), "n_supported": hit[chosen].sum(), "expected": expected_hits(hit, chosen, *pool)}


def chip_counts_over_time(
    chosen: np.ndarray, first: np.ndarray, second: np.ndarray, pool: Pool, min_signal: float | None, min_fold: float
) -> dict[str, float]:
    """Do the same with signal at two times, of which either can make a hit, and count the hits that change."""
    higher = np.maximum(first, second)
    hit = higher > 0 if min_signal is None else higher >= min_signal
    changes = signal_changes(first, second, min_fold)[chosen & hit]
    n_up = int(np.sum(changes > 0))
    n_down = int(np.sum(changes < 0))
    return chip_counts(chosen, hit, pool) | {"n_changed": n_up + n_down, "n_up": n_up, "n_down": n_down}


def expected_hits(
    hit: np.ndarray, chosen: np.ndarray, length: np.ndarray, gc: np.ndarray, openness: np.ndarray
) -> float:
    """Return how many `chosen` regions would be hits, judging by regions of like length, GC content and openness."""
    stratum = _strata(openness)
    expected = 0.0
    for code in np.unique(stratum[chosen]):
        rows = stratum == code
        model = MatchedModel.fit(FeatureSets.of(hit[rows, None]), length[rows], gc[rows])
        expected += model.expected(chosen[None, rows]).item()
    return expected


def signal_changes(first: np.ndarray, second: np.ndarray, min_fold: float) -> np.ndarray:
    """Return 1 where the second signal is over `min_fold` times the first, -1 for the reverse, and else 0."""
    return np.select([second > min_fold * first, first > min_fold * second], [1, -1], default=0)


def known_edge_counts(edges: pd.DataFrame, known: pd.DataFrame, candidates: np.ndarray) -> pd.DataFrame:
    """Count, for each TF in both tables and then for all, its targets, the known ones and the expected ones.

    Both tables hold distinct pairs of `tf` and `gene`, as positions in the mask `candidates` of possible
    targets. Lists favour well-studied genes, so a target is matched on how many other TFs the list gives it.
    """
    in_network = _adjacency(edges, len(candidates))
    in_list = _adjacency(known, len(candidates))
    in_degree = in_list.sum(axis=0)[candidates]
    rows = []
    for tf in np.intersect1d(edges["tf"], known["tf"]):
        chosen = in_network[[tf]].toarray()[0, candidates]
        hit = in_list[[tf]].toarray()[0, candidates]
        stratum = _strata(in_degree - hit)
        rate = np.bincount(stratum, hit)[stratum] / np.bincount(stratum)[stratum]
        rows.append((tf, chosen.sum(), chosen @ hit, chosen @ rate))
    counts = pd.DataFrame(rows, columns=["tf", "n", "n_supported", "expected"], dtype=float)
    return pd.concat([counts.sum().to_frame().T.assign(tf=POOLED), counts], ignore_index=True)


def support_table(counts: pd.DataFrame) -> pd.DataFrame:
    """Turn counts of `n`, `n_supported` and `expected` by `tf` into shares and tests. Other columns are kept."""
    table = counts[["tf", "n", "n_supported"]].astype(int)
    n_tested = table["n"].clip(lower=1)
    share = counts["n_supported"] / n_tested
    expected = counts["expected"] / n_tested
    binomial_tail = bdtrc(table["n_supported"] - 1, table["n"], expected.clip(upper=1))
    pval = np.where(table["n_supported"] > 0, binomial_tail, 1)
    fold = (share / expected).where(expected > 0, 1)
    table = table.assign(share=share, expected=expected, fold=fold, pval=pval, padj=benjamini_hochberg(pval))
    return table.join(counts.drop(columns=["tf", "n", "n_supported", "expected"]))


def _adjacency(edges: pd.DataFrame, n_genes: int) -> sp.csr_array:
    return sp.csr_array((np.ones(len(edges)), (edges["tf"], edges["gene"])), shape=(n_genes, n_genes))


def _strata(values: np.ndarray) -> np.ndarray:
    """Cut at quantiles, more finely toward the top, where rates change fastest."""
    cuts = np.quantile(values, [*np.arange(1, N_STRATA) / N_STRATA, 0.9, 0.97])
    return np.searchsorted(np.unique(cuts), values)
