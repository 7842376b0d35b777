"""FIMO's integer scores of a motif, and their exact p-values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numba import njit

from somics._core.motifs.motif import Motif
from somics._core.parallel import slices, thread_map

PSEUDOCOUNT = 0.1
SCORE_RANGE = 1000  # one position scores from 0 to this
_MOTIFS_PER_TASK = 128


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    """Log-odds scaled to integers: `weights` is about `(log2 odds - offset) * scale`, width × 4."""

    weights: np.ndarray
    scale: float
    offset: float

    @classmethod
    def from_motif(cls, motif: Motif, background: np.ndarray) -> "ScoreMatrix":
        """Scale a motif as FIMO does, against frequencies of A, C, G and T that are the same on both strands."""
        smoothed = (motif.probabilities * motif.n_sites + PSEUDOCOUNT * background) / (motif.n_sites + PSEUDOCOUNT)
        log_odds = np.log2(smoothed / background)
        offset = math.floor(log_odds.min())
        # A motif that equals the background has no range to scale.
        scale = math.floor(SCORE_RANGE / max(log_odds.max() - offset, 1e-3))
        weights = np.floor((log_odds - offset) * scale + 0.5).astype(np.int32)
        return cls(weights, float(scale), float(offset))

    @property
    def width(self) -> int:
        """The number of positions."""
        return len(self.weights)

    def pvalues(self, background: np.ndarray) -> np.ndarray:
        """Return, for each integer score up to the best, the chance that a random window scores at least that."""
        return _sum_tails(self.weights, background)


@dataclass(frozen=True, eq=False)
class PValueTable:
    """The p-values under a threshold of many motifs, end to end: those of motif `i` start at `bounds[i]`."""

    values: np.ndarray
    bounds: np.ndarray
    least_scores: np.ndarray

    @classmethod
    def build(
        cls, matrices: Sequence[ScoreMatrix], background: np.ndarray, threshold: float | np.ndarray
    ) -> "PValueTable":
        """Tabulate each motif from its least score with p < `threshold` up. A motif whose threshold is 0 is skipped."""
        thresholds = np.full(len(matrices), threshold, dtype=np.float64)
        weights = np.concatenate([matrix.weights for matrix in matrices])
        starts = np.cumsum([0, *(matrix.width for matrix in matrices)])

        def tabulate(motifs: slice) -> list[tuple[int, np.ndarray]]:
            return _tails(weights, starts[motifs.start : motifs.stop + 1], background, thresholds[motifs])

        batches = thread_map(tabulate, slices(len(matrices), _MOTIFS_PER_TASK))
        least_scores, tails = zip(*chain.from_iterable(batches), strict=True)
        return cls(np.concatenate(tails), np.cumsum([0, *map(len, tails)]), np.array(least_scores))

    @property
    def first_entries(self) -> np.ndarray:
        """Where in `values` each motif's score of 0 would stand."""
        return self.bounds[:-1] - self.least_scores

    @property
    def reachable(self) -> np.ndarray:
        """Whether each motif has any score under the threshold."""
        return np.diff(self.bounds) > 0

    def look_up(self, motifs: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the p-values of sites."""
        return self.values[self.first_entries[motifs] + scores]


@njit(cache=True, nogil=True)
def _tails(
    weights: np.ndarray, starts: np.ndarray, background: np.ndarray, thresholds: np.ndarray
) -> list[tuple[int, np.ndarray]]:
    """Return each motif's least score with a p-value under its threshold, and the p-values from there up."""
    tails = []
    for motif, threshold in enumerate(thresholds):
        own_weights = weights[starts[motif] : starts[motif + 1]]
        pvalues = _sum_tails(own_weights, background) if threshold else np.empty(0)
        least_score = len(pvalues)
        while least_score and pvalues[least_score - 1] < threshold:
            least_score -= 1
        tails.append((least_score, pvalues[least_score:].copy()))
    return tails


@njit(cache=True, nogil=True)
def _sum_tails(weights: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Convolve the positions' score distributions, then sum from the top, so that small p-values stay precise."""
    tails = np.empty(sum([max(column) for column in weights]) + 1)
    density = tails
    extended = np.empty_like(tails)
    density[0] = 1
    lowest = 0
    highest = 0
    for column in weights:
        least = min(column)
        most = max(column)
        extended[lowest + least : highest + most + 1] = 0
        for base in range(len(column)):
            source = density[lowest : highest + 1]
            target = extended[lowest + column[base] :]
            frequency = background[base]
            for score in range(len(source)):
                target[score] += frequency * source[score]
        lowest += least
        highest += most
        density, extended = extended, density
    total = 0.0
    for score in range(highest, lowest, -1):
        total += density[score]
        tails[score] = min(total, 1.0)
    tails[: lowest + 1] = 1
    return tails
