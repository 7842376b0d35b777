"""What a test needs to know of each feature, in a few passes over the values and a chunk of features at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit, uint64

from somics._core.matrix import Block, Parts, ScaledMatrix
from somics._core.matrix.tiles import fetch_ahead, tile_bounds
from somics._core.parallel import progress, slices
from somics._core.stats.contrasts import row_squares
from somics._core.stats.design import Design

ROUNDING = 1e-5  # of a sum of squares in single precision
_ENTRIES_AT_A_TIME = 2**23


@dataclass(frozen=True)
class Moments:
    """Of some features over the observations, with the nuisance regressed out."""

    features: slice
    products: np.ndarray  # features × directions
    squares: np.ndarray  # 0 where nothing is left
    skewness: np.ndarray
    kurtosis: np.ndarray  # the excess over a normal distribution's
    cell_variance: np.ndarray | None = None  # if the observations are samples, the variance of single cells


def feature_moments(
    scaled: ScaledMatrix, design: Design, nuisance: np.ndarray, directions: np.ndarray
) -> Iterator[Moments]:
    """Yield the moments of consecutive features. `directions` are orthogonal to the orthonormal `nuisance`."""
    if design.averaging is None:
        return _over_cells(scaled, design.cells, nuisance, directions)
    observing = design.averaging if design.whitening is None else design.whitening @ design.averaging
    return _over_samples(scaled, design.cells, observing.T.astype(np.float32).toarray(), nuisance, directions)


def feature_means(scaled: ScaledMatrix, design: Design) -> np.ndarray:
    """Return each feature's mean over the observations."""
    weight = design.cells if design.averaging is None else design.averaging.sum(axis=0)
    shares = weight / weight.sum()
    return scaled.tdot(shares[:, None]).ravel().astype(np.float64)


def _over_cells(
    scaled: ScaledMatrix, cells: np.ndarray, nuisance: np.ndarray, directions: np.ndarray
) -> Iterator[Moments]:
    bases = np.zeros((len(cells), nuisance.shape[1] + directions.shape[1]), dtype=np.float32)
    bases[cells] = np.hstack([nuisance, directions])
    power_sums = _sum_powers(scaled, cells)
    for columns in _column_chunks(scaled, bases):
        on_nuisance, products = np.hsplit(scaled.tdot(bases, columns), [nuisance.shape[1]])
        total = power_sums[columns, 1] * np.square(scaled.feature_scale[columns], dtype=np.float64)
        squares = total - row_squares(on_nuisance)  # by Pythagoras, without forming the residuals
        squares *= squares > ROUNDING * total
        skewness, kurtosis = _shape(power_sums[columns] / len(nuisance))
        yield Moments(columns, products, squares, skewness, kurtosis)


def _over_samples(
    scaled: ScaledMatrix, cells: np.ndarray, averaging: np.ndarray, nuisance: np.ndarray, directions: np.ndarray
) -> Iterator[Moments]:
    cell_moments = _sum_powers(scaled, cells) / np.count_nonzero(cells)
    unscaled_variance = cell_moments[:, 1] - cell_moments[:, 0] ** 2
    cell_variance = unscaled_variance * np.square(scaled.feature_scale, dtype=np.float64)
    for columns in _column_chunks(scaled, averaging):
        means = scaled.tdot(averaging, columns).astype(np.float64)  # features × samples
        residuals = means - means @ nuisance @ nuisance.T
        squares = row_squares(residuals)
        squares *= squares > ROUNDING**2 * row_squares(means)
        mean_powers = [np.mean(residuals**power, axis=1) for power in (1, 2, 3, 4)]
        skewness, kurtosis = _shape(np.column_stack(mean_powers))
        yield Moments(columns, residuals @ directions, squares, skewness, kurtosis, cell_variance[columns])


def _sum_powers(scaled: ScaledMatrix, cells: np.ndarray) -> np.ndarray:
    """Return features × 4: the sums of the first four powers over the marked cells, before features are scaled."""
    (sums,) = scaled.matrix.map_blocks(_power_sums, per_cell=[scaled.cell_scale * cells]).totals
    return sums


def _column_chunks(scaled: ScaledMatrix, thin: np.ndarray) -> Iterator[slice]:
    chunks = slices(scaled.shape[1], _ENTRIES_AT_A_TIME // thin.shape[1])
    return progress(chunks, "Scoring features")


@njit(cache=True, nogil=True)
def _add_powers(bounds: np.ndarray, indices: np.ndarray, data: np.ndarray, scale: np.ndarray, sums: np.ndarray) -> None:
    for tile in range(len(bounds) - 1):
        for row, factor in enumerate(scale):
            fetch_ahead(bounds, tile, row, indices, data)
            for entry in range(uint64(bounds[tile, row]), uint64(bounds[tile + 1, row])):
                feature = uint64(indices[entry])
                value = data[entry] * factor
                power = 1.0
                for order in range(4):
                    power *= value
                    sums[feature, order] += power


def _power_sums(block: Block, scale: np.ndarray) -> Parts:
    sums = np.zeros((block.shape[1], 4))
    _add_powers(tile_bounds(block, sums[0].nbytes), block.indices, block.data, scale.astype(np.float64), sums)
    return Parts(totals=[sums])


def _shape(powers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the skewness and the excess kurtosis from the means of the first four powers."""
    first, second, third, fourth = powers.T
    variance = second - first**2
    variance = np.where(variance > ROUNDING * second, variance, np.inf)
    central_third = third - 3 * first * second + 2 * first**3
    # E(x − μ)⁴, expanded in the raw moments
    central_fourth = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
    return central_third / variance**1.5, central_fourth / variance**2 - 3
