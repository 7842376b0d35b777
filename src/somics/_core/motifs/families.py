"""Motifs that find the same sites."""

import math

import numpy as np
import scipy.sparse as sp

from somics._core.matrix.sets import FeatureSets

_SHARED_SITES = 0.25  # the correlation over regions from which two motifs are alike
_SAMPLED_REGIONS = 20_000


def alike_motifs(sites: sp.spmatrix, scanned: np.ndarray) -> np.ndarray:
    """Return motifs × motifs: whether two have sites in largely the same regions."""
    regions = np.flatnonzero(scanned)
    step = math.ceil(len(regions) / _SAMPLED_REGIONS)
    present = sp.csr_array(sites[regions[::step]] > 0, dtype=np.float32)
    together = FeatureSets.of(present).counts(present.T) / present.shape[0]
    share = together.diagonal()
    covariance = together - np.outer(share, share)
    spread = np.sqrt(share * (1 - share))
    return (covariance > _SHARED_SITES * np.outer(spread, spread)) | np.eye(len(share), dtype=bool)


def family_heads(belongs: np.ndarray) -> np.ndarray:
    """Return each item's head. Items come best first, and each joins the first head that it `belongs` with, if any."""
    head = np.arange(len(belongs))
    for item in range(len(belongs)):
        is_head = head[:item] == np.arange(item)
        (heads,) = np.nonzero(belongs[item, :item] & is_head)
        if len(heads):
            head[item] = heads[0]
    return head
