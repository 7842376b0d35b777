"""The sequences of regions, packed into one array."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numba import njit

from somics._core.motifs.motif import BASES
from somics._core.parallel import slices

UNKNOWN = len(BASES)  # the code of N, and of any other letter
_BASES_AT_A_TIME = 2**18  # which stay in the processor's cache
_C = BASES.index("C")
_G = BASES.index("G")
_CODE_OF_LETTER = {ord(letter): code for code, base in enumerate(BASES) for letter in (base, base.lower())}
_CODES = bytes(_CODE_OF_LETTER.get(byte, UNKNOWN) for byte in range(256))


@dataclass(frozen=True, eq=False)
class Sequences:
    """Bases coded 0 to 3. Region `i` is `codes[bounds[i]:bounds[i + 1]]`, with an `UNKNOWN` added at its end."""

    codes: np.ndarray
    bounds: np.ndarray

    @classmethod
    def from_letters(cls, letters: Sequence[bytes]) -> "Sequences":
        """Pack sequences of either case. A region whose sequence is not known is empty."""
        codes = np.frombuffer(b"N".join([*letters, b""]).translate(_CODES), dtype=np.uint8)
        sizes = np.fromiter(map(len, letters), dtype=np.int64) + 1  # with the added end
        return cls(codes, np.append(0, np.cumsum(sizes)))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def longest(self) -> int:
        """The length of the longest region, with its added end."""
        return int(np.diff(self.bounds).max(initial=1))

    @cached_property
    def stretches(self) -> sp.csr_matrix:
        """Regions × offsets: the length of each run of known bases, at the offset where it starts."""
        # Every sequence ends in an unknown base, so the changes alternate between starts and ends.
        changes = np.concatenate([self._changes(part) for part in slices(len(self.codes), _BASES_AT_A_TIME)])
        starts = changes[0::2]
        ends = changes[1::2]
        indptr = np.searchsorted(starts, self.bounds)
        offsets = starts - np.repeat(self.bounds[:-1], np.diff(indptr))
        return sp.csr_matrix(((ends - starts).astype(np.int32), offsets, indptr), shape=(len(self), self.longest))

    def _changes(self, part: slice) -> np.ndarray:
        """Return where in a part of the codes a run of known bases starts or ends."""
        was_known = part.start > 0 and self.codes[part.start - 1] != UNKNOWN
        return part.start + np.flatnonzero(np.diff(self.codes[part] != UNKNOWN, prepend=was_known))

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of known bases of each region."""
        return np.asarray(self.stretches.sum(axis=1)).ravel()

    @cached_property
    def gc(self) -> np.ndarray:
        """The share of G and C among each region's known bases; 0 if it has none."""
        return _count_gc(self.codes, self.bounds) / np.maximum(self.lengths, 1)

    def base_frequencies(self) -> np.ndarray:
        """Return the frequencies of A, C, G and T over both strands. One count each is added, so none is 0."""
        n_gc = np.rint(self.gc * self.lengths).sum()
        gc = (n_gc + 2) / (self.lengths.sum() + 4)
        return np.array([1 - gc, gc, gc, 1 - gc]) / 2


@njit(cache=True, nogil=True)
def _count_gc(codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(bounds) - 1, dtype=np.int64)
    for region in range(len(counts)):
        n_strong = 0
        for code in codes[bounds[region] : bounds[region + 1]]:
            n_strong += (code == _C) | (code == _G)
        counts[region] = n_strong
    return counts


def count_windows(stretches: sp.csr_matrix, width: int) -> np.ndarray:
    """Return how many windows of a width are scored in each region, on both strands."""
    by_stretch = np.maximum(stretches.data - width + 1, 0)
    windows = np.concatenate([[0], np.cumsum(by_stretch, dtype=np.int64)])
    return 2 * np.diff(windows[stretches.indptr])
