"""The reference that counts are compared with.

Shares add up to 1, so when some features rise, the shares of all others fall. The reference is therefore not a cell's
total, but its sum over the features that change as most do. As in TMM and DESeq2, most are taken to be unchanged.
"""

import numpy as np
from scipy.stats import norm

from somics._core.stats.fdr import benjamini_hochberg

_WELL_MEASURED = 100  # a feature that is seen in so many cells has a full vote
_EXCLUSION_FDR = 0.2  # lenient, as leaving out an unchanged column costs little
_MIN_STABLE_SHARE = 0.1  # of the votes; a smaller reference would add its own noise to every test
_ROUNDS = 3
# A pseudocount damps the shift of low logarithms, so that of the high ones passes the typical shift.
SHIFT_MARGIN = 1.5


def votes(feature_nonzero: np.ndarray) -> np.ndarray:
    """Return each feature's say in what the majority does."""
    return np.minimum(feature_nonzero / _WELL_MEASURED, 1)


def pairwise_contrasts(model: np.ndarray) -> np.ndarray:
    """Return observations × contrasts of unit length that compare each group with the best-measured one.

    `model` holds the centred columns of all groups but the first. Even where every group has a program of its own, few
    columns differ between any two groups.
    """
    of_coefficient = np.linalg.pinv(model)
    of_group = np.vstack([np.zeros(len(model)), of_coefficient])
    best = np.linalg.norm(of_group - of_group.mean(axis=0), axis=1).argmin()
    contrasts = np.delete(of_group - of_group[best], best, axis=0)
    return contrasts.T / np.linalg.norm(contrasts, axis=1)


def stable_columns(level: np.ndarray, change: np.ndarray, variance: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Mark the columns whose shares change by the same factor as most do, in every contrast.

    `change` holds the `pairwise_contrasts` of each column (columns × contrasts), and `variance` is that of its
    residuals. `level` is how far the column moves for a relative change of 1: for a plain share, its mean.

    Each contrast has an empirical null (Efron 2004): its centre and its spread are those of the majority. So between
    cell types, where everything differs a little, only the columns that stand out are excluded.
    """
    seen = np.flatnonzero((level > 0) & (weight > 0))
    if not len(seen):
        return np.ones(len(level), dtype=bool)
    relative_change = change[seen] / level[seen, None]
    standard_error = np.maximum(np.sqrt(variance[seen].clip(0)) / level[seen], 1e-6)
    weight = weight[seen]

    kept = np.ones(len(seen), dtype=bool)
    centre = _weighted_median(relative_change, weight)
    for _ in range(_ROUNDS):
        z = np.abs(relative_change - centre) / standard_error[:, None]
        spread = np.maximum(_weighted_median(z[kept], weight[kept]) / norm.ppf(0.75), 1)
        pval = 2 * norm.sf(z / spread)
        column_pval = np.minimum(pval.min(axis=1) * pval.shape[1], 1)
        kept = benjamini_hochberg(column_pval) > _EXCLUSION_FDR
        kept = _filled_up(kept, np.linalg.norm(relative_change - centre, axis=1), weight)
        # The median is too low where counts are few.
        centre = np.average(relative_change[kept], axis=0, weights=weight[kept])
    return np.isin(np.arange(len(level)), seen[kept])


def _filled_up(kept: np.ndarray, distance: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Add the nearest of the other columns, as long as each brings the votes closer to their least share."""
    order = np.lexsort((distance, ~kept))
    votes_halfway = np.cumsum(weight[order]) - weight[order] / 2
    filled = kept.copy()
    filled[order[0]] = True
    filled[order[votes_halfway < _MIN_STABLE_SHARE * weight.sum()]] = True
    return filled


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
