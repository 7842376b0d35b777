"""A motif's activity: how the regions of its real sites differ from those of its chance sites."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from somics._core.matrix.simd import prefetch
from somics._core.matrix.tiles import ENTRIES_PER_CACHE_LINE

_SITES_AHEAD = 12


@dataclass(frozen=True)
class Contrast:
    """Weights that compare the regions of a motif's real sites with those of its chance sites. They add up to 0."""

    region: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, region: np.ndarray, strength: np.ndarray, is_real: np.ndarray, n_copies: int) -> "Contrast":
        """Stress the strong sites, of which more are bound."""
        side = np.where(is_real, 1, -1 / n_copies)
        weight = np.exp(strength.clip(-1, 3) / 2) * side
        weight[~is_real] -= weight.sum() / np.count_nonzero(~is_real)
        return cls(region.astype(np.int32), weight.astype(np.float32))

    def activity(self, loadings: np.ndarray) -> np.ndarray:
        """Return the z-scores of the motif's activity along the axes of regions × axes."""
        centre = _mean_row(loadings, self.region)
        total, variance = _weighted_sums(loadings, self.region, self.weight, centre)
        return total / np.sqrt(np.maximum(variance, np.finfo(np.float32).tiny))

    def agreement(self, loadings: np.ndarray, region: np.ndarray, own: np.ndarray, is_real: np.ndarray) -> np.ndarray:
        """Return how well the `region` of each site follows the activity, in standard deviations of the chance sites.

        `own` holds the positions of this contrast's sites among them, and `is_real` tells which of those are real.
        """
        centre = _mean_row(loadings, self.region[~is_real])
        activity, _ = _weighted_sums(loadings, self.region, self.weight, centre)
        weight = np.zeros(len(region), dtype=np.float32)
        weight[own] = self.weight
        agreement = _agreement(loadings, region, weight, centre, activity)
        return agreement / (agreement[own[~is_real]].std() or 1)


@njit(cache=True, nogil=True, inline="always")
def _fetch_row(loadings: np.ndarray, row: int) -> None:
    """Ask for a row early. The loadings of a large study are far larger than the processor's cache."""
    n_axes = loadings.shape[1]
    for axis in range(0, n_axes + ENTRIES_PER_CACHE_LINE - 1, ENTRIES_PER_CACHE_LINE):
        prefetch(loadings, row * n_axes + axis)


@njit(cache=True, nogil=True)
def _mean_row(loadings: np.ndarray, region: np.ndarray) -> np.ndarray:
    total = np.zeros(loadings.shape[1], dtype=np.float32)
    for row in region:
        for axis in range(len(total)):
            total[axis] += loadings[row, axis]
    return total / np.float32(max(len(region), 1))


@njit(cache=True, nogil=True)
def _weighted_sums(
    loadings: np.ndarray, region: np.ndarray, weight: np.ndarray, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums of the sites' weighted, centred loadings and of their squares."""
    total = np.zeros(len(centre), dtype=np.float32)
    squares = np.zeros(len(centre), dtype=np.float32)
    for site, row in enumerate(region):
        for axis in range(len(centre)):
            term = weight[site] * (loadings[row, axis] - centre[axis])
            total[axis] += term
            squares[axis] += term * term
    return total, squares


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _agreement(
    loadings: np.ndarray, region: np.ndarray, weight: np.ndarray, centre: np.ndarray, activity: np.ndarray
) -> np.ndarray:
    agreement = np.empty(len(region), dtype=np.float32)
    for site, row in enumerate(region):
        _fetch_row(loadings, region[min(site + _SITES_AHEAD, len(region) - 1)])
        product = np.float32(0)
        for axis in range(len(centre)):
            centred = loadings[row, axis] - centre[axis]
            # The site is left out of the activity that it is compared with, or it would vouch for itself.
            product += centred * (activity[axis] - weight[site] * centred)
        agreement[site] = product
    return agreement
