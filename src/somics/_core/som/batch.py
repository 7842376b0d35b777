"""Batch training: each epoch sets every unit to a weighted mean of the points around it on the lattice."""

from dataclasses import dataclass

import numpy as np

from somics._core.parallel import progress, slices, thread_map
from somics._core.som.lattice import Lattice
from somics._core.som.points import Points, best_units, unit_length

# An epoch sees enough points to put about this many under each unit's neighbourhood; wide ones need few in all.
_POINTS_PER_NEIGHBORHOOD = 60
_MIN_NEIGHBORHOODS = 24
_FULL_EPOCHS = 2
_MANY_DIMS = 512
_FINE_EPOCHS = 4
_LAST_RADIUS = 0.485
_WIDENING = 0.023
_DIMS_PER_TASK = 128
_NEGLIGIBLE = 1e-12  # smaller weights become 0, since denormal numbers are slow


@dataclass(frozen=True)
class Neighborhood:
    """A Gaussian of the distance between units.

    It is the product of a horizontal and a vertical Gaussian, once even and odd rows are kept apart. So no
    units × units matrix is needed.
    """

    across: np.ndarray  # [parity of the target row, parity of the source row, target column, source column]
    down: np.ndarray  # [target row, source row]

    @classmethod
    def gaussian(cls, lattice: Lattice, radius: float) -> "Neighborhood":
        """Build it for a standard deviation of `radius` unit spacings."""
        x = np.arange(lattice.cols) + np.array([[0], [0.5]])  # in even rows and in odd rows
        rows = np.arange(lattice.rows)
        gap_across = lattice.gap_x(x[:, None, :, None] - x[None, :, None, :])
        gap_down = lattice.gap_y(rows[:, None] - rows)
        return cls(across=_gaussian(gap_across, radius), down=_gaussian(gap_down, radius))

    def smooth(self, values: np.ndarray) -> np.ndarray:
        """Return, for each unit, the weighted sum of all units' values (units × dimensions)."""
        n_rows = len(self.down)
        n_cols = self.across.shape[-1]
        n_dims = values.shape[1]
        grid = np.ascontiguousarray(values).reshape(n_rows, n_cols * n_dims)
        result = np.zeros((n_rows, n_cols, n_dims), dtype=np.float32)
        for source in range(min(n_rows, 2)):
            # Down the columns from the rows of one parity, then across the rows, whose offset depends on both parities.
            weights_down = np.ascontiguousarray(self.down[:, source::2])
            from_source = (weights_down @ grid[source::2]).reshape(result.shape)
            for target in range(2):
                result[target::2] += self.across[target, source] @ from_source[target::2]
        return result.reshape(values.shape)


def _gaussian(gap: np.ndarray, radius: float) -> np.ndarray:
    weight = np.exp(-0.5 * (gap / radius) ** 2)
    return np.where(weight < _NEGLIGIBLE, 0, weight).astype(np.float32)


def radius_schedule(lattice: Lattice, n_points: int, n_epochs: int) -> np.ndarray:
    """Return each epoch's radius, falling exponentially from a sixth of the longer side to about half a unit.

    A narrower end lowers the quantization error and raises the topographic error. The more points share a unit, the
    less there is to gain, so the end is then a little wider.
    """
    last = _LAST_RADIUS + _WIDENING * np.log(max(n_points / lattice.n_units, 1))
    first = max(lattice.rows / 6, lattice.cols / 6, last)
    return np.geomspace(last, first, n_epochs)[::-1]


def train_batch(
    points: Points, lattice: Lattice, radii: np.ndarray, start: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the codebook after one epoch for each radius, and the quantization error after each but the last.

    Units start as the points at the positions `start`. While the radius is wide, units are means of many points and
    differ only along the leading principal axes, so with many dimensions those epochs run on the axes alone.
    """
    n_rough = len(radii) - _FINE_EPOCHS if points.n_dims > _MANY_DIMS else 0
    if n_rough <= 0:
        codebook = points.take(start).dense()
        return codebook, _epochs(points, lattice, radii, codebook, rng)[1:]
    sketch, left_out = points.sketch()
    rough = sketch.take(start).dense()
    errors = _epochs(sketch, lattice, radii[:n_rough], rough, rng, left_out)
    codebook = np.zeros((lattice.n_units, points.n_dims), dtype=np.float32)
    move_units(points, best_units(sketch, rough).unit, Neighborhood.gaussian(lattice, radii[n_rough - 1]), codebook)
    fine_errors = _epochs(points, lattice, radii[n_rough:], codebook, rng)
    return codebook, np.concatenate([errors[1:], fine_errors])


def _epochs(
    points: Points,
    lattice: Lattice,
    radii: np.ndarray,
    codebook: np.ndarray,
    rng: np.random.Generator,
    left_out: np.ndarray | None = None,
) -> np.ndarray:
    """Train `codebook` in place, and return the quantization error before each epoch."""
    errors = np.empty(len(radii))
    for epoch, radius in enumerate(progress(radii, "Training")):
        n_neighborhoods = lattice.n_units / (2 * np.pi * radius**2)
        size = int(_POINTS_PER_NEIGHBORHOOD * max(n_neighborhoods, _MIN_NEIGHBORHOODS))
        sampled = size < len(points) and epoch < len(radii) - _FULL_EPOCHS
        index = np.sort(rng.choice(len(points), size, replace=False)) if sampled else slice(None)
        seen = points.take(index) if sampled else points
        match = best_units(seen, codebook)
        move_units(seen, match.unit, Neighborhood.gaussian(lattice, radius), codebook)
        errors[epoch] = np.hypot(match.distance, 0 if left_out is None else left_out[index]).mean()
    return errors


def move_units(points: Points, units: np.ndarray, neighborhood: Neighborhood, codebook: np.ndarray) -> None:
    """Set each unit to the weighted mean of the points. A unit with no point in reach stays."""
    sums = points.sums(units, len(codebook))
    weights = neighborhood.smooth(np.bincount(units, minlength=len(codebook)).astype(np.float32)[:, None])

    def move(dims: slice) -> None:
        smoothed = neighborhood.smooth(sums[:, dims])
        np.divide(smoothed, weights, out=codebook[:, dims], where=weights > _NEGLIGIBLE)

    list(thread_map(move, slices(points.n_dims, _DIMS_PER_TASK)))
    if points.spherical:
        unit_length(codebook)
