"""Sums over many overlapping sets of features, such as the regions of each motif.

A region has a site of about one motif in ten. At that density a bit for each pair takes a tenth of the memory of a
sparse matrix, and masked vector additions are many times faster than scattered ones. Most counts are small, so they are
added up in bytes.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from numba import njit, uint32, uint64

from somics._core.matrix.blocks import Block, as_block
from somics._core.matrix.products import block_dot
from somics._core.matrix.simd import (
    LANES,
    N_COUNTERS,
    add_counters,
    add_where,
    count_where,
    from_panels,
    load_vector,
    store_vector,
    to_panels,
    zero_counters,
)
from somics._core.matrix.tiles import fetch_ahead, tile_bounds
from somics._core.parallel import slices

SETS_PER_PANEL = N_COUNTERS
_WORDS = SETS_PER_PANEL // LANES
_MAX_BYTE = 255


@dataclass(frozen=True)
class FeatureSets:
    """Which features belong to which sets."""

    bits: np.ndarray  # panels × features × words
    n_sets: int

    @classmethod
    def of(cls, *members: sp.csr_array | np.ndarray) -> Self:
        """Take the sets from the columns of one or more features × sets matrices. Members have a value above 0."""
        n_sets = sum(matrix.shape[1] for matrix in members)
        bits = np.zeros((math.ceil(n_sets / SETS_PER_PANEL), members[0].shape[0], _WORDS), dtype=np.uint32)
        first_set = 0
        for matrix in map(sp.csr_array, members):
            _set_bits(matrix.indptr, matrix.indices, matrix.data, first_set, bits)
            first_set += matrix.shape[1]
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

    def batches(self, size: int) -> list[Self]:
        """Cut the sets into batches, whose `size` is a multiple of `SETS_PER_PANEL`."""
        set_ranges = slices(self.n_sets, size)
        panel_ranges = slices(len(self.bits), size // SETS_PER_PANEL)
        return [
            type(self)(self.bits[panels], sets.stop - sets.start)
            for sets, panels in zip(set_ranges, panel_ranges, strict=True)
        ]

    def sums(self, block: Block) -> np.ndarray:
        """Return rows × sets: each row's sum over each set."""
        sums = np.zeros((len(self.bits), block.shape[0], SETS_PER_PANEL), dtype=np.float32)
        bounds = tile_bounds(block, feature_bytes=SETS_PER_PANEL // 8)
        _add_to_sets(bounds, block.indices, block.data, _as_bytes(block.data), self.bits, sums)
        return from_panels(sums, self.n_sets)

    def squared(self) -> Self:
        """Return the sets with each weight squared. Those of members are 1, and stay so."""
        return self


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

    def squared(self) -> Self:
        """Return the sets with each weight squared."""
        return type(self)(np.square(self.panels), self.n_sets)


@njit(cache=True, nogil=True)
def _set_bits(indptr: np.ndarray, sets: np.ndarray, values: np.ndarray, first_set: int, bits: np.ndarray) -> None:
    for feature in range(len(indptr) - 1):
        for entry in range(uint64(indptr[feature]), uint64(indptr[feature + 1])):
            panel, place = divmod(uint64(first_set + sets[entry]), uint64(SETS_PER_PANEL))
            word, lane = divmod(place, uint64(LANES))
            bits[panel, feature, word] |= uint32(values[entry] > 0) << lane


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
        for panel, words in enumerate(bits):
            of_panel = sums[panel]
            vectors = of_panel.reshape(-1, LANES)
            for row in range(bounds.shape[1]):
                fetch_ahead(bounds, tile, row, indices, counts)
                counters = zero_counters()
                n_counted = 0
                for entry in range(uint64(bounds[tile, row]), uint64(bounds[tile + 1, row])):
                    feature = uint64(indices[entry])
                    count = counts[entry]
                    if count == 0:
                        for word in range(_WORDS):
                            total = load_vector(vectors, _WORDS * row + word)
                            total = add_where(total, data[entry], words[feature, word])
                            store_vector(vectors, _WORDS * row + word, total)
                        continue
                    n_counted += count
                    if n_counted > _MAX_BYTE:
                        add_counters(of_panel, row, counters)
                        counters = zero_counters()
                        n_counted = count
                    counters = count_where(counters, count, words, feature)
                add_counters(of_panel, row, counters)
