"""A matrix with scaled rows and columns, which is never formed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from somics._core.matrix.blocks import Block, Parts
from somics._core.matrix.matrix import Matrix
from somics._core.matrix.memo import Memo, remembered
from somics._core.matrix.products import block_dot, block_tdot
from somics._core.matrix.simd import from_panels, to_panels
from somics._core.parallel import slices, thread_map

# Products go through wide matrices this many features at a time, so that their work space stays small.
_COLUMNS_AT_A_TIME = 2**19
_COLUMNS_OF_A_LONE_BLOCK = 2**16  # the threads then share the columns, not the blocks


@dataclass(frozen=True)
class ScaledMatrix:
    """A = `diag(cell_scale) @ (X - outer(*offset)) @ diag(feature_scale)`.

    A scale of 0 leaves a cell or feature out. A `thin` matrix is a dense one with few columns.
    """

    matrix: Matrix
    cell_scale: np.ndarray
    feature_scale: np.ndarray
    offset: tuple[np.ndarray, np.ndarray] | None = None  # by cell, by feature

    @property
    def shape(self) -> tuple[int, int]:
        """Cells × features."""
        return self.matrix.shape

    @property
    def memo(self) -> Memo | None:
        """Where results are `remembered`. The SVDs of a map and of the tensor take the same first steps."""
        return self.matrix.memo

    @property
    def column_chunks(self) -> list[slice]:
        """Ranges of features that are cheap to hold thin products for."""
        return slices(self.shape[1], _COLUMNS_OF_A_LONE_BLOCK if self.matrix.n_blocks == 1 else _COLUMNS_AT_A_TIME)

    def map_chunks[T](self, task: Callable[[slice], T]) -> Iterator[T]:
        """Yield `task(chunk)` for each of the `column_chunks`."""
        return thread_map(task, self.column_chunks) if self.matrix.n_blocks == 1 else map(task, self.column_chunks)

    def dot(self, thin: np.ndarray, columns: slice | None = None) -> np.ndarray:
        """Return `A[:, columns] @ thin`."""
        if columns is None:
            parts = self.map_chunks(lambda chunk: self.dot(thin[chunk], chunk))
            return np.sum(list(parts), axis=0)
        thin = _scale_rows(thin, self.feature_scale[columns])
        product = self.matrix.dot(thin, columns)
        if self.offset is not None:
            product -= _outer_product(self.offset[0], self.offset[1][columns], thin)
        return _scale_rows(product, self.cell_scale)

    def tdot(self, thin: np.ndarray, columns: slice | None = None) -> np.ndarray:
        """Return `A[:, columns].T @ thin`."""
        if columns is None and len(self.column_chunks) == 1:
            columns = self.column_chunks[0]
        if columns is None:
            product = np.empty((self.shape[1], thin.shape[1]), dtype=np.float32)
            parts = self.map_chunks(lambda chunk: self.tdot(thin, chunk))
            for chunk, part in zip(self.column_chunks, parts, strict=True):
                product[chunk] = part
            return product
        thin = _scale_rows(thin, self.cell_scale)
        product = self.matrix.tdot(thin, columns)
        if self.offset is not None:
            product -= _outer_product(self.offset[1][columns], self.offset[0], thin)
        product *= self.feature_scale[columns, None]
        return product

    def tdot_by_fold(self, thin: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Return folds × features × columns: the part of `A.T @ thin` that each fold's cells give, at the same cost."""
        n_folds = int(folds.max()) + 1
        thin = _scale_rows(thin, self.cell_scale)
        products = np.empty((n_folds, self.shape[1], thin.shape[1]), dtype=np.float32)
        passes = (self.matrix.passes_over(chunk, n_folds * thin.shape[1]) for chunk in self.column_chunks)
        for columns in chain.from_iterable(passes):
            by_fold = self.matrix.map_blocks(_tdot_by_fold, per_cell=[thin, folds], shared=[n_folds, columns]).totals
            for fold, panels in enumerate(by_fold):
                product = from_panels(panels, thin.shape[1])
                if self.offset is not None:
                    product -= _outer_product(self.offset[1][columns], self.offset[0] * (folds == fold), thin)
                products[fold, columns] = _scale_rows(product, self.feature_scale[columns])
        return products

    @remembered
    def cell_gram(self, thin: np.ndarray) -> np.ndarray:
        """Return `A @ A.T @ thin`, in two passes."""
        parts = self.map_chunks(lambda chunk: self.dot(self.tdot(thin, chunk), chunk))
        return np.sum(list(parts), axis=0)

    @remembered
    def feature_gram(self, thin: np.ndarray) -> np.ndarray:
        """Return `A.T @ A @ thin`, in one pass."""
        by_cell, by_feature = self.offset or (np.zeros(self.shape[0]), np.zeros(self.shape[1]))
        thin = _scale_rows(thin, self.feature_scale)
        shift = by_feature.astype(np.float32) @ thin
        parts = self.matrix.map_blocks(
            _feature_gram, per_cell=[self.cell_scale, by_cell], shared=[to_panels(thin), shift]
        )
        panels, overlap = parts.totals
        return _scale_rows(from_panels(panels, thin.shape[1]) - np.outer(by_feature, overlap), self.feature_scale)


def _scale_rows(thin: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.multiply(thin, scale[:, None], dtype=np.float32)


def _outer_product(left: np.ndarray, right: np.ndarray, thin: np.ndarray) -> np.ndarray:
    return np.outer(left.astype(np.float32), right.astype(np.float32) @ thin)


def _tdot_by_fold(block: Block, thin: np.ndarray, folds: np.ndarray, n_folds: int, columns: slice) -> Parts:
    rows_by_fold = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    return Parts(totals=[block_tdot(block, to_panels(thin[rows]), columns, rows) for rows in rows_by_fold])


def _feature_gram(block: Block, scale: np.ndarray, offset: np.ndarray, panels: np.ndarray, shift: np.ndarray) -> Parts:
    everything = slice(0, block.shape[1])
    product = from_panels(block_dot(block, panels, everything), len(shift)) - np.outer(offset, shift)
    product = _scale_rows(product, scale**2)
    return Parts(totals=[block_tdot(block, to_panels(product), everything), offset @ product])
