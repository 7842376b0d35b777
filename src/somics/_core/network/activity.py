"""Each cell's activity of motifs, from accessibility, and of regulons, from expression."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import Values
from somics._core.matrix.sets import SETS_PER_PANEL, FeatureSets, WeightedSets
from somics._core.stats.deviations import deviations, matched_bins

_VALUES_AT_A_TIME = 2**25
_GC_BINS = 20
_OPENNESS_BINS = 8
_LENGTH_BINS = 4
_EXPRESSION_BINS = 25


def batch_size(n_cells: int) -> int:
    """Return for how many motifs or TFs to hold each cell's value, where all are not needed together."""
    return max(_VALUES_AT_A_TIME // n_cells // SETS_PER_PANEL, 1) * SETS_PER_PANEL


def region_bins(reads: Values, gc: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Return each region's bin of like ones, or -1. `length` is 0 where a region was not scanned."""
    openness = reads.summary.feature_sum
    usable = (length > 0) & (openness > 0)
    if not usable.any():
        raise ValueError("No scanned region is open in any cell.")
    return matched_bins([gc, openness, length], [_GC_BINS, _OPENNESS_BINS, _LENGTH_BINS], usable)


def motif_activity(reads: Values, sites: FeatureSets, bins: np.ndarray) -> np.ndarray:
    """Return cells × motifs z-scores, given the regions with a site of each motif and the `region_bins`."""
    return deviations(reads.matrix, reads.summary.feature_sum, sites, bins)


def regulon_activity(reads: Values, edges: pd.DataFrame, tfs: np.ndarray) -> np.ndarray:
    """Return cells × `tfs` z-scores of the targets' expression. `edges` has `tf`, `gene` and `weight`.

    Each target is divided by the root of its level, so that a few abundant genes do not decide the result. A TF is
    left out of its own regulon.
    """
    level = reads.summary.feature_sum
    column = pd.Index(tfs).get_indexer(edges["tf"])
    kept = (column >= 0) & (edges["tf"] != edges["gene"]).to_numpy()
    gene = edges["gene"].to_numpy()[kept]
    relative_level = np.maximum(level[gene], 1) / max(level.mean(), 1)
    weight = edges["weight"].to_numpy()[kept] / np.sqrt(relative_level)
    weights = sp.csr_array((weight, (gene, column[kept])), shape=(len(level), len(tfs)), dtype=np.float32)
    bins = matched_bins([level], [_EXPRESSION_BINS], level > 0)
    return deviations(reads.matrix, level, WeightedSets.of(weights.toarray()), bins)
