"""A cells × features matrix that is read in blocks of cells."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import reduce
from itertools import chain
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from somics._core.matrix.blocks import Block, Parts, as_block, block_rows, is_view_of, read_block
from somics._core.matrix.memo import memo_of, remembered
from somics._core.matrix.products import block_dot, block_tdot
from somics._core.matrix.simd import LANES, from_panels, to_panels
from somics._core.matrix.summary import Summary, combine, summarize_block
from somics._core.parallel import progress, slices, thread_map

_SUMS_PER_PASS = 2**19  # vectors of sums by feature that a block holds at a time

type Step = tuple[Callable[..., Block], Sequence[np.ndarray], Sequence[Any]]  # function, per_cell, shared


class Matrix:
    """Dense, sparse, backed or Dask values behind one interface. Its methods never change them.

    All reading goes through `map_blocks`, which is the only code that tells one machine from a cluster.
    """

    def __init__(self, values: Any) -> None:
        if 0 in values.shape:
            raise ValueError(f"The matrix is empty: {values.shape[0]} cells × {values.shape[1]} features.")
        self.shape: tuple[int, int] = (int(values.shape[0]), int(values.shape[1]))
        self._source = values.tocsr() if sp.issparse(values) else values
        self._cuts = block_rows(self.shape)
        self._steps: list[Step] = []
        self._blocks: list[Block] | None = None
        self._may_cache = isinstance(values, np.ndarray) or sp.issparse(values)
        self.memo = memo_of(values)
        # What the memo knows the matrix by: its source, and all steps, also those that `cached` has applied.
        self.lineage: list[Any] = [id(values) if self.memo else object()]
        self._views = self._new_views() if self._source is values else {}

    @property
    def n_blocks(self) -> int:
        """The number of blocks, which depends on the shape alone."""
        return len(self._cuts)

    def map_blocks(
        self, task: Callable[..., Parts], *, per_cell: Sequence[np.ndarray] = (), shared: Sequence[Any] = ()
    ) -> Parts:
        """Call `task(block, *per_cell, *shared)` on every block, in one pass.

        Each `per_cell` array is cut to the block's cells. The task must not change its arguments. On a cluster it is
        pickled, so large arrays belong in `shared` rather than in a closure.
        """
        last: Step = (task, per_cell, shared)  # type: ignore[assignment]
        if hasattr(self._source, "dask") and self._blocks is None:
            return self._map_on_dask([*self._steps, last])

        def run(index: int) -> Parts:
            return _apply(self._block(index), _for_rows([*self._steps, last], self._cuts[index]))

        parts = progress(thread_map(run, range(len(self._cuts))), "Reading cells", len(self._cuts))
        return self._collect(parts)

    def _block(self, index: int) -> Block:
        if self._blocks is not None:
            return self._blocks[index]
        if index in self._views:
            return self._views[index]
        block = read_block(self._source, self._cuts[index])
        if is_view_of(block, self._source):
            self._views[index] = block
        return block

    @remembered
    def _new_views(self) -> dict[int, Block]:
        """Make the place for blocks that take no memory of their own. Keeping them spares checking them again."""
        return {}

    def _collect(self, parts: Iterator[Parts]) -> Parts:
        """Join the blocks' parts as they come, so that none has to be kept."""
        first = next(parts)
        stacked = [np.empty((self.shape[0], *array.shape[1:]), dtype=array.dtype) for array in first.by_cell]
        for rows, part in zip(self._cuts, chain([first], parts), strict=True):
            for whole, array in zip(stacked, part.by_cell, strict=True):
                whole[rows] = array
            if part is not first:
                for total, addition in zip(first.totals, part.totals, strict=True):
                    total += addition
        return Parts(stacked, first.totals)

    def _map_on_dask(self, steps: list[Step]) -> Parts:
        import dask

        sizes = tuple(rows.stop - rows.start for rows in self._cuts)
        chunks = self._source.rechunk((sizes, -1)).to_delayed().ravel()
        steps = [
            (call, per_cell, [dask.delayed(item, traverse=False) for item in shared])
            for call, per_cell, shared in steps
        ]
        parts = [
            dask.delayed(_convert_and_apply, nout=2)(chunk, _for_rows(steps, rows))
            for chunk, rows in zip(chunks, self._cuts, strict=True)
        ]
        # A chain rather than a tree: the order of additions is then the same as on one machine.
        totals = reduce(dask.delayed(_add), [sums for _, sums in parts])
        stacked, totals = dask.compute([rows for rows, _ in parts], totals)
        return Parts(_stack(stacked), totals)

    def transform(
        self, function: Callable[..., Block], *, per_cell: Sequence[np.ndarray] = (), shared: Sequence[Any] = ()
    ) -> Self:
        """Return a matrix whose blocks pass through `function(block, *per_cell, *shared)` as they are read."""
        result = copy(self)
        step = (function, per_cell, shared)
        result._steps = [*self._steps, step]
        result.lineage = [*self.lineage, step]
        return result

    def columns(self, index: np.ndarray) -> Self:
        """Return some features, given by position or by a mask."""
        is_mask = index.dtype == bool
        if index.all() if is_mask else np.array_equal(index, np.arange(self.shape[1])):
            return self
        index = np.flatnonzero(index) if is_mask else index
        result = self.transform(_take_columns, shared=[index])
        result.shape = (self.shape[0], len(index))
        return result

    def cached(self) -> Self:
        """Keep the blocks for many passes, if the values are in memory anyway or make a single block."""
        if not (self._may_cache or self.n_blocks == 1) or (self._blocks is not None and not self._steps):
            return self
        result = copy(self)
        (result._blocks,) = self.map_blocks(_whole_block).totals
        result._steps = []
        return result

    def streamed(self) -> Self:
        """Return a matrix that is not `cached`, for a few passes that are not worth a copy of the values."""
        result = copy(self)
        result._may_cache = self._may_cache and not sp.issparse(self._source)  # dense values are slow to read
        return result

    def to_csr(self, *, cells: np.ndarray | None = None) -> Block:
        """Load the values into memory: all, or those of the cells in a mask. The result must not be changed."""
        if cells is None and self._blocks is None and not self._steps and sp.issparse(self._source):
            return as_block(self._source)
        matrix = self if cells is None else self.transform(_take_rows, per_cell=[cells])
        (blocks,) = matrix.map_blocks(_whole_block).totals
        return sp.vstack(blocks, format="csr")

    @remembered
    def summary(self) -> Summary:
        """Return sums by cell and by feature, and the kind of values."""
        stacked, totals = self.map_blocks(summarize_block)
        return combine(*stacked, *totals)

    def dot(self, thin: np.ndarray, columns: slice | None = None) -> np.ndarray:
        """Return `X[:, columns] @ thin` in float32."""
        (product,) = self.map_blocks(_dot, shared=[to_panels(thin), thin.shape[1], self._range(columns)]).by_cell
        return product

    def tdot(self, thin: np.ndarray, columns: slice | None = None) -> np.ndarray:
        """Return `X[:, columns].T @ thin` in float32."""
        columns = self._range(columns)
        product = np.empty((columns.stop - columns.start, thin.shape[1]), dtype=np.float32)
        for part in self.passes_over(columns, thin.shape[1]):
            (panels,) = self.map_blocks(_tdot, per_cell=[thin], shared=[part]).totals
            features = slice(part.start - columns.start, part.stop - columns.start)
            product[features] = from_panels(panels, thin.shape[1])
        return product

    def passes_over(self, columns: slice, n_sums: int) -> list[slice]:
        """Cut a range of features with `n_sums` sums each. Where a pass costs no reading, several spare memory."""
        if self._blocks is None or self._steps:
            return [columns]
        parts = slices(columns.stop - columns.start, _SUMS_PER_PASS // max(math.ceil(n_sums / LANES), 1))
        return [slice(columns.start + part.start, columns.start + part.stop) for part in parts]

    def _range(self, columns: slice | None) -> slice:
        return columns or slice(0, self.shape[1])


def _for_rows(steps: Sequence[Step], rows: slice) -> list[list[Any]]:
    return [[call, *(array[rows] for array in per_cell), *shared] for call, per_cell, shared in steps]


def _apply(block: Any, calls: list[list[Any]]) -> Parts:
    for call, *arguments in calls:
        block = call(block, *arguments)
    return block


def _convert_and_apply(chunk: Any, calls: list[list[Any]]) -> Parts:
    return _apply(as_block(chunk), calls)


def _add(totals: list[np.ndarray], sums: list[np.ndarray]) -> list[np.ndarray]:
    return [total + part for total, part in zip(totals, sums, strict=True)]


def _stack(parts: Iterable[Sequence[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]


def _whole_block(block: Block) -> Parts:
    return Parts(totals=[[block]])  # lists add up to the list of all blocks


def _take_rows(block: Block, chosen: np.ndarray) -> Block:
    return block[np.flatnonzero(chosen)]


def _take_columns(block: Block, index: np.ndarray) -> Block:
    return as_block(block[:, index])


def _dot(block: Block, panels: np.ndarray, width: int, columns: slice) -> Parts:
    return Parts(by_cell=[from_panels(block_dot(block, panels, columns), width)])


def _tdot(block: Block, thin: np.ndarray, columns: slice) -> Parts:
    return Parts(totals=[block_tdot(block, to_panels(thin), columns)])
