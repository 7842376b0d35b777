"""Sequences with the dinucleotides of real regions and nothing else of them: the null for motif sites."""

import numpy as np
from numba import njit

from somics._core.motifs.sequences import UNKNOWN, Sequences
from somics._core.parallel import slices, thread_map

_REGIONS_PER_TASK = 2048


def count_dinucleotides(sequences: Sequences) -> np.ndarray:
    """Return regions × 16: the counts of AA, AC, …, TT."""
    counts = np.zeros((len(sequences), 4, 4), dtype=np.int32)
    _count(sequences.codes, sequences.bounds, counts)
    return counts.reshape(-1, 16)


def independent_dinucleotides(length: np.ndarray, gc: np.ndarray) -> np.ndarray:
    """Return the counts that regions would have if their bases were independent."""
    bases = np.column_stack([1 - gc, gc, gc, 1 - gc]) / 2
    shares = (bases[:, :, None] * bases[:, None, :]).reshape(-1, 16)
    return np.rint(shares * length[:, None]).astype(np.int32)


def shuffled_sequences(dinucleotides: np.ndarray, rng: np.random.Generator) -> Sequences:
    """Draw a sequence for each row of counts. Each dinucleotide is used as often as it was counted."""
    lengths = dinucleotides.sum(axis=1) + 1
    bounds = np.concatenate([[0], np.cumsum(lengths + 1)])
    codes = np.full(bounds[-1], UNKNOWN, dtype=np.uint8)

    def draw(task: tuple[slice, np.ndarray]) -> None:
        regions, uniform = task
        starts = bounds[regions.start : regions.stop + 1]
        unused = dinucleotides[regions].reshape(-1, 4, 4).astype(np.int64)
        _draw(unused, starts - starts[0], uniform, codes[starts[0] : starts[-1]])

    parts = slices(len(lengths), _REGIONS_PER_TASK)
    # The random numbers are drawn in order, outside the threads.
    tasks = ((part, rng.random(bounds[part.stop] - bounds[part.start])) for part in parts)
    list(thread_map(draw, tasks))
    return Sequences(codes, bounds)


@njit(cache=True, nogil=True)
def _count(codes: np.ndarray, bounds: np.ndarray, counts: np.ndarray) -> None:
    for region in range(len(counts)):
        for position in range(bounds[region], bounds[region + 1] - 1):
            if codes[position] != UNKNOWN and codes[position + 1] != UNKNOWN:
                counts[region, codes[position], codes[position + 1]] += 1


@njit(cache=True, nogil=True)
def _draw(unused: np.ndarray, bounds: np.ndarray, uniform: np.ndarray, codes: np.ndarray) -> None:
    """Walk from base to base, drawing each step from the unused dinucleotides. At a dead end, start anew."""
    for region in range(len(unused)):
        steps = unused[region]
        steps_from = steps.sum(axis=1)
        base = -1
        for position in range(bounds[region], bounds[region + 1] - 1):
            if base < 0 or steps_from[base] == 0:
                base = _pick(steps_from, uniform[position] * steps_from.sum())
            else:
                following = _pick(steps[base], uniform[position] * steps_from[base])
                steps[base, following] -= 1
                steps_from[base] -= 1
                base = following
            codes[position] = base


@njit(cache=True, nogil=True, inline="always")
def _pick(counts: np.ndarray, draw: float) -> int:
    """Return the base into whose share of the counts a draw falls."""
    up_to_c = counts[0] + counts[1]
    up_to_g = up_to_c + counts[2]
    return (draw >= counts[0]) + (draw >= up_to_c) + (draw >= up_to_g)  # without a branch, which would be mispredicted
