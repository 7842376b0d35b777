"""Find every window whose p-value is under a threshold, on both strands."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numba import njit

from somics._core.matrix.growing import GrowingMatrix, Rows
from somics._core.motifs.scan_kernel import BATCH_SIZE, SCORE_BITS, Batch, Stretches, build_batch, find_sites, words_of
from somics._core.motifs.scores import SCORE_RANGE, PValueTable, ScoreMatrix
from somics._core.motifs.sequences import Sequences
from somics._core.parallel import progress, slices, thread_map

MAX_SITES = 500_000_000
_TASK_BASES = 2**18
_MOST_BEYOND_CHANCE = 3  # real sequence has up to about twice the sites of random sequence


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
    n_by_chance = 2 * sequences.lengths.sum() * chance_of_a_site.sum()
    _check_size(n_by_chance)

    highest_score = max(matrix.width for matrix in matrices) * SCORE_RANGE
    score_type = np.uint16 if highest_score < 2**16 else np.uint32
    span = 2 * sequences.longest
    n_motifs = len(matrices)
    by_width = np.array(sorted(np.flatnonzero(reachable).tolist(), key=lambda motif: -matrices[motif].width))
    batches = [_batch(matrices, least_scores, by_width[part], span) for part in slices(len(by_width), BATCH_SIZE // 2)]
    strengths = -np.log10(table.values).astype(np.float32)
    column_type = sp.get_index_dtype(maxval=n_motifs * span)

    def scan_part(part: slice) -> tuple[Rows, Rows]:
        keys = _site_keys(sequences, part, batches, n_motifs * span)
        n_regions = part.stop - part.start
        sites = Rows.empty(n_regions, len(keys), score_type, column_type)
        best = Rows.empty(n_regions, len(keys), np.float32, np.int32)
        n_best = _unpack(keys, span, strengths, table.first_entries, sites, best)
        return sites, Rows(best.values[:n_best], best.columns[:n_best], best.sizes)

    regions_per_task = _TASK_BASES * len(sequences) // max(int(sequences.lengths.sum()), 1)
    regions_that_fit_a_key = 2 ** (63 - SCORE_BITS) // (n_motifs * span)
    parts = slices(len(sequences), max(1, min(regions_per_task, regions_that_fit_a_key)))
    capacity = int(min(_MOST_BEYOND_CHANCE * n_by_chance, MAX_SITES))
    sites = GrowingMatrix(n_motifs * span, score_type, capacity)
    best = GrowingMatrix(n_motifs, np.float32, capacity)
    for more_sites, more_best in progress(thread_map(scan_part, parts), "Scanning", len(parts)):
        sites.append(more_sites)
        best.append(more_best)
        _check_size(sites.n_entries)
    return Scan(sites.to_csr(), best.to_csr(), reachable)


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
    known = sequences.stretches[part].tocoo()
    region = known.row.astype(np.int64)
    region_start = bounds[region] - bounds[0]
    starts = region_start + known.col
    # A site's column counts twice its offset in the region, and the kernel knows only its position among the codes.
    shifts = region * n_columns - 2 * region_start
    stretches = Stretches(starts, starts + known.data, shifts)

    words = words_of(codes)
    keys = np.empty(4 * _TASK_BASES, dtype=np.int64)
    n_keys = 0
    for batch in batches:
        while (n_found := find_sites(batch, codes, words, stretches, keys[n_keys:])) > len(keys) - n_keys:
            _check_size(n_keys + n_found)
            keys = np.resize(keys, 2 * (n_keys + n_found))
        n_keys += n_found
    keys[:n_keys].sort()
    return keys[:n_keys]


@njit(cache=True, nogil=True)
def _unpack(
    keys: np.ndarray, span: int, strengths: np.ndarray, first_entries: np.ndarray, sites: Rows, best: Rows
) -> int:
    """Fill both kinds of rows from sorted keys, and return the number of entries in `best`.

    A site's -log10 p is `strengths[first_entries[motif] + score]`.
    """
    n_motifs = len(first_entries)
    n_best = 0
    region = motif = end_of_motif = 0
    for site, key in enumerate(keys):
        place = key >> SCORE_BITS
        score = key & (2**SCORE_BITS - 1)
        if place >= end_of_motif:
            pair = place // span
            region, motif = divmod(pair, n_motifs)
            end_of_motif = (pair + 1) * span
            best.columns[n_best] = motif
            best.values[n_best] = 0
            best.sizes[region] += 1
            n_best += 1
        sites.columns[site] = place - region * n_motifs * span
        sites.values[site] = score
        sites.sizes[region] += 1
        strength = strengths[first_entries[motif] + score]
        best.values[n_best - 1] = max(best.values[n_best - 1], strength)
    return n_best
