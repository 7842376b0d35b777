"""What a selection tells of each feature, by either method."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somics._core.stats.fdr import benjamini_hochberg


@dataclass(frozen=True)
class FeatureScores:
    """A feature that is not tested has a score of 0 and a p-value of NaN."""

    score: np.ndarray
    pval: np.ndarray
    # The comparison in which each feature stands out most: 1 + its position in `groups`, negative if the feature is
    # lower there, and 0 if that is not known.
    contrast: np.ndarray
    groups: list[str]

    def adjusted_pvalues(self) -> np.ndarray:
        """Return the Benjamini–Hochberg adjustment over the tested features, and 1 for the others."""
        return np.nan_to_num(benjamini_hochberg(self.pval), nan=1)

    @classmethod
    def without_groups(cls, score: np.ndarray, pval: np.ndarray) -> Self:
        """Wrap scores that were not made from the trait."""
        return cls(score, pval, np.zeros(len(score)), [])

    @classmethod
    def untested(cls, n_features: int) -> Self:
        """Return the scores of a modality in which nothing was tested."""
        return cls.without_groups(np.zeros(n_features), np.full(n_features, np.nan))
