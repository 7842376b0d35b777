"""Fisher's exact test for the overlap of many groups with many sets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numba import njit

from somics._core.matrix import indicators
from somics._core.parallel import slices, thread_map
from somics._core.stats.fdr import benjamini_hochberg

_TESTS_PER_TASK = 50_000
_NEGLIGIBLE = 1e-18
_RATES = np.geomspace(1e-9, 20, 1_000)


@dataclass(frozen=True)
class OverlapTests:
    """Most tests of a large table repeat another's counts, so each distinct one is kept once."""

    distinct: pd.DataFrame  # `count`, `pval`, `pval_matched` and `padj`; the first row is the test of no overlap
    which: sp.csr_array  # groups × sets: the row of `distinct`


def overlap_tests(groups: sp.csr_array, sets: sp.csr_array, chances: np.ndarray | None = None) -> OverlapTests:
    """Test each group for an excess of each set, one-sided, with all tests as one family.

    Both are boolean, with a column for each item of the background. Where items had several `chances` to be in a
    group, `pval_matched` allows for that, and it is the one that is adjusted.
    """
    overlap = (groups.astype(np.int32) @ sets.T.astype(np.int32)).tocoo()
    group_sizes = groups.sum(axis=1)
    set_size = sets.sum(axis=1)[overlap.col]
    matched_size = set_size
    if chances is not None:
        matched_size = np.maximum(set_size, _matched_sizes(group_sizes, sets, chances, overlap.row, overlap.col))
    which, distinct = _distinct(overlap.data, group_sizes[overlap.row], set_size, matched_size)
    count, group_size, set_size, matched_size = distinct
    pval = upper_tails(count, group_size, set_size, groups.shape[1])
    pval_matched = upper_tails(count, group_size, matched_size, groups.shape[1])

    padj = np.ones(len(pval))
    # The tests left out have p = 1, so they rank last and only enlarge the family.
    family = groups.shape[0] * sets.shape[0] / max(overlap.nnz, 1)
    padj[which] = np.minimum(benjamini_hochberg(pval_matched[which]) * family, 1)
    no_overlap = pd.DataFrame({"count": np.zeros(1, dtype=count.dtype), "pval": 1.0, "pval_matched": 1.0, "padj": 1.0})
    tests = pd.DataFrame({"count": count, "pval": pval, "pval_matched": pval_matched, "padj": padj})
    return OverlapTests(
        distinct=pd.concat([no_overlap, tests], ignore_index=True),
        which=sp.csr_array((which + 1, (overlap.row, overlap.col)), shape=overlap.shape),
    )


def fold_enrichment(count: np.ndarray, group_size: np.ndarray, set_size: np.ndarray, n_items: int) -> np.ndarray:
    """Return a set's share of a group over its share of all items."""
    return count / group_size * (n_items / set_size)


def _matched_sizes(
    group_sizes: np.ndarray, sets: sp.csr_array, chances: np.ndarray, group: np.ndarray, of_set: np.ndarray
) -> np.ndarray:
    """Return, for each group and set, the size of a set of average items that has the same expected overlap.

    An item with m chances is in a group with probability 1 - exp(-rate · m), at the rate that gives the group's size.
    """
    levels, level, n_items = np.unique(chances, return_inverse=True, return_counts=True)
    size_by_rate = -np.expm1(-np.outer(_RATES, levels)) @ n_items
    rate = np.interp(group_sizes, size_by_rate, _RATES)
    probability = -np.expm1(-np.outer(rate, levels))  # groups × numbers of chances
    weight = probability * (len(chances) / (probability @ n_items))[:, None]
    in_set = (sets @ indicators(level)).toarray()
    sizes = sum(weight[group, column] * in_set[of_set, column] for column in range(len(levels)))
    return np.rint(sizes).astype(np.int64)


def _distinct(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's code, and the columns of the distinct rows."""
    rows = pd.DataFrame(np.column_stack(columns))
    codes = rows.groupby(list(rows), sort=False).ngroup().to_numpy(np.int32)
    distinct = np.empty((len(columns), codes.max(initial=-1) + 1), dtype=np.int32)
    distinct[:, codes] = columns
    return codes, distinct


def upper_tails(count: np.ndarray, group_size: np.ndarray, set_size: np.ndarray, n_items: int) -> np.ndarray:
    """Return the hypergeometric probability of each overlap of at least `count`."""
    tests = np.column_stack([count, group_size, set_size]).astype(np.int64)
    parts = thread_map(lambda part: _sum_tails(tests[part], n_items), slices(len(tests), _TESTS_PER_TASK))
    return np.concatenate([[], *parts])


@njit(cache=True, nogil=True)
def _sum_tails(tests: np.ndarray, n_items: int) -> np.ndarray:
    """Walk out from the mode by the ratios of neighbouring terms. scipy's function is too slow for all of GO."""
    tails = np.empty(len(tests))
    for test in range(len(tests)):
        count = tests[test, 0]
        drawn = tests[test, 1]
        marked = tests[test, 2]
        rest = n_items - drawn - marked
        mode = (drawn + 1) * (marked + 1) // (n_items + 2)
        below = 0.0
        tail = 0.0
        k = mode
        term = 1.0
        while term > _NEGLIGIBLE * tail:
            if k < count:
                below += term
            else:
                tail += term
            term *= (drawn - k) * (marked - k) / ((k + 1) * (rest + k + 1))
            k += 1
        k = mode
        term = 1.0
        while term > _NEGLIGIBLE:
            term *= k * (rest + k) / ((drawn - k + 1) * (marked - k + 1))
            k -= 1
            if k < count:
                below += term
            else:
                tail += term
        tails[test] = tail / (below + tail)
    return tails
