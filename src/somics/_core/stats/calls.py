"""From counts in groups to calls: the published z-test, and adjustment for groups within groups."""

import numpy as np
from scipy.special import ndtr

from somics._core.stats.fdr import benjamini_hochberg
from somics._core.stats.matched import Enrichment


def share_zscores(observed: np.ndarray, size: np.ndarray) -> Enrichment:
    """Test each group's share of regions with a property against the mean share over groups, one-tailed."""
    shares = observed / size[:, None]
    mean = shares.mean(axis=0)
    spread = shares.std(axis=0, ddof=1)
    zscores = np.divide(shares - mean, spread, out=np.full(shares.shape, -np.inf), where=spread > 1e-12)
    fold = np.divide(shares, mean, out=np.ones(shares.shape), where=mean > 0)
    return Enrichment(size, observed, mean * size[:, None], fold, np.maximum(ndtr(-zscores), np.finfo(float).tiny))


def adjust(enrichment: Enrichment, among: np.ndarray | bool = True) -> np.ndarray:
    """Adjust the pairs of group and property as one family. Those not `among` it, or that no region has, get 1."""
    tested = among & (enrichment.expected > 0)
    return np.nan_to_num(benjamini_hochberg(np.where(tested, enrichment.pval, np.nan)), nan=1)


def adjust_children(children: Enrichment, parent_padj: np.ndarray, alpha: float) -> np.ndarray:
    """Adjust the tests of small groups, given the adjusted p-values of each one's parent.

    A child is called on its own p-value, by one of two routes that share `alpha` equally: among the few pairs whose
    parent is called, or among all pairs, which finds a child that is too small a part of its parent to show there.
    """
    through_parent = np.maximum(parent_padj, adjust(children, among=2 * parent_padj < alpha))
    return np.minimum(2 * np.minimum(through_parent, adjust(children)), 1)
