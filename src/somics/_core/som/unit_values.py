"""The mean values of each unit's features, in cells or groups of cells."""

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import Matrix, Parts, group_means, with_data
from somics._core.matrix.blocks import Block
from somics._core.matrix.groups import sums_by_group
from somics._core.parallel import slices
from somics._core.som.lattice import Lattice

MAX_WEIGHTS = 2**29
_CELLS_AT_A_TIME = 256


def check_weights_fit(n_cells: int, n_units: int, advice: str) -> None:
    """Refuse a dense cells × units matrix past the limit."""
    if n_cells * n_units > MAX_WEIGHTS:
        raise ValueError(
            f"Weights of {n_cells:,} cells × {n_units:,} units would take {n_cells * n_units * 4 / 2**30:.1f} GiB, "
            f"over the limit of {MAX_WEIGHTS * 4 / 2**30:.0f} GiB. {advice}"
        )


def unit_means(matrix: Matrix, units: np.ndarray, lattice: Lattice, groups: sp.csr_array | None = None) -> np.ndarray:
    """Return the mean observed value of each unit's features in each cell, or in each group of cells × groups.

    A unit with no value takes the mean of the nearest units that have one.
    """
    sizes = np.bincount(units[units >= 0], minlength=lattice.n_units)
    if groups is None:
        means = group_means(matrix, units, lattice.n_units)[0]
        means[:, sizes == 0] = np.nan
        return _fill_from_neighbors(means, lattice)
    sums, missing = matrix.map_blocks(_unit_sums, per_cell=[groups], shared=[units, lattice.n_units]).totals
    observed = np.outer(groups.sum(axis=0), sizes) - missing
    return _fill_from_neighbors(np.divide(sums, observed, out=np.full(sums.shape, np.nan), where=observed > 0), lattice)


def _unit_sums(block: Block, groups: sp.csr_array, units: np.ndarray, n_units: int) -> Parts:
    def sums_of(data: np.ndarray) -> np.ndarray:
        values = with_data(block, data)
        sums = np.zeros((groups.shape[1], n_units))
        for cells in slices(block.shape[0], _CELLS_AT_A_TIME):
            sums += groups[cells].T @ sums_by_group(values[cells], units, n_units)
        return sums

    if not np.isnan(block.data.sum()):
        sums = sums_of(block.data)
        return Parts(totals=[sums, np.zeros_like(sums)])
    return Parts(totals=[sums_of(np.nan_to_num(block.data)), sums_of(np.isnan(block.data))])


def _fill_from_neighbors(values: np.ndarray, lattice: Lattice) -> np.ndarray:
    values[np.isnan(values).all(axis=1)] = 0
    while len(empty := np.flatnonzero(np.isnan(values).any(axis=0))):
        touching = lattice.adjacency[empty].T.astype(values.dtype)
        counts = ~np.isnan(values) @ touching
        sums = np.nan_to_num(values) @ touching
        filled = values[:, empty]
        values[:, empty] = np.divide(sums, counts, out=filled, where=np.isnan(filled) & (counts > 0))
    return values
