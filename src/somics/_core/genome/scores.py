"""FIMO's integer scores of a motif, and their exact p-values."""

from dataclasses import dataclass

import numpy as np

from somics._core.genome.motif import Motif

PSEUDOCOUNT = 0.1
SCORE_RANGE = 1000  # one position scores from 0 to this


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
        offset = np.floor(log_odds.min())
        # A motif that equals the background has no range to scale.
        scale = np.floor(SCORE_RANGE / max(log_odds.max() - offset, 1e-3))
        return cls(np.floor((log_odds - offset) * scale + 0.5).astype(np.int32), float(scale), float(offset))

    @property
    def width(self) -> int:
        """The number of positions."""
        return len(self.weights)

    def pvalues(self, background: np.ndarray) -> np.ndarray:
        """Return, for each integer score up to the best, the chance that a random window scores at least that."""
        floors = self.weights.min(axis=1)
        density = np.ones(1)
        for gains in (self.weights - floors[:, None]).tolist():
            extended = np.zeros(len(density) + max(gains))
            for gain, frequency in zip(gains, background, strict=True):
                extended[gain : gain + len(density)] += frequency * density
            density = extended
        # Summed from the top, so that the smallest p-values keep their precision.
        tail = np.minimum(np.cumsum(density[::-1])[::-1], 1)
        return np.concatenate([np.ones(floors.sum()), tail])
