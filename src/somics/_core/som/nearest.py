"""The nearest of some centres, for dense points with few dimensions.

A matrix product would spend more time on writing and searching its result than on computing it. Here each lane of a
vector follows one point, and only the two best centres are kept.
"""

from typing import Any

import numpy as np
from numba import njit

from somics._core.matrix.simd import LANES, add_scaled, filled, load_vector, store_vector, where_above

MAX_DIMS = 64  # beyond it, a matrix product is faster


@njit(cache=True, nogil=True)
def two_nearest(
    points: np.ndarray, centres: np.ndarray, bias: np.ndarray, chosen: np.ndarray, scores: np.ndarray
) -> None:
    """Fill points × 2 `chosen` and `scores` with the centres that have the largest `point · centre + bias`."""
    n_dims = points.shape[1]
    by_dim = np.zeros((n_dims, LANES), dtype=np.float32)
    found = np.empty((4, LANES), dtype=np.float32)
    for first in range(0, len(points), LANES):
        n_points = min(LANES, len(points) - first)
        for lane in range(n_points):
            for dim in range(n_dims):
                by_dim[dim, lane] = points[first + lane, dim]

        lowest = filled(np.float32(-np.inf))
        leaders = (filled(np.float32(0)), filled(np.float32(0)), lowest, lowest)
        # Two centres at a time, so that one's additions need not wait for the other's.
        for centre in range(0, len(centres), 2):
            other = min(centre + 1, len(centres) - 1)
            score = filled(bias[centre])
            other_score = filled(bias[other]) if other > centre else lowest
            for dim in range(n_dims):
                coordinates = load_vector(by_dim, dim)
                score = add_scaled(score, centres[centre, dim], coordinates)
                other_score = add_scaled(other_score, centres[other, dim], coordinates)
            leaders = _compete(_compete(leaders, centre, score), other, other_score)
        for row in range(4):
            store_vector(found, row, leaders[row])
        for lane in range(n_points):
            for rank in range(2):
                chosen[first + lane, rank] = found[rank, lane]
                scores[first + lane, rank] = found[2 + rank, lane]


@njit(cache=True, nogil=True, inline="always")
def _compete(leaders: Any, centre: int, score: Any) -> Any:
    """Return the best centre, the second, and their scores. The loser for first place competes for the second."""
    best, second, best_score, second_score = leaders
    this = filled(np.float32(centre))
    loser = where_above(score, best_score, best, this)
    loser_score = where_above(score, best_score, best_score, score)
    return (
        where_above(score, best_score, this, best),
        where_above(score, second_score, loser, second),
        where_above(score, best_score, score, best_score),
        where_above(score, second_score, loser_score, second_score),
    )
