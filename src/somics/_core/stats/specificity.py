"""How much of each feature's signal falls in one group of cells."""

from typing import NamedTuple

import numpy as np

from somics._core.matrix import Block, Matrix, Parts, with_data
from somics._core.matrix.products import block_tdot
from somics._core.matrix.simd import from_panels, to_panels


class GroupSignal(NamedTuple):
    """Each feature's sum over a group's cells, and the sum that the group's depth alone would give it."""

    observed: np.ndarray
    expected: np.ndarray

    @property
    def enrichment(self) -> np.ndarray:
        """Observed over expected, with a read added to each, so that rare features stay near 1."""
        return (self.observed + 1) / (self.expected + 1)

    def pooled(self, feature: np.ndarray, owner: np.ndarray) -> "GroupSignal":
        """Add up some features for each owner, such as the regions of each TF."""
        return GroupSignal(np.bincount(owner, self.observed[feature]), np.bincount(owner, self.expected[feature]))


def group_signals(matrix: Matrix, codes: np.ndarray, n_groups: int) -> list[GroupSignal]:
    """Sum the positive values of each feature in each group, in one pass. `codes` holds each cell's group, or -1."""
    with_rest = codes % (n_groups + 1)  # -1 becomes the last group
    (sums,) = matrix.map_blocks(_positive_sums, per_cell=[with_rest], shared=[n_groups + 1]).totals
    total = sums.sum(axis=0)
    shares = sums.sum(axis=1) / max(total.sum(), np.finfo(float).tiny)
    return [GroupSignal(sums[group], total * shares[group]) for group in range(n_groups)]


def group_signal(matrix: Matrix, in_group: np.ndarray) -> GroupSignal:
    """Do the same for one group, given as a mask of the cells."""
    return group_signals(matrix, np.where(in_group, 0, -1), 1)[0]


def _positive_sums(block: Block, codes: np.ndarray, n_groups: int) -> Parts:
    positive = with_data(block, np.fmax(block.data, 0))  # fmax also turns NaN into 0
    members = to_panels(np.eye(n_groups, dtype=np.float32)[codes])
    sums = block_tdot(positive, members, slice(0, block.shape[1]))
    return Parts(totals=[from_panels(sums, n_groups).T.astype(np.float64)])
