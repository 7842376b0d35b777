"""How well a grouping of features is kept by another."""

import numpy as np
import scipy.sparse as sp


def agreement(labels: np.ndarray, other: np.ndarray, n_groups: int) -> dict[str, np.ndarray]:
    """Compare each group of `labels` with `other`, where -1 is a feature that stands alone.

    `stability` is the share of the group's pairs that are still together, `expected` the share of all pairs that are,
    and `jaccard` its best overlap with one group of `other`.
    """
    sizes, placed = np.bincount(labels, minlength=n_groups), other >= 0
    shape = (n_groups, other.max(initial=0) + 1)
    shared = sp.coo_array((np.ones(placed.sum()), (labels[placed], other[placed])), shape=shape).toarray()
    other_sizes = shared.sum(axis=0)
    return {
        "stability": np.where(sizes > 1, _pairs(shared).sum(axis=1) / _pairs(sizes).clip(1), sizes),
        "expected": np.full(n_groups, _pairs(other_sizes).sum() / max(_pairs(sizes.sum()), 1)),
        "jaccard": (shared / (sizes[:, None] + other_sizes - shared).clip(1)).max(axis=1),
    }


def _pairs(size: np.ndarray | np.integer) -> np.ndarray:
    return np.multiply(size, size - 1) / 2
