"""The nearest of some centres, for dense points with few dimensions.

A matrix product would spend more time on writing and searching its result than on computing it. Here each lane of a
vector follows one point, and only the two best centres are kept.
"""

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

        best_score = second_score = filled(np.float32(-np.inf))
        best = second = filled(np.float32(0))
        for centre in range(len(centres)):
            score = filled(bias[centre])
            for dim in range(n_dims):
                score = add_scaled(score, centres[centre, dim], load_vector(by_dim, dim))
            # The loser of the contest for first place competes for the second.
            this = filled(np.float32(centre))
            loser = where_above(score, best_score, best, this)
            loser_score = where_above(score, best_score, best_score, score)
            best = where_above(score, best_score, this, best)
            best_score = where_above(score, best_score, score, best_score)
            second = where_above(score, second_score, loser, second)
            second_score = where_above(score, second_score, loser_score, second_score)

        store_vector(found, 0, best)
        store_vector(found, 1, second)
        store_vector(found, 2, best_score)
        store_vector(found, 3, second_score)
        for lane in range(n_points):
            for rank in range(2):
                chosen[first + lane, rank] = found[rank, lane]
                scores[first + lane, rank] = found[2 + rank, lane]
