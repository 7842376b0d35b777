"""How genes follow the activity of motifs."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from somics._core.matrix.products import pair_products

SIGNIFICANT = 1.96  # two-sided p < 0.05
_CLEAR_AXIS = 2  # a motif's activity is kept on the axes where its z-score is past this
_PRIOR_EDGES = 5
_SAMPLED_TARGETS = 4_000  # tell a share to within 0.01
RESPONSE_RATIO = 2  # how much likelier a gene that clearly follows the activity is to be the target


@dataclass(frozen=True)
class Response:
    """Genes × axes and motifs × axes, as z-scores on the same axes. Only pairs that are asked for are compared."""

    genes: np.ndarray
    activity: np.ndarray  # denoised: 0 on the axes where it is not clear
    n_cells: int

    @classmethod
    def of(cls, genes: np.ndarray, activity: np.ndarray, n_cells: int) -> "Response":
        """Denoise the motifs' activity."""
        # Noise alone is clear on some axis, so the activity must first pass Bonferroni's test over the axes.
        bonferroni_limit = -ndtri(0.025 / max(activity.shape[1], 1))
        varies = (np.abs(activity) > bonferroni_limit).any(axis=1, keepdims=True)
        clear = varies & (np.abs(activity) > _CLEAR_AXIS)
        denoised = np.where(clear, activity, 0).astype(np.float32)
        return cls(np.ascontiguousarray(genes, dtype=np.float32), denoised, n_cells)

    @property
    def _activity_squares(self) -> np.ndarray:
        return np.maximum(np.square(self.activity).sum(axis=1), 1)

    def projection(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return the z-scores of genes along the denoised activity of motifs."""
        return pair_products(self.genes, self.activity, gene, motif) / np.sqrt(self._activity_squares[motif])

    def zscore(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return the same, allowing also for the noise of the activity."""
        is_clear = (self.activity != 0).astype(np.float32)
        # Sobel's variance of a product, so that it is significant only if both of its factors are.
        variance = pair_products(np.square(self.genes), is_clear, gene, motif) + self._activity_squares[motif]
        return pair_products(self.genes, self.activity, gene, motif) / np.sqrt(variance)

    def correlation(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return Pearson's r of genes with the denoised activity of motifs."""
        return (self.projection(gene, motif) / np.sqrt(self.n_cells)).clip(-1, 1)

    def sign(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return 1 where the gene rises with the activity, -1 where it falls, and 0 where neither is significant."""
        zscore = self.zscore(gene, motif)
        return np.sign(zscore) * (np.abs(zscore) > SIGNIFICANT)

    def for_the_gene(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return the likelihood ratio that a gene, rather than its neighbour, is a site's target."""
        is_clear = expit(3 * (np.abs(self.zscore(gene, motif)) - 2 * SIGNIFICANT))
        return 1 + (RESPONSE_RATIO - 1) * is_clear

    def for_the_site(self, gene: np.ndarray, motif: np.ndarray) -> np.ndarray:
        """Return, for all edges, the likelihood ratio that the site is bound, given whether its gene responds.

        Where a motif's targets respond far more often than other motifs' targets do to it, one that does not respond
        casts doubt on its site. In most real data they differ little, and the ratio is near 1.
        """
        targets = np.unique(gene)
        targets = targets[:: math.ceil(len(targets) / _SAMPLED_TARGETS)]
        motifs, of_edge = np.unique(motif, return_inverse=True)
        every_gene, every_motif = np.meshgrid(targets, motifs)
        responds = self.sign(every_gene.ravel(), every_motif.ravel()) != 0
        of_any_target = responds.reshape(every_gene.shape).mean(axis=1).clip(0.01, 0.99)[of_edge]
        edge_responds = self.sign(gene, motif) != 0
        n_responding = np.bincount(motif, edge_responds)[motif]
        of_own_targets = (n_responding + _PRIOR_EDGES * of_any_target) / (np.bincount(motif)[motif] + _PRIOR_EDGES)
        return np.where(edge_responds, of_own_targets / of_any_target, (1 - of_own_targets) / (1 - of_any_target))
