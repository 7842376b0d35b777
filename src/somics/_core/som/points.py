"""The points of a map, which are features, and the search for their best units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from numba import njit

from somics._core.matrix import Matrix, ScaledMatrix, truncated_svd, with_data
from somics._core.matrix.products import row_product
from somics._core.matrix.simd import LANES, add_scaled, any_above, load_vector, store_vector, to_panels
from somics._core.parallel import slices, thread_map
from somics._core.som.nearest import MAX_DIMS, two_nearest

_SCORES_AT_A_TIME = 2**17  # of a dense product, so that they are still in the cache when they are searched
_FLOPS_PER_TASK = 2**28
_SPARSE_ROWS_PER_TASK = 1024


@dataclass(frozen=True)
class Points:
    """Points × dimensions in float32, dense or CSR.

    `spherical` points have unit length, and so do their units. Where `means` is given, each sparse row stands for
    itself minus its mean, which is never formed.
    """

    values: np.ndarray | sp.csr_array
    spherical: bool = False
    means: np.ndarray | None = None

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def n_dims(self) -> int:
        """The number of dimensions."""
        return self.values.shape[1]

    def take(self, index: np.ndarray | slice) -> Self:
        """Return some of the points."""
        return replace(self, values=self.values[index], means=None if self.means is None else self.means[index])

    def dense(self) -> np.ndarray:
        """Return the points as a new dense array."""
        if isinstance(self.values, np.ndarray):
            return self.values.copy()
        return self.values.toarray() if self.means is None else self.values.toarray() - self.means[:, None]

    def squared_lengths(self) -> np.ndarray:
        """Return each point's squared distance from the origin."""
        if self.spherical:
            return np.ones(len(self), dtype=np.float32)
        if isinstance(self.values, np.ndarray):
            return np.einsum("ij,ij->i", self.values, self.values)
        return with_data(self.values, self.values.data**2) @ np.ones(self.n_dims, dtype=np.float32)

    def sketch(self) -> tuple["Points", np.ndarray]:
        """Return the points on their leading principal axes, and the length of what that leaves out of each."""
        offset = None if self.means is None else (self.means, np.ones(self.n_dims))
        values = Matrix(self.values).cached()
        matrix = ScaledMatrix(values, np.ones(len(self)), np.ones(self.n_dims), offset)
        svd = truncated_svd(matrix, LANES, tolerance=0.1, max_steps=4)
        scores = svd.cells * svd.values.astype(np.float32)
        left_out = np.sqrt(np.maximum(self.squared_lengths() - np.einsum("ij,ij->i", scores, scores), 0))
        return Points(scores), left_out

    def sums(self, units: np.ndarray, n_units: int) -> np.ndarray:
        """Return units × dimensions: the sum of each unit's points."""
        if isinstance(self.values, np.ndarray):
            ones = np.ones(len(self), dtype=np.float32)
            one_in_each_column = np.arange(len(self) + 1)
            members = sp.csc_array((ones, units, one_in_each_column), shape=(n_units, len(self)))
            return members @ self.values
        sums = np.zeros((n_units, self.n_dims), dtype=np.float32)
        _add_rows(self.values.indptr, self.values.indices, self.values.data, units, sums)
        if self.means is not None:
            sums -= np.bincount(units, self.means, n_units).astype(np.float32)[:, None]
        return sums


@dataclass(frozen=True)
class Match:
    """Each point's best unit, the distance to it, and its second best unit if that was asked for."""

    unit: np.ndarray
    distance: np.ndarray
    runner_up: np.ndarray


def best_units(points: Points, codebook: np.ndarray, *, runner_up: bool = False) -> Match:
    """Find the nearest unit of each point: the one with the largest `x · w - |w|² / 2`."""
    bias = np.einsum("ij,ij->i", codebook, codebook) / np.float32(-2)
    units = np.zeros((len(points), 2), dtype=np.int32)
    scores = np.full((len(points), 2), -np.inf, dtype=np.float32)
    if isinstance(points.values, np.ndarray):
        search = _dense_search(points.values, codebook, bias, runner_up, units, scores)
        rows_per_task = int(np.clip(_FLOPS_PER_TASK // (2 * codebook.size), 256, 2**15))
    else:
        search = _sparse_search(points.values, codebook, bias, runner_up, units, scores)
        rows_per_task = _SPARSE_ROWS_PER_TASK
    list(thread_map(search, slices(len(points), rows_per_task)))
    distance = np.sqrt(np.maximum(points.squared_lengths() - 2 * scores[:, 0], 0))
    return Match(units[:, 0].copy(), distance, units[:, 1].copy())


def _dense_search(
    values: np.ndarray, codebook: np.ndarray, bias: np.ndarray, runner_up: bool, units: np.ndarray, scores: np.ndarray
) -> Callable[[slice], None]:
    if values.shape[1] <= MAX_DIMS:
        values, codebook = (np.ascontiguousarray(array, dtype=np.float32) for array in (values, codebook))
        return lambda task: two_nearest(values[task], codebook, bias.astype(np.float32), units[task], scores[task])
    weights = np.column_stack([codebook, bias]).T  # the bias rides along as one more dimension
    # Each product reads all the weights, so with many dimensions it takes more points at a time.
    step = max(_SCORES_AT_A_TIME // len(codebook), min(4 * values.shape[1], 512), 16)

    def search(task: slice) -> None:
        block = np.column_stack([values[task], np.ones(task.stop - task.start, dtype=np.float32)])
        buffer = np.empty((min(step, len(block)), len(codebook)), dtype=np.float32)
        for rows in slices(len(block), step):
            product = np.matmul(block[rows], weights, out=buffer[: rows.stop - rows.start])
            every = np.arange(len(product))
            best = product.argmax(axis=1)
            units[task][rows, 0] = best
            scores[task][rows, 0] = product[every, best]
            if runner_up:
                product[every, best] = -np.inf
                units[task][rows, 1] = product.argmax(axis=1)

    return search


def _sparse_search(
    values: sp.csr_array, codebook: np.ndarray, bias: np.ndarray, runner_up: bool, units: np.ndarray, scores: np.ndarray
) -> Callable[[slice], None]:
    # The mean of a centred row needs no term: units are then centred too, so it adds nothing to a product.
    panels = list(thread_map(lambda group: to_panels(codebook[group].T)[0], slices(len(codebook), LANES)))
    n_padding = -len(bias) % LANES  # units that can never win
    bias = np.pad(bias, (0, n_padding), constant_values=-np.inf).reshape(-1, LANES)

    def search(task: slice) -> None:
        indptr = values.indptr[task.start : task.stop + 1]
        lanes = np.empty((1, LANES), dtype=np.float32)
        for index, panel in enumerate(panels):
            _keep_best(
                indptr,
                values.indices,
                values.data,
                panel,
                bias,
                index,
                int(runner_up),
                lanes,
                units[task],
                scores[task],
            )

    return search


@njit(cache=True, nogil=True)
def _keep_best(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    panel: np.ndarray,
    bias: np.ndarray,
    index: int,
    last_rank: int,
    lanes: np.ndarray,
    units: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Let one panel of units compete for each row's first and second place."""
    for row in range(len(units)):
        product = row_product(indptr[row], indptr[row + 1], indices, data, 0, panel)
        product = add_scaled(product, np.float32(1), load_vector(bias, index))
        if any_above(product, scores[row, last_rank]):
            store_vector(lanes, 0, product)
            for lane in range(LANES):
                if lanes[0, lane] > scores[row, 0]:
                    units[row, 1] = units[row, 0]
                    scores[row, 1] = scores[row, 0]
                    units[row, 0] = index * LANES + lane
                    scores[row, 0] = lanes[0, lane]
                elif lanes[0, lane] > scores[row, 1]:
                    units[row, 1] = index * LANES + lane
                    scores[row, 1] = lanes[0, lane]


@njit(cache=True, nogil=True)
def _add_rows(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, units: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(units)):
        for entry in range(indptr[row], indptr[row + 1]):
            sums[units[row], indices[entry]] += data[entry]


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to length 1 in place; rows of zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors
