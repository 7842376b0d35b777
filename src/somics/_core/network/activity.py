"""Each cell's activity of motifs, from accessibility, and of regulons, from expression."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import Values
from somics._core.stats.deviations import deviations, matched_bins

_GC_BINS = 20
_OPENNESS_BINS = 8
_LENGTH_BINS = 4
_EXPRESSION_BINS = 25


def motif_activity(reads: Values, sites: sp.spmatrix, gc: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Return cells × motifs z-scores. `sites` is regions × motifs; `length` is 0 where a region was not scanned."""
    openness = reads.summary.feature_sum
    usable = (length > 0) & (openness > 0)
    if not usable.any():
        raise ValueError("No scanned region is open in any cell.")
    bins = matched_bins([gc, openness, length], [_GC_BINS, _OPENNESS_BINS, _LENGTH_BINS], usable)
    return deviations(reads.matrix, openness, sp.csr_array(sites > 0, dtype=np.float32), bins)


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
    return deviations(reads.matrix, level, weights, matched_bins([level], [_EXPRESSION_BINS], level > 0))
