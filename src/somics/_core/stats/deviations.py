"""How far each cell's reads in a set of features deviate from those in matched features (Schep et al. 2017).

chromVAR draws background sets of matched features. Their mean and variance have a closed form. Put the features into
bins of like properties. In bin b, a read has a weight of mean m_b and variance v_b in the set, over the reads of all
cells. A cell with n_b reads in each bin, and the sum x of its reads' weights, then has

    z = (x − Σ n_b m_b) / √(Σ n_b v_b).
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import Block, Matrix, Parts
from somics._core.matrix.blocks import as_block
from somics._core.matrix.groups import sums_by_group
from somics._core.matrix.sets import FeatureSets, WeightedSets

_FEATURES_PER_BIN = 50
_ROUNDING = 1e-5  # of a sum in single precision


def matched_bins(properties: list[np.ndarray], n_bins: list[int], usable: np.ndarray) -> np.ndarray:
    """Return each feature's bin, or -1 if it is not usable. Few features get fewer bins than `n_bins` asks for.

    Bins are cut at quantiles of the first property, each of those at quantiles of the second, and so on.
    """
    bins_with_room = usable.sum() / _FEATURES_PER_BIN
    coarser = min(1, bins_with_room / np.prod(n_bins)) ** (1 / len(n_bins))  # for each property
    code = np.zeros(usable.sum(), dtype=np.int64)
    for values, most in zip(properties, n_bins, strict=True):
        n_cuts = max(1, round(most * coarser))
        quantile = pd.Series(values[usable]).groupby(code).rank(method="max", pct=True).to_numpy()
        code = code * n_cuts + np.ceil(quantile * n_cuts).astype(np.int64) - 1
    bins = np.full(len(usable), -1)
    bins[usable] = np.unique(code, return_inverse=True)[1]
    return bins


def deviations(
    matrix: Matrix, feature_sum: np.ndarray, sets: FeatureSets | WeightedSets, bins: np.ndarray
) -> np.ndarray:
    """Return cells × sets z-scores, in one pass. Features of bin -1 must be in no set, or have no reads."""
    used = np.flatnonzero(bins >= 0)
    bin_sum = np.bincount(bins[used], feature_sum[used])
    share = feature_sum[used] / np.maximum(bin_sum[bins[used]], np.finfo(float).tiny)
    share_of_bin = as_block(sp.csr_array((share, (bins[used], used)), shape=(len(bin_sum), len(bins))))
    mean, mean_square = map(np.ascontiguousarray, sets.sums_and_squares(share_of_bin))
    variance = mean_square - mean**2
    variance[variance < _ROUNDING * mean_square] = 0
    (zscores,) = matrix.map_blocks(_block_deviations, shared=[sets, bins, mean, variance]).by_cell
    return zscores


def _block_deviations(
    block: Block, sets: FeatureSets | WeightedSets, bins: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> Parts:
    in_bins = sums_by_group(block, bins, len(mean))
    excess = sets.sums(block) - in_bins @ mean
    spread = np.sqrt(in_bins @ variance)
    # A set that fills its bins, or that a cell has no bin of, cannot deviate.
    return Parts(by_cell=[np.divide(excess, spread, out=np.zeros_like(spread), where=spread > 0)])
