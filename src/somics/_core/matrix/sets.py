"""Sums over many overlapping sets of features, such as the regions of each motif.

A region has a site of about one motif in ten. At that density a bit for each pair takes a tenth of the memory of a
sparse matrix, and vector additions are many times faster than scattered ones. Most counts are small, so they are
added up in bytes.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from numba import njit, uint32, uint64

from somics._core.matrix.blocks import Block, as_block
from somics._core.matrix.counters import N_BYTES, N_COUNTERS, add_counters, add_where, count_where, zero_counters
from somics._core.matrix.products import block_dot
from somics._core.matrix.simd import from_panels, to_panels
from somics._core.matrix.tiles import fetch_ahead, tile_bounds

SETS_PER_PANEL = N_COUNTERS
_MAX_BYTE = 255


@dataclass(frozen=True)
class FeatureSets:
    """Which features belong to which sets."""

    bits: np.ndarray  # panels × features × bytes, laid out for `counters`
    n_sets: int

    @classmethod
    def of(cls, *members: sp.csr_array | np.ndarray, chosen: np.ndarray | slice = slice(None)) -> Self:
        """Take the sets from the columns of one or more features × sets matrices. Members have a value above 0.

        `chosen` picks some of all those columns, without a copy of them.
        """
        widths = [matrix.shape[1] for matrix in members]
        set_of_column = np.full(sum(widths), -1, dtype=np.int32)
        n_sets = len(set_of_column[chosen])
        set_of_column[chosen] = np.arange(n_sets)
        n_panels = math.ceil(n_sets / SETS_PER_PANEL)
        bits = np.zeros((n_panels, members[0].shape[0], N_BYTES), dtype=np.uint8)
        for matrix, sets in zip(map(sp.csr_array, members), np.split(set_of_column, np.cumsum(widths)), strict=False):
            _set_bits(matrix.indptr, matrix.indices, matrix.data, sets, bits)
        return cls(bits, n_sets)

    @property
    def sizes(self) -> np.ndarray:
        """The number of features in each set."""
        return self.counts(np.ones((1, self.bits.shape[1])))[0]

    def take(self, features: np.ndarray) -> Self:
        """Return the sets among some of the features."""
        return type(self)(np.ascontiguousarray(self.bits[:, features]), self.n_sets)

    def counts(self, members: sp.csr_array | np.ndarray) -> np.ndarray:
        """Return groups × sets: how many of its features each row of groups × features has in each set."""
        return self.sums(as_block(members)).astype(np.int64)

    def sums(self, block: Block) -> np.ndarray:
        """Return rows × sets: each row's sum over each set."""
        sums = np.zeros((block.shape[0], len(self.bits) * SETS_PER_PANEL), dtype=np.float32)
        bounds = tile_bounds(block, feature_bytes=2 * N_BYTES)  # the entries stay in the cache for all panels
        _add_to_sets(
            bounds, block.indices, block.data, _as_bytes(block.data), self.bits, sums.reshape(-1, SETS_PER_PANEL)
        )
        return sums[:, : self.n_sets]

    def sums_and_squares(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Return the `sums`, and those with each weight squared. The weights of members are 1, and stay so."""
        sums = self.sums(block)
        return sums, sums


@dataclass(frozen=True)
class WeightedSets:
    """Sets whose features have weights, such as the targets of each TF."""

    panels: np.ndarray
    n_sets: int

    @classmethod
    def of(cls, weights: np.ndarray) -> Self:
        """Take features × sets weights."""
        return cls(to_panels(weights), weights.shape[1])

    def sums(self, block: Block) -> np.ndarray:
        """Return rows × sets: each row's weighted sum over each set."""
        return from_panels(block_dot(block, self.panels, slice(0, block.shape[1])), self.n_sets)

    def sums_and_squares(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Return the `sums`, and those with each weight squared."""
        return self.sums(block), type(self)(np.square(self.panels), self.n_sets).sums(block)


@njit(cache=True, nogil=True)
def _set_bits(
    indptr: np.ndarray, columns: np.ndarray, values: np.ndarray, set_of_column: np.ndarray, bits: np.ndarray
) -> None:
    for feature in range(len(indptr) - 1):
        for entry in range(uint64(indptr[feature]), uint64(indptr[feature + 1])):
            position = set_of_column[uint64(columns[entry])]
            if position >= 0:
                panel, place = divmod(uint64(position), uint64(SETS_PER_PANEL))
                bit, byte = divmod(place, uint64(N_BYTES))
                bits[panel, feature, byte] |= uint32(values[entry] > 0) << bit


@njit(cache=True, nogil=True)
def _as_bytes(values: np.ndarray) -> np.ndarray:
    """Return the values that a byte can hold, and 0 for the others."""
    counts = np.empty(len(values), dtype=np.uint8)
    for entry in range(len(values)):
        value = values[entry]
        fits = (value > 0) & (value <= _MAX_BYTE) & (value == np.floor(value))
        counts[entry] = np.int32(value if fits else np.float32(0))
    return counts


@njit(cache=True, nogil=True)
def _add_to_sets(
    bounds: np.ndarray, indices: np.ndarray, data: np.ndarray, counts: np.ndarray, bits: np.ndarray, sums: np.ndarray
) -> None:
    for tile in range(len(bounds) - 1):
        for panel, members in enumerate(bits):
            for row in range(bounds.shape[1]):
                fetch_ahead(bounds, tile, row, indices, counts)
                place = row * len(bits) + panel
                counters = zero_counters()
                n_counted = 0
                for entry in range(uint64(bounds[tile, row]), uint64(bounds[tile + 1, row])):
                    feature = uint64(indices[entry])
                    count = counts[entry]
                    if count == 0:
                        add_where(sums, place, data[entry], members, feature)
                        continue
                    n_counted += count
                    if n_counted > _MAX_BYTE:
                        add_counters(sums, place, counters)
                        counters = zero_counters()
                        n_counted = count
                    counters = count_where(counters, count, members, feature)
                add_counters(sums, place, counters)
