"""Fisher's exact test for the overlap of many groups with many sets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.stats import hypergeom

from somics._core.parallel import slices, thread_map
from somics._core.stats.fdr import benjamini_hochberg

_TESTS_PER_TASK = 5_000


@dataclass(frozen=True)
class OverlapTests:
    """Most tests of a large table repeat another's counts, so each distinct one is made and kept once."""

    distinct: pd.DataFrame  # `count`, `pval` and `padj`; the first row is the test of no overlap
    which: sp.csr_array  # groups × sets: the row of `distinct`


def overlap_tests(groups: sp.csr_array, sets: sp.csr_array) -> OverlapTests:
    """Test each group for an excess of each set, one-sided, with all tests as one family.

    Both are boolean, with a column for each item of the background.
    """
    overlap = (groups.astype(np.int32) @ sets.T.astype(np.int32)).tocoo()
    counts = pd.DataFrame(
        {"count": overlap.data, "group": groups.sum(axis=1)[overlap.row], "set": sets.sum(axis=1)[overlap.col]}
    )
    which = counts.groupby(list(counts), sort=False).ngroup().to_numpy(np.int32)
    count, group_size, set_size = counts.drop_duplicates().to_numpy().T

    def upper_tail(part: slice) -> np.ndarray:
        return hypergeom.sf(count[part] - 1, groups.shape[1], set_size[part], group_size[part])

    pval = np.concatenate([[1.0], *thread_map(upper_tail, slices(len(count), _TESTS_PER_TASK))]).clip(max=1)
    padj = np.ones(len(pval))
    # The tests left out have p = 1, so they rank last and only enlarge the family.
    family = groups.shape[0] * sets.shape[0] / max(overlap.nnz, 1)
    padj[which + 1] = np.minimum(benjamini_hochberg(pval[which + 1]) * family, 1)
    return OverlapTests(
        pd.DataFrame({"count": np.concatenate([[0], count]).astype(np.int32), "pval": pval, "padj": padj}),
        sp.csr_array((which + 1, (overlap.row, overlap.col)), shape=overlap.shape),
    )
