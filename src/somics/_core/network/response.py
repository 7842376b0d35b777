"""How genes follow the activity of motifs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

SIGNIFICANT = 1.96  # two-sided p < 0.05
_CLEAR_AXIS = 2  # a motif's activity is kept on the axes where its z-score is past this
_PRIOR_EDGES = 5
RESPONSE_RATIO = 2  # how much likelier a gene that clearly follows the activity is to be the target


@dataclass(frozen=True)
class Response:
    """Genes × motifs."""

    projection: np.ndarray  # a gene's z-score along the denoised activity
    zscore: np.ndarray  # the same, allowing also for the noise of the activity
    n_cells: int

    @classmethod
    def of(cls, genes: np.ndarray, activity: np.ndarray, n_cells: int) -> "Response":
        """Compare genes × axes with motifs × axes. Both hold z-scores on the same axes."""
        # Noise alone is clear on some axis, so the activity must first pass Bonferroni's test over the axes.
        bonferroni_limit = -ndtri(0.025 / max(activity.shape[1], 1))
        varies = (np.abs(activity) > bonferroni_limit).any(axis=1, keepdims=True)
        clear = varies & (np.abs(activity) > _CLEAR_AXIS)
        denoised = np.where(clear, activity, 0).astype(np.float32)
        product = genes @ denoised.T
        activity_squares = np.maximum(np.square(denoised).sum(axis=1), 1)
        # Sobel's variance of a product, so that it is significant only if both of its factors are.
        variance = np.square(genes) @ clear.T.astype(np.float32) + activity_squares
        return cls(product / np.sqrt(activity_squares), product / np.sqrt(variance), n_cells)

    def correlation(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return Pearson's r of genes with the denoised activity of motifs."""
        return (self.projection[gene, motif] / np.sqrt(self.n_cells)).clip(-1, 1)

    def sign(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return 1 where the gene rises with the activity, -1 where it falls, and 0 where neither is significant."""
        zscore = self.zscore[gene, motif]
        return np.sign(zscore) * (np.abs(zscore) > SIGNIFICANT)

    def for_the_gene(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return the likelihood ratio that a gene, rather than its neighbour, is a site's target."""
        is_clear = expit(3 * (np.abs(self.zscore[gene, motif]) - 2 * SIGNIFICANT))
        return 1 + (RESPONSE_RATIO - 1) * is_clear

    def for_the_site(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return, for all edges, the likelihood ratio that the site is bound, given whether its gene responds.

        Where a motif's targets respond far more often than other motifs' targets do to it, one that does not respond
        casts doubt on its site. In most real data they differ little, and the ratio is near 1.
        """
        responds = np.abs(self.zscore) > SIGNIFICANT
        of_any_target = responds[np.unique(gene)].mean(axis=0).clip(0.01, 0.99)[motif]
        edge_responds = responds[gene, motif]
        n_responding = np.bincount(motif, edge_responds)[motif]
        of_own_targets = (n_responding + _PRIOR_EDGES * of_any_target) / (np.bincount(motif)[motif] + _PRIOR_EDGES)
        return np.where(edge_responds, of_own_targets / of_any_target, (1 - of_own_targets) / (1 - of_any_target))
