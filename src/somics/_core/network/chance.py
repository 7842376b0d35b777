"""The sites that motifs have by chance: those in shuffled copies of the regions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from somics._core.motifs.scan import scan
from somics._core.motifs.scores import ScoreMatrix
from somics._core.motifs.shuffle import shuffled_sequences

# Enough to give a motif about 2,000 chance sites. A larger set of regions is sampled, and a smaller one repeated.
_WANTED_BASES = 10_000_000
_MAX_COPIES = 4


@dataclass(frozen=True)
class ChanceSites:
    """The scan of `n_copies` shuffles of each region in a sample."""

    in_sample: np.ndarray  # by region
    n_copies: int
    region: np.ndarray  # the region that each shuffle was made from
    best: sp.csc_array  # shuffles × motifs: -log10 p of the best site

    def of_motif(self, motif: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the region and the -log10 p of a motif's sites."""
        entries = slice(self.best.indptr[motif], self.best.indptr[motif + 1])
        return self.region[self.best.indices[entries]], self.best.data[entries]


def chance_sites(
    dinucleotides: np.ndarray, matrices: Sequence[ScoreMatrix], background: np.ndarray, threshold: float
) -> ChanceSites:
    """Scan shuffled regions as the real ones were scanned. The shuffles are the same in every run."""
    lengths = dinucleotides.sum(axis=1)
    repeats = _WANTED_BASES / lengths.sum()
    n_copies = int(np.clip(round(repeats), 1, _MAX_COPIES))
    rng = np.random.default_rng(0)
    in_sample = (lengths > 0) & (rng.random(len(lengths)) < repeats)
    region = np.tile(np.flatnonzero(in_sample), n_copies)
    found = scan(shuffled_sequences(dinucleotides[region], rng), matrices, background, threshold)
    return ChanceSites(in_sample, n_copies, region, sp.csc_array(found.best))
