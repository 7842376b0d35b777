"""Whether a motif's TF binds at all, judged beside the other motifs of the library (empirical Bayes).

A motif's *excess* is the log ratio of its convincing sites in real regions to those in shuffled ones. Without binding
the excess is noise. With binding it is noise plus an exponential effect. The share of motifs with binding and their
mean effect are fitted to the library. So a motif with little evidence of its own is believed where most TFs bind, as
in real chromatin, and not where few do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

# The excess of motifs with shuffled columns in human peaks. Its tails are heavy, as some resemble real motifs.
_NOISE_SD = 0.2
_NOISE_DF = 3
_EFFECTS = np.arange(0.025, 6, 0.05)
_MIN_MEAN_EFFECT = 0.7  # twofold; with less, binding could not be told from noise
_ROUNDS = 200


@dataclass(frozen=True)
class LibraryPrior:
    """The share of motifs whose TF binds, and their mean excess."""

    share: float
    mean_effect: float

    @classmethod
    def fit(cls, excess: np.ndarray, error: np.ndarray) -> "LibraryPrior":
        """Fit both by expectation-maximisation."""
        without, by_effect = _likelihoods(excess, error)
        prior = cls(0.5, 1.0)
        for _ in range(_ROUNDS):
            of_effect = prior._of_effects()
            evidence = by_effect @ of_effect + (1 - prior.share) * without
            n_with_effect = of_effect * ((1 / evidence) @ by_effect)  # the posterior, summed over the motifs
            n_binding = n_with_effect.sum()
            # One more motif without binding, so that a library of a few cannot vouch for all of them.
            share = n_binding / (len(excess) + 1)
            mean_effect = n_with_effect @ _EFFECTS / max(n_binding, np.finfo(float).tiny)
            prior = cls(share, max(mean_effect, _MIN_MEAN_EFFECT))
        return prior

    def binds(self, excess: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Return the probability that each motif's TF binds."""
        without, by_effect = _likelihoods(excess, error)
        with_binding = by_effect @ self._of_effects()
        return with_binding / (with_binding + (1 - self.share) * without)

    def _of_effects(self) -> np.ndarray:
        """Return the prior probability of binding with each of the effects."""
        density = np.exp(-_EFFECTS / self.mean_effect)
        return self.share * density / density.sum()


def _likelihoods(excess: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the density of each excess without binding, and with each of the effects."""
    scale = np.hypot(error, _NOISE_SD)
    without = student.pdf(excess, _NOISE_DF, scale=scale)
    return without, student.pdf(excess[:, None], _NOISE_DF, loc=_EFFECTS, scale=scale[:, None])
