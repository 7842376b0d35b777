"""Each cell's score for each metacluster."""

from dataclasses import dataclass

import numpy as np

from somics._core.matrix import Matrix, ValueKind, group_means
from somics._core.matrix.summary import median_depth, scale_to_depth


@dataclass(frozen=True)
class Scores:
    """Each cell's mean value in each metacluster."""

    values: np.ndarray
    kind: ValueKind  # of the input
    depth: float | None  # what linear values were brought to


def metacluster_scores(
    matrix: Matrix, codes: np.ndarray, n_metaclusters: int, kind: ValueKind, depth: float | None = None
) -> Scores:
    """Score the cells. Linear values are brought to `depth`, by default the median."""
    means, totals = group_means(matrix, codes, n_metaclusters)
    if not kind.is_linear or not totals.any():
        return Scores(means, kind, None)
    depth = depth or median_depth(totals)
    return Scores(means * scale_to_depth(totals, depth).astype(np.float32)[:, None], kind, depth)
