"""Find every window whose p-value is under a threshold, on both strands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from somics._core.motifs.scan_kernel import BATCH_SIZE, SCORE_BITS, Batch, build_batch, find_sites, words_of
from somics._core.motifs.scores import SCORE_RANGE, PValueTable, ScoreMatrix
from somics._core.motifs.sequences import Sequences
from somics._core.parallel import progress, slices, thread_map

MAX_SITES = 500_000_000
_TASK_BASES = 2**18


@dataclass(frozen=True)
class Scan:
    """The sites of all motifs in all regions.

    `sites` holds integer scores. With `span = sites.shape[1] // n_motifs`, a site's column is
    `motif * span + 2 * offset + is_reverse`. `best` is regions × motifs: the highest -log10 p. `reachable` tells the
    motifs whose best score is under the threshold.
    """

    sites: sp.csr_matrix
    best: sp.csr_matrix
    reachable: np.ndarray


def scan(sequences: Sequences, matrices: Sequence[ScoreMatrix], background: np.ndarray, threshold: float) -> Scan:
    """Return the windows with p < `threshold` that hold no unknown base."""
    table = PValueTable.build(matrices, background, threshold)
    least_scores = table.least_scores
    reachable = table.reachable
    chance_of_a_site = table.values[table.bounds[:-1][reachable]]  # of each motif, in one window
    _check_size(2 * sequences.lengths.sum() * chance_of_a_site.sum())

    highest_score = max(matrix.width for matrix in matrices) * SCORE_RANGE
    score_type = np.uint16 if highest_score < 2**16 else np.uint32
    span = 2 * sequences.longest
    n_motifs = len(matrices)
    by_width = np.array(sorted(np.flatnonzero(reachable).tolist(), key=lambda motif: -matrices[motif].width))
    batches = [_batch(matrices, least_scores, by_width[part], span) for part in slices(len(by_width), BATCH_SIZE // 2)]

    def scan_part(part: slice) -> tuple[sp.csr_matrix, sp.csr_matrix]:
        n_regions = part.stop - part.start
        keys = _site_keys(sequences, part, batches, n_motifs * span)
        places = keys >> SCORE_BITS
        scores = (keys & 2**SCORE_BITS - 1).astype(score_type)
        pairs = places // span  # region * n_motifs + motif
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        pairs = pairs[firsts]
        best_scores = np.maximum.reduceat(scores, firsts)
        best = -np.log10(table.look_up(pairs % n_motifs, best_scores)).astype(np.float32)
        return _csr(scores, places, (n_regions, n_motifs * span)), _csr(best, pairs, (n_regions, n_motifs))

    regions_per_task = _TASK_BASES * len(sequences) // len(sequences.codes)
    regions_that_fit_a_key = 2 ** (63 - SCORE_BITS) // (n_motifs * span)
    parts = slices(len(sequences), max(1, min(regions_per_task, regions_that_fit_a_key)))
    found = []
    n_sites = 0
    for sites, best in progress(thread_map(scan_part, parts), "Scanning", len(parts)):
        found.append((sites, best))
        n_sites += sites.nnz
        _check_size(n_sites)
    sites, best = (sp.vstack(pieces, format="csr") for pieces in zip(*found, strict=True))
    return Scan(sites, best, reachable)


def _check_size(n_sites: float) -> None:
    if n_sites > MAX_SITES:
        raise ValueError(
            f"The scan would hold {n_sites:,.0f} sites or more; the limit is {MAX_SITES:,}. "
            "Lower `threshold`, or scan fewer regions or motifs."
        )


def _batch(matrices: Sequence[ScoreMatrix], least_scores: np.ndarray, motifs: np.ndarray, span: int) -> Batch:
    """Prepare each motif and its reverse complement."""
    strands = []
    for motif in motifs:
        forward = matrices[motif].weights
        strands += [forward, forward[::-1, ::-1]]
    first_columns = motifs[:, None] * span + [0, 1]
    return build_batch(strands, np.repeat(least_scores[motifs], 2), first_columns.ravel())


def _site_keys(sequences: Sequences, part: slice, batches: Sequence[Batch], n_columns: int) -> np.ndarray:
    """Return the sites of some regions as sorted integers: `region * n_columns + column`, then the score's bits."""
    bounds = sequences.bounds[part.start : part.stop + 1]
    codes = sequences.codes[bounds[0] : bounds[-1]]
    bounds = bounds - bounds[0]
    words = words_of(codes)
    found = [np.empty(0, dtype=np.int64)]
    room = np.empty(_TASK_BASES, dtype=np.int64)
    for batch in batches:
        while (n_found := find_sites(batch, codes, words, bounds, n_columns, room)) > len(room):
            _check_size(n_found)
            room = np.empty(n_found, dtype=np.int64)
        found.append(room[:n_found].copy())
    return np.sort(np.concatenate(found))


def _csr(values: np.ndarray, places: np.ndarray, shape: tuple[int, int]) -> sp.csr_matrix:
    """Build a matrix from sorted row-major positions."""
    row_starts = np.arange(shape[0] + 1) * shape[1]
    indptr = np.searchsorted(places, row_starts)
    return sp.csr_matrix((values, places - np.repeat(row_starts[:-1], np.diff(indptr)), indptr), shape=shape)
