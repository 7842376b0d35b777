"""The reference that counts are compared with.

Shares add up to 1, so when some features rise, the shares of all others fall. The reference is therefore not a cell's
total, but its sum over the features that change as most do. As in TMM and DESeq2, most are taken to be unchanged.
"""

import numpy as np
from scipy.stats import chi2

from somics._core.stats.contrasts import row_squares
from somics._core.stats.fdr import benjamini_hochberg

_WELL_MEASURED = 100  # a feature that is seen in so many cells has a full vote
_EXCLUSION_FDR = 0.2  # lenient, as leaving out an unchanged column costs little
_FAR = 4  # a column that differs so many times as much as the nearest quarter does never joins the reference
_ROUNDS = 3


def votes(feature_nonzero: np.ndarray) -> np.ndarray:
    """Return each feature's say in what the majority does."""
    return np.minimum(feature_nonzero / _WELL_MEASURED, 1)


def stable_columns(level: np.ndarray, change: np.ndarray, variance: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Mark the columns whose shares change by the same factor as most do.

    `change` holds each column's coefficients on an orthonormal basis of the trait (columns × terms), and `variance` is
    that of its residuals. `level` is how far the column moves for a relative change of 1: for a plain share, its mean.
    """
    stable = np.zeros(len(level), dtype=bool)
    seen = np.flatnonzero((level > 0) & (weight > 0))
    if not len(seen):
        return ~stable
    relative = change[seen] / level[seen, None]
    error = np.maximum(variance[seen] / level[seen] ** 2, 1e-12)
    weight = weight[seen]

    # Columns that all move one way push the median to the edge of the unchanged ones, so it is taken again.
    distance = row_squares(relative - _weighted_median(relative, weight))
    nearer_half = distance <= _weighted_median(distance, weight)
    common = _weighted_median(relative[nearer_half], weight[nearer_half])
    for _ in range(_ROUNDS):
        distance = row_squares(relative - common)
        kept = benjamini_hochberg(chi2.sf(distance / error, len(common))) > _EXCLUSION_FDR
        # Between cell types nearly everything differs. Then the nearest columns make up the majority.
        order = np.lexsort((distance, ~kept))
        weight_before = np.cumsum(weight[order]) - weight[order]
        # Where each group has its own program, under half are unchanged, and the others are far from them.
        is_near = distance[order] <= _FAR**2 * np.quantile(distance, 0.25, weights=weight, method="inverted_cdf")
        kept[order[is_near & (weight_before <= weight.sum() / 2)]] = True
        # The median is too low where counts are few.
        common = np.average(relative[kept], axis=0, weights=weight[kept])
    stable[seen[kept]] = True
    return stable


def _weighted_median(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.quantile(values, 0.5, axis=0, weights=weight, method="inverted_cdf")


def against_reference(shares: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return y = x / (x + the other columns of the reference) for rows × columns, or NaN where that is 0 / 0.

    Each read counts once in the denominator, so y is a binomial proportion, whose mean does not depend on depth.
    """
    total = shares[:, reference].sum(axis=1, keepdims=True) + shares * ~reference
    return np.divide(shares, total, out=np.full_like(shares, np.nan), where=total > 0)


def saturation_bias(own: np.ndarray, overall: float) -> np.ndarray:
    """Bound the slope of a log share on log coverage, for values that saturate. Binary ones do so most.

    A feature that is seen with probability p gains less than in proportion to depth: with the exponent 1 − p for
    geometric counts, and about 1 − p / 2 for Poisson counts. `own` and `overall` are the mean p of the detections in
    each column and in the whole matrix.
    """
    return np.maximum(own, overall).clip(max=1) / max(1 - overall, 0.1)
