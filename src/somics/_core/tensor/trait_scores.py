"""Feature scores from the part of the cell factors that follows a trait.

Let `a` be a scaled feature, `d` a unit column of the trait's design and `P` the projection on the cell factors. The
covariance `a·Pd` varies by chance for two reasons. Other labels would meet the feature's signal `Pa` differently: over
permutations that variance is `|Pa|² / n`. And other noise would meet the trait differently: `ρ |a − Pa|² / n`, where `ρ`
is the share of the trait that the factors explain beyond chance. The squared covariance over both is like an R², and
is referred to a beta distribution whose spread allows for sparse features and small groups (Box and Watson 1962).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numba import njit, uint64
from scipy.linalg import orth
from scipy.special import betainc

from somics._core.matrix import Block, ScaledMatrix
from somics._core.matrix.matrix import Parts
from somics._core.parallel import progress, slices, thread_map
from somics._core.stats.design import Design

_ENTRIES_AT_A_TIME = 2**23
_ROUNDING = 1e-5  # of a sum of squares in single precision


@dataclass(frozen=True)
class _Features:
    """What the test needs of some features, with the nuisance regressed out."""

    on_factors: np.ndarray  # features × directions
    squares: np.ndarray  # 0 where nothing is left
    kurtosis: np.ndarray  # the excess over a normal distribution's


@dataclass(frozen=True)
class _Directions:
    """An orthonormal basis of the factors, whose leading columns are their canonical directions with the trait."""

    basis: np.ndarray  # observations × directions
    correlations: np.ndarray  # of the leading columns with the trait
    n_terms: int
    n_free: int  # the observations less the nuisance
    unevenness: float  # how far the test rests on few observations

    @classmethod
    def of(cls, design: Design, nuisance: np.ndarray, factors: np.ndarray) -> "_Directions":
        trait, basis = (_outside(nuisance, columns) for columns in (design.trait_basis, design.observe(factors)))
        rotation, correlations, _ = np.linalg.svd(basis.T @ trait)
        basis = basis @ rotation
        if basis.size and basis[:, 0] @ design.trait[:, 0] < 0:
            basis[:, 0] *= -1
        unevenness = max(_unevenness(trait), _unevenness(basis[:, : len(correlations)]))
        return cls(basis, correlations, trait.shape[1], len(basis) - nuisance.shape[1], unevenness)


def trait_scores(whitened: ScaledMatrix, factors: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's score and p-value. A feature that does not vary has a score of 0 and a p-value of NaN."""
    # Here each feature's level is fitted on the cells that are tested.
    level = np.zeros(whitened.shape[0]) if whitened.offset is None else whitened.cell_scale * whitened.offset[0]
    scaled = replace(whitened, offset=None)
    by_cells = design.averaging is None
    nuisance = design.nuisance
    if by_cells:
        nuisance = np.hstack([nuisance, _outside(nuisance, design.observe(level[:, None]))])
    directions = _Directions.of(design, nuisance, factors)
    if not len(directions.correlations) or directions.n_free <= directions.n_terms:
        return np.zeros(scaled.shape[1]), np.full(scaled.shape[1], np.nan)
    chunks = (
        _over_cells(scaled, design.cells, nuisance, directions.basis)
        if by_cells
        else _over_samples(scaled, level, design, directions.basis)
    )
    scores, pvals = zip(*thread_map(lambda features: _test(features, directions), chunks), strict=True)
    return np.concatenate(scores), np.concatenate(pvals)


def _test(features: _Features, directions: _Directions) -> tuple[np.ndarray, np.ndarray]:
    n_terms, n_free, explained = directions.n_terms, directions.n_free, directions.correlations**2
    by_chance = directions.basis.shape[1] / n_free
    beyond_chance = np.maximum(explained - by_chance, 0) / max(1 - by_chance, _ROUNDING)
    signal = _row_squares(features.on_factors)
    noise = np.maximum(features.squares - signal, 0)
    variance = signal[:, None] + np.outer(noise, beyond_chance)
    variance[(features.squares == 0) | (signal == 0)] = np.inf
    r2 = np.minimum((explained * features.on_factors[:, : len(explained)] ** 2 / variance).sum(axis=1), 1)

    inflation = 1 + np.maximum(features.kurtosis, 0) * directions.unevenness
    size = np.maximum((n_free / 2 + 1) / inflation - 1, _ROUNDING)
    mean = n_terms / n_free
    sign = np.sign(features.on_factors[:, 0]) if n_terms == 1 else 1
    pvals = betainc((1 - mean) * size, mean * size, 1 - r2)
    return sign * np.sqrt(n_free * r2 / inflation), np.where(features.squares > 0, pvals, np.nan)


def _over_cells(
    scaled: ScaledMatrix, cells: np.ndarray, nuisance: np.ndarray, basis: np.ndarray
) -> Iterator[_Features]:
    thin = np.zeros((len(cells), nuisance.shape[1] + basis.shape[1]), dtype=np.float32)
    thin[cells] = np.hstack([nuisance, basis])
    _, (powers,) = scaled.matrix.scan(_power_sums, per_cell=[scaled.cell_scale * cells])
    for columns in _column_chunks(scaled, thin):
        on_nuisance, on_factors = np.hsplit(scaled.tdot(thin, columns), [nuisance.shape[1]])
        total = powers[columns, 1] * np.square(scaled.feature_scale[columns], dtype=np.float64)
        squares = total - _row_squares(on_nuisance)
        yield _Features(on_factors, squares * (squares > _ROUNDING * total), _kurtosis(powers[columns] / len(basis)))


def _over_samples(scaled: ScaledMatrix, level: np.ndarray, design: Design, basis: np.ndarray) -> Iterator[_Features]:
    assert design.averaging is not None
    # The level is fitted over cells, which costs the samples no degree of freedom.
    unit_level = level / (np.linalg.norm(level) or 1)
    thin = design.averaging.T.astype(np.float32).toarray() - np.outer(unit_level, design.observe(unit_level))
    for columns in _column_chunks(scaled, thin):
        means = scaled.tdot(thin, columns).astype(np.float64)
        residuals = design.adjust(means.T).T
        squares = _row_squares(residuals)
        moments = np.column_stack([np.mean(residuals**power, axis=1) for power in (1, 2, 3, 4)])
        yield _Features(residuals @ basis, squares * (squares > _ROUNDING**2 * _row_squares(means)), _kurtosis(moments))


def _column_chunks(scaled: ScaledMatrix, thin: np.ndarray) -> Iterator[slice]:
    return progress(slices(scaled.shape[1], _ENTRIES_AT_A_TIME // thin.shape[1]), "Scoring features")


@njit(cache=True, nogil=True)
def _add_powers(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, scale: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(scale)):
        for entry in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            value, power = data[entry] * scale[row], 1.0
            for order in range(4):
                power *= value
                sums[uint64(indices[entry]), order] += power


def _power_sums(block: Block, scale: np.ndarray) -> Parts:
    sums = np.zeros((block.shape[1], 4))
    _add_powers(block.indptr, block.indices, block.data, scale.astype(np.float64), sums)
    return [], [sums]


def _kurtosis(moments: np.ndarray) -> np.ndarray:
    """Return the excess kurtosis from the means of the first four powers."""
    first, second, third, fourth = moments.T
    variance = second - first**2
    central = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
    return central / np.where(variance > _ROUNDING * second, variance**2, np.inf) - 3


def _unevenness(basis: np.ndarray) -> float:
    """Return by how much each unit of a feature's kurtosis raises the variance of its R² with these columns."""
    n_rows, n_columns = basis.shape
    excess = np.square(_row_squares(basis)).sum() - n_columns * (n_columns + 2) / n_rows
    return max(excess, 0) / (2 * max(n_columns, 1))


def _outside(nuisance: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return an orthonormal basis of what the orthonormal `nuisance` leaves of the columns."""
    basis = orth(columns.astype(np.float64), rcond=_ROUNDING)
    left, sizes, _ = np.linalg.svd(basis - nuisance @ (nuisance.T @ basis), full_matrices=False)
    return left[:, sizes > _ROUNDING]


def _row_squares(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)
