"""Stored motif sites as arrays, and their q-values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numba import njit

from somics._core.motifs.scores import PValueTable, ScoreMatrix
from somics._core.motifs.sequences import count_windows


@dataclass(frozen=True)
class Sites:
    """One entry per site, ordered by region, motif and offset. `score` is an integer score."""

    region: np.ndarray
    motif: np.ndarray
    offset: np.ndarray
    reverse: np.ndarray
    score: np.ndarray

    @classmethod
    def unpack(cls, packed: sp.csr_matrix, n_motifs: int, motifs: np.ndarray | None = None) -> "Sites":
        """Read the layout of `Scan.sites`, for all motifs or for some positions among them."""
        span = packed.shape[1] // n_motifs
        columns = packed.indices
        scores = packed.data
        indptr = packed.indptr
        if motifs is not None:
            is_wanted = np.isin(np.arange(n_motifs), motifs)
            kept = np.flatnonzero(is_wanted[columns // span])
            columns = columns[kept]
            scores = scores[kept]
            indptr = np.searchsorted(kept, indptr)
        motif = columns // span
        place = columns - motif * span
        region = np.repeat(np.arange(packed.shape[0], dtype=np.int32), np.diff(indptr))
        return cls(region, motif, offset=place >> 1, reverse=(place & 1).astype(bool), score=scores)

    @classmethod
    def of_pairs(cls, packed: sp.csr_matrix, n_motifs: int, region: np.ndarray, motif: np.ndarray) -> "Sites":
        """Read the sites of pairs of region and motif. In the result, `region` is the position of the pair."""
        span = packed.shape[1] // n_motifs
        first, stop = _entries_of_pairs(packed.indptr, packed.indices, span, region, motif)
        indptr = np.concatenate([[0], np.cumsum(stop - first)])
        shift = first - indptr[:-1]  # from where a pair's sites go to where they are stored
        entries = np.arange(indptr[-1]) + np.repeat(shift, stop - first)
        shape = (len(region), packed.shape[1])
        by_pair = sp.csr_matrix((packed.data[entries], packed.indices[entries], indptr), shape)
        return cls.unpack(by_pair, n_motifs)

    def __len__(self) -> int:
        return len(self.region)

    def count_regions(self, group: np.ndarray, counted: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Return groups × motifs: how many regions have a site that is `counted`. `group` is that of each site."""
        sites = np.flatnonzero(counted)
        region_and_motif = self.region[sites].astype(np.int64) * shape[1] + self.motif[sites]
        first_of_pair = sites[np.diff(region_and_motif, prepend=-1) > 0]
        counts = np.zeros(shape, dtype=np.int32)
        np.add.at(counts, (group[first_of_pair], self.motif[first_of_pair]), 1)
        return counts

    def log_odds(self, matrices: Sequence[ScoreMatrix]) -> np.ndarray:
        """Return each site's score in bits."""
        scales, offsets = np.array([(matrix.scale, matrix.width * matrix.offset) for matrix in matrices]).T
        return self.score / scales[self.motif] + offsets[self.motif]

    def pvalues(self, matrices: Sequence[ScoreMatrix], background: np.ndarray, threshold: float) -> np.ndarray:
        """Return each site's p-value, given the settings of the scan."""
        present = np.bincount(self.motif, minlength=len(matrices)) > 0
        margin = 1 + 1e-9  # the scan may have run on a machine that rounds differently
        return PValueTable.build(matrices, background, margin * threshold * present).look_up(self.motif, self.score)


def windows_by_group(members: sp.csr_matrix, stretches: sp.csr_matrix, widths: np.ndarray) -> np.ndarray:
    """Return groups × motifs: how many windows were scored."""
    distinct, of_motif = np.unique(widths, return_inverse=True)
    return np.column_stack([members @ count_windows(stretches, width) for width in distinct])[:, of_motif]


def qvalues(families: np.ndarray, scores: np.ndarray, pvalues: np.ndarray, n_windows: np.ndarray) -> np.ndarray:
    """Adjust by Benjamini and Hochberg within each family of sites, which has one motif and `n_windows[family]` tests.

    As in FIMO, the windows that are not sites count as tests with a p-value too high to matter.
    """
    worst_first = np.argsort(families.astype(np.int64) << 32 | scores)  # by family, then by score
    ordered = families[worst_first]
    ranks = np.cumsum(np.bincount(ordered))[ordered] - np.arange(len(ordered))
    raw = pvalues[worst_first] * n_windows[ordered] / ranks
    adjusted = np.empty(len(raw))
    adjusted[worst_first] = pd.Series(raw).groupby(ordered, sort=False).cummin()
    return np.minimum(adjusted, 1)


def best_offsets(packed: sp.csr_matrix, n_motifs: int, region: np.ndarray, motif: np.ndarray) -> np.ndarray:
    """Return where in `Scan.sites` the best site starts, for sorted pairs of region and motif that have one."""
    span = packed.shape[1] // n_motifs
    return _best_offsets(packed.indptr, packed.indices, packed.data, span, region, motif)


@njit(cache=True, nogil=True)
def _best_offsets(
    indptr: np.ndarray, columns: np.ndarray, scores: np.ndarray, span: int, region: np.ndarray, motif: np.ndarray
) -> np.ndarray:
    offsets = np.empty(len(region), dtype=np.int32)
    first = 0
    for pair in range(len(region)):
        first_column = motif[pair] * span
        first = max(first, indptr[region[pair]])
        last = indptr[region[pair] + 1] - 1
        while first < last and columns[first] < first_column:
            first += 1
        best = first
        for site in range(first, last + 1):
            if columns[site] >= first_column + span:
                break
            if scores[site] > scores[best]:
                best = site
        offsets[pair] = (columns[best] - first_column) // 2
    return offsets


@njit(cache=True, nogil=True)
def _entries_of_pairs(
    indptr: np.ndarray, columns: np.ndarray, span: int, region: np.ndarray, motif: np.ndarray
) -> np.ndarray:
    """Return 2 × pairs: where each pair's sites start and end."""
    bounds = np.empty((2, len(region)), dtype=np.int64)
    for pair, row in enumerate(region):
        in_row = columns[indptr[row] : indptr[row + 1]]
        bounds[0, pair] = indptr[row] + np.searchsorted(in_row, motif[pair] * span)
        bounds[1, pair] = indptr[row] + np.searchsorted(in_row, (motif[pair] + 1) * span)
    return bounds
