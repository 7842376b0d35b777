"""Online training as published: each step moves the best unit and its neighbours toward one point."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from somics._core.parallel import slices
from somics._core.som.lattice import Lattice
from somics._core.som.points import Points

LEARNING_RATE = 0.2
_VALUES_PER_CALL = 2**29  # steps × units × dimensions: about a tenth of a second, so that Ctrl-C is felt


def first_radius(lattice: Lattice) -> float:
    """Return half the longer side. The radius falls exponentially from there to 1."""
    return max(lattice.rows, lattice.cols, 2) / 2


def steps_per_call(codebook: np.ndarray) -> int:
    """Return how many steps `train_online` takes between two yields."""
    most_in_memory = 2**22 // codebook.shape[1] + 1  # the points of a call are made dense
    return int(np.clip(_VALUES_PER_CALL // codebook.size, 1, most_in_memory))


def train_online(
    points: Points, lattice: Lattice, n_epochs: int, codebook: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """Train `codebook` in place. Every few steps, yield the epoch and those steps' summed distance to their units.

    Distances count steps between hexagons. The radius is a hard cut-off on a Gaussian whose width stays at the
    first radius + 1. The learning rate falls by the same factor as the radius.
    """
    radius = first_radius(lattice)
    rows_apart = np.arange(lattice.rows)[:, None]
    half_columns_apart = np.arange(2 * lattice.cols)
    apart = lattice.steps(rows_apart, half_columns_apart / 2)
    pull = np.exp(-(apart**2) / (2 * (radius + 1) ** 2))
    for epoch in range(n_epochs):
        order = rng.permutation(len(points))
        for steps in slices(len(points), steps_per_call(codebook)):
            steps_done = epoch * len(points) + np.arange(steps.start, steps.stop)
            decay = radius ** -(steps_done / (n_epochs * len(points)))
            shown = points.take(order[steps]).dense()
            distance = _steps(shown, radius * decay, LEARNING_RATE * decay, apart, pull, points.spherical, codebook)
            yield epoch, distance


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _steps(
    points: np.ndarray,
    radii: np.ndarray,
    rates: np.ndarray,
    apart: np.ndarray,
    pull: np.ndarray,
    spherical: bool,
    codebook: np.ndarray,
) -> float:
    n_rows = len(pull)
    n_cols = pull.shape[1] // 2
    n_dims = points.shape[1]
    total = 0.0
    for step in range(len(points)):
        best = 0
        least = np.float32(np.inf)
        for unit in range(len(codebook)):
            distance = np.float32(0)
            for dim in range(n_dims):
                difference = points[step, dim] - codebook[unit, dim]
                distance += difference * difference
            if distance < least:
                best = unit
                least = distance
        total += np.sqrt(least)

        best_row = best // n_cols
        reach = radii[step] + 1e-9
        best_x = 2 * (best % n_cols) + best_row % 2
        for row in range(n_rows):
            rows_apart = abs(row - best_row)
            if apart[rows_apart, 0] > reach:
                continue
            for col in range(n_cols):
                x_apart = abs(2 * col + row % 2 - best_x)
                if apart[rows_apart, x_apart] > reach:
                    continue
                unit = row * n_cols + col
                rate = np.float32(rates[step] * pull[rows_apart, x_apart])
                length = np.float32(0)
                for dim in range(n_dims):
                    moved = codebook[unit, dim] + rate * (points[step, dim] - codebook[unit, dim])
                    codebook[unit, dim] = moved
                    length += moved * moved
                if spherical and length > 0:
                    shrink = np.float32(1) / np.sqrt(length)
                    for dim in range(n_dims):
                        codebook[unit, dim] *= shrink
    return total
