"""How far each cell's reads in a set of features deviate from those in matched features (Schep et al. 2017).

chromVAR draws background sets of matched features. Their mean and variance have a closed form. Put the features into
bins of like properties. In bin b, a read has a weight of mean m_b and variance v_b in the set, over the reads of all
cells. A cell with n_b reads in each bin, and the sum x of its reads' weights, then has

    z = (x − Σ n_b m_b) / √(Σ n_b v_b).
"""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numba import njit, uint64

from somics._core.matrix import Block, Matrix, Parts

_FEATURES_PER_BIN = 50


def matched_bins(properties: list[np.ndarray], n_bins: list[int], usable: np.ndarray) -> np.ndarray:
    """Return each feature's bin, or -1 if it is not usable. Few features get fewer bins than `n_bins` asks for.

    Bins are cut at quantiles of the first property, each of those at quantiles of the second, and so on.
    """
    coarser = min(1, usable.sum() / _FEATURES_PER_BIN / np.prod(n_bins)) ** (1 / len(n_bins))
    code = np.zeros(usable.sum(), dtype=np.int64)
    for values, most in zip(properties, n_bins, strict=True):
        n_cuts = max(1, round(most * coarser))
        quantile = pd.Series(values[usable]).groupby(code).rank(method="max", pct=True).to_numpy()
        code = code * n_cuts + np.ceil(quantile * n_cuts).astype(np.int64) - 1
    bins = np.full(len(usable), -1)
    bins[usable] = np.unique(code, return_inverse=True)[1]
    return bins


def deviations(matrix: Matrix, feature_sum: np.ndarray, weights: sp.csr_array, bins: np.ndarray) -> np.ndarray:
    """Return cells × sets z-scores, in one pass. `weights` is features × sets; features of bin -1 are left out."""
    used = np.flatnonzero(bins >= 0)
    bin_sum = np.bincount(bins[used], feature_sum[used])
    share = feature_sum[used] / np.maximum(bin_sum[bins[used]], np.finfo(float).tiny)
    share_of_bin = sp.csr_array((share, (bins[used], used)), shape=(len(bin_sum), len(bins)))
    mean = (share_of_bin @ weights).toarray()
    variance = np.maximum((share_of_bin @ weights.power(2)).toarray() - mean**2, 0)
    (zscores,) = matrix.map_blocks(_block_deviations, shared=[weights, bins, mean, variance]).by_cell
    return zscores


def _block_deviations(
    block: Block, weights: sp.csr_array, bins: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> Parts:
    in_sets = np.zeros((block.shape[0], weights.shape[1]))
    in_bins = np.zeros((block.shape[0], len(mean)))
    _add_reads(
        block.indptr, block.indices, block.data, weights.indptr, weights.indices, weights.data, bins, in_sets, in_bins
    )
    spread = np.sqrt(in_bins @ variance)
    # A set that fills its bins, or that a cell has no bin of, cannot deviate.
    zscores = np.divide(in_sets - in_bins @ mean, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    return Parts(by_cell=[zscores.astype(np.float32)])


@njit(cache=True, nogil=True)
def _add_reads(
    indptr: np.ndarray,
    features: np.ndarray,
    reads: np.ndarray,
    set_indptr: np.ndarray,
    sets: np.ndarray,
    weights: np.ndarray,
    bins: np.ndarray,
    in_sets: np.ndarray,
    in_bins: np.ndarray,
) -> None:
    for cell in range(len(in_sets)):
        sums = in_sets[cell]
        for entry in range(uint64(indptr[cell]), uint64(indptr[cell + 1])):
            feature = features[entry]
            if bins[feature] >= 0:
                in_bins[cell, bins[feature]] += reads[entry]
                for member in range(uint64(set_indptr[feature]), uint64(set_indptr[feature + 1])):
                    sums[uint64(sets[member])] += reads[entry] * weights[member]
