"""How much of each feature's signal falls in one group of cells."""

from typing import NamedTuple

import numpy as np

from somics._core.matrix import Block, Matrix, Parts, with_data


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


def group_signal(matrix: Matrix, in_group: np.ndarray) -> GroupSignal:
    """Sum the positive values of each feature, in one pass. `in_group` is a mask of the cells."""
    observed, total = matrix.map_blocks(_positive_sums, per_cell=[in_group.astype(np.float64)]).totals
    group_share = observed.sum() / max(total.sum(), np.finfo(float).tiny)
    return GroupSignal(observed, total * group_share)


def _positive_sums(block: Block, in_group: np.ndarray) -> Parts:
    positive = with_data(block, np.fmax(block.data, 0))  # fmax also turns NaN into 0
    return Parts(totals=[in_group @ positive, np.ones(len(in_group)) @ positive])
