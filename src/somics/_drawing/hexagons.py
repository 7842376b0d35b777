"""The shapes that a picture of a map is made of, in the coordinates of `Lattice.positions`."""

from collections.abc import Sequence

import numpy as np

from somics._core.som.lattice import Lattice

# Side s faces `Lattice.neighbors[:, s]` and runs from corner s to corner s + 1.
_ANGLES = np.radians(np.arange(-30, 330, 60))
CORNERS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / np.sqrt(3)


def hexagons(lattice: Lattice) -> np.ndarray:
    """Return units × 6 corners × (x, y)."""
    return lattice.positions[:, None] + CORNERS


def borders(lattice: Lattice, labels: np.ndarray) -> np.ndarray:
    """Return the sides between units with different labels, as segments × 2 ends × (x, y).

    A border along a seam of the torus shows on both edges of the picture. A group that continues across it stays open.
    """
    differs = (lattice.neighbors >= 0) & (labels[lattice.neighbors] != labels[:, None])
    drawn_by_neighbor = (_flat(lattice).neighbors >= 0) & (np.arange(6) >= 3)
    unit, side = np.nonzero(differs & ~drawn_by_neighbor)
    return lattice.positions[unit, None] + CORNERS[np.column_stack([side, (side + 1) % 6])]


def central_units(lattice: Lattice, labels: np.ndarray, avoid: Sequence[int] = ()) -> np.ndarray:
    """Return for each label 0, 1, … the unit that lies deepest inside its part of the picture, away from `avoid`."""
    neighbors = _flat(lattice).neighbors
    inside = (neighbors >= 0) & (labels[neighbors] == labels[:, None])
    depth = np.ones(lattice.n_units)
    for _ in range(20):  # heat leaks out at the borders, and lasts longest in the middle
        depth = (depth + (depth[neighbors] * inside).sum(axis=1)) / 7
        depth[list(avoid)] = 0
    order = np.lexsort((-depth, labels))
    return order[np.unique(labels[order], return_index=True)[1]]


def distinct_shades(lattice: Lattice, labels: np.ndarray, n_shades: int) -> np.ndarray:
    """Give each label one of a few shades, so that groups that touch differ and all shades are used about equally."""
    touching = np.zeros((labels.max() + 1,) * 2, dtype=bool)
    touching[tuple(labels[units] for units in lattice.adjacency.nonzero())] = True
    shades = np.full(len(touching), n_shades)
    for label in np.argsort(-touching.sum(axis=1), kind="stable"):
        nearby, anywhere = (
            np.bincount(used, minlength=n_shades)[:n_shades] for used in (shades[touching[label]], shades)
        )
        shades[label] = np.lexsort((anywhere, nearby))[0]
    return shades


def _flat(lattice: Lattice) -> Lattice:
    return Lattice(lattice.rows, lattice.cols, "plane")
