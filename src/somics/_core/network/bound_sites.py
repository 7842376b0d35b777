"""The model of binding, fitted to each motif of a library, and the sites that are left to judge after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix.columns import sparse_columns
from somics._core.motifs.scores import ScoreMatrix
from somics._core.motifs.sites import best_offsets
from somics._core.network.binding import Evidence, calling_threshold, fit_motif
from somics._core.network.chance import chance_sites
from somics._core.network.rivals import Places, covered_by_rival
from somics._core.parallel import progress, slices, thread_map

_REGIONS_AT_A_TIME = 2**14
_SITES_WORTH_A_THREAD = 10_000  # of a motif; with fewer, threads mostly wait for the GIL


@dataclass(frozen=True)
class MotifScan:
    """The sites of a library in all regions, and what it takes to scan shuffled regions in the same way."""

    best: sp.csr_matrix  # regions × motifs: -log10 p of the best site
    packed_sites: sp.csr_matrix  # as in `Scan.sites`
    dinucleotides: np.ndarray  # regions × 16; zeros for a region that was not scanned
    widths: np.ndarray  # of the regions, unknown bases included
    matrices: Sequence[ScoreMatrix]
    background: np.ndarray
    threshold: float


@dataclass(frozen=True)
class BoundSites:
    """A site is *plausible* if it is likely to be bound, or more like a bound site than like a chance one."""

    scan: MotifScan
    motifs: np.ndarray  # their codes in the scan
    evidence: list[Evidence]  # by motif
    plausible: sp.csr_array  # regions × motifs
    # Those of them that are called, or that are part of their motif's evidence: `region`, `motif`, `start`, `end`,
    # `bound`, `threshold` and `confidence`, sorted by region.
    sites: pd.DataFrame

    def covered(self, sites: Places, beaten: np.ndarray) -> np.ndarray:
        """Whether each candidate's site overlaps a plausible one of a motif that it is `beaten` by."""

        def in_regions(regions: slice) -> np.ndarray:
            rows, motif = self.plausible[regions].tocoo().coords
            rivals = _places(self.scan, self.motifs, rows + regions.start, motif)
            first, stop = np.searchsorted(sites.region, np.array([regions.start, regions.stop], dtype=np.int32))
            return covered_by_rival(Places(*(column[first:stop] for column in sites)), rivals, beaten)

        return np.concatenate(list(thread_map(in_regions, slices(self.plausible.shape[0], _REGIONS_AT_A_TIME))))


class _OfMotif(NamedTuple):
    evidence: Evidence
    threshold: float
    plausible_region: np.ndarray
    region: np.ndarray
    bound: np.ndarray
    confidence: np.ndarray


def bound_sites(scan: MotifScan, motifs: np.ndarray, loadings: np.ndarray, openness: np.ndarray) -> BoundSites:
    """Fit the ascending `motifs`. In the result, a motif is a position among them. `loadings` are regions × axes."""
    fits = list(progress(_fit_motifs(scan, motifs, loadings, openness), "Fitting motifs", len(motifs)))
    n_regions = scan.best.shape[0]
    plausible = [fit.plausible_region for fit in fits]
    n_plausible = sum(map(len, plausible))
    kept = [fit.region for fit in fits]
    site_numbers = np.arange(sum(map(len, kept)), dtype=np.int32)
    by_region = _by_region(kept, site_numbers, n_regions).tocoo()
    order = by_region.data
    places = _places(scan, motifs, *by_region.coords)

    sites = pd.DataFrame(places._asdict()).rename(columns={"owner": "motif"})
    sites["bound"] = np.concatenate([fit.bound for fit in fits])[order]
    sites["threshold"] = np.array([fit.threshold for fit in fits], dtype=np.float32)[places.owner]
    sites["confidence"] = np.concatenate([fit.confidence for fit in fits])[order]
    is_plausible = _by_region(plausible, np.ones(n_plausible, dtype=bool), n_regions)
    return BoundSites(scan, motifs, [fit.evidence for fit in fits], is_plausible, sites)


def _fit_motifs(scan: MotifScan, motifs: np.ndarray, loadings: np.ndarray, openness: np.ndarray) -> Iterator[_OfMotif]:
    matrices = [scan.matrices[motif] for motif in motifs]
    chance = chance_sites(scan.dinucleotides, matrices, scan.background, scan.threshold)

    def fit(task: tuple[int, tuple[np.ndarray, np.ndarray]]) -> _OfMotif:
        motif, (region, log10_p) = task
        fitted = fit_motif(motif, region, log10_p, chance, loadings)
        bound = fitted.bound_probability(openness[region]).astype(np.float32)
        threshold = calling_threshold(bound)
        is_called = bound >= threshold
        is_plausible = is_called | (fitted.log_ratio > 0)
        kept = np.flatnonzero(is_called | (is_plausible & (fitted.confidence > 0)))
        confidence = fitted.confidence[kept].astype(np.float32)
        return _OfMotif(
            fitted.evidence, threshold, region.compress(is_plausible), region[kept], bound[kept], confidence
        )

    is_worth_threads = scan.best.nnz > _SITES_WORTH_A_THREAD * scan.best.shape[1]
    tasks = enumerate(sparse_columns(scan.best, motifs))
    return thread_map(fit, tasks) if is_worth_threads else map(fit, tasks)


def _by_region(regions: list[np.ndarray], values: np.ndarray, n_regions: int) -> sp.csr_array:
    """Return regions × motifs, given the regions of each motif and a value for all of them in turn."""
    indptr = np.cumsum([0, *map(len, regions)], dtype=np.int32)
    return sp.csc_array((values, np.concatenate(regions, dtype=np.int32), indptr), (n_regions, len(regions))).tocsr()


def _places(scan: MotifScan, motifs: np.ndarray, region: np.ndarray, motif: np.ndarray) -> Places:
    """Return where the best site lies, for sorted pairs of a region and a position among the `motifs`."""
    start = best_offsets(scan.packed_sites, len(scan.matrices), region, motifs[motif])
    widths = np.array([scan.matrices[code].width for code in motifs], dtype=np.int32)
    return Places(region, start, start + widths[motif], motif)
