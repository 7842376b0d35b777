"""The input as units and metaclusters see it."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import Matrix, ValueKind, Values, group_means, with_data
from somics._core.matrix.blocks import Block
from somics._core.matrix.matrix import Parts
from somics._core.matrix.normalize import scale_cells
from somics._core.som.lattice import Lattice

MAX_WEIGHTS = 2**29


def check_weights_fit(n_cells: int, n_units: int, way_out: str) -> None:
    """Refuse a dense cells × units matrix past the limit."""
    if n_cells * n_units > MAX_WEIGHTS:
        raise ValueError(
            f"Weights of {n_cells:,} cells × {n_units:,} units would take {n_cells * n_units * 4 / 2**30:.1f} GiB, "
            f"over the limit of {MAX_WEIGHTS * 4 / 2**30:.0f} GiB. {way_out}"
        )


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
    depth = depth or float(np.median(totals[totals > 0]))
    factors = depth / np.where(totals > 0, totals, np.inf)
    return Scores(means * factors.astype(np.float32)[:, None], kind, depth)


def at_common_depth(values: Values) -> tuple[Matrix, ValueKind]:
    """Return the values, linear ones brought to the median depth so that cells can be compared, and their kind."""
    matrix = values.matrix
    summary = values.summary
    if summary.kind.is_linear and summary.cell_sum.any():
        matrix = matrix.transform(scale_cells, per_cell=[summary.depth_factors()])
    return matrix, summary.kind


def membership(codes: np.ndarray, n_groups: int) -> sp.csr_array:
    """Return items × groups, with a 1 for each item's group. The code -1 is no group."""
    items = np.flatnonzero(codes >= 0)
    return sp.csr_array((np.ones(len(items)), (items, codes[items])), shape=(len(codes), n_groups))


def unit_means(matrix: Matrix, units: np.ndarray, lattice: Lattice, groups: sp.csr_array | None = None) -> np.ndarray:
    """Return the mean observed value of each unit's features in each cell, or in each group of cells × groups.

    A unit with no value takes the mean of the nearest units that have one.
    """
    if groups is None:
        means = group_means(matrix, units, lattice.n_units)[0]
        means[:, np.bincount(units[units >= 0], minlength=lattice.n_units) == 0] = np.nan
        return _fill_from_neighbors(means, lattice)
    members = membership(units, lattice.n_units)
    _, (sums, missing) = matrix.scan(_unit_sums, per_cell=[groups], shared=[members])
    observed = np.outer(groups.sum(axis=0), members.sum(axis=0)) - missing
    return _fill_from_neighbors(np.divide(sums, observed, out=np.full(sums.shape, np.nan), where=observed > 0), lattice)


def _unit_sums(block: Block, groups: sp.csr_array, members: sp.csr_array) -> Parts:
    by_group = sp.csr_array(groups.T)
    missing = np.isnan(block.data)
    if not missing.any():
        sums = (by_group @ (block @ members)).toarray()
        return [], [sums, np.zeros_like(sums)]
    return [], [
        (by_group @ (with_data(block, data) @ members)).toarray() for data in (np.nan_to_num(block.data), missing)
    ]


def _fill_from_neighbors(values: np.ndarray, lattice: Lattice) -> np.ndarray:
    values[np.isnan(values).all(axis=1)] = 0
    while len(empty := np.flatnonzero(np.isnan(values).any(axis=0))):
        touching = lattice.adjacency[empty].T.astype(values.dtype)
        counts = ~np.isnan(values) @ touching
        sums = np.nan_to_num(values) @ touching
        filled = values[:, empty]
        values[:, empty] = np.divide(sums, counts, out=filled, where=np.isnan(filled) & (counts > 0))
    return values
