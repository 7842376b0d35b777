"""Scan with 64 score matrices at once.

A window is a site if its *loss*, the distance from the matrix's best score, is within a budget. Losses are tabulated
for every word of four bases at every fourth column, as bytes in which 255 is just over the budget. A row of a table
holds 64 matrices, so a few saturating vector additions rule out a position for all of them. Losses are rounded down,
so no site is missed, and the few windows that pass are scored exactly.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from somics._core.motifs.motif import MAX_WIDTH
from somics._core.motifs.scores import SCORE_RANGE

BATCH_SIZE = 64
SCORE_BITS = (MAX_WIDTH * SCORE_RANGE).bit_length()
_WORD = 4  # a table is then 16 kB, and those of one batch stay in the fastest cache
_N_WORDS = 4**_WORD
_STRIDE = 8  # positions ruled out together
_OVER_BUDGET = 255


class Batch(NamedTuple):
    """Up to `BATCH_SIZE` matrices, best of similar width. Each is a lane."""

    tables: np.ndarray  # pieces × words × BATCH_SIZE
    weights: np.ndarray  # lanes × positions × bases
    widths: np.ndarray
    least_scores: np.ndarray
    columns: np.ndarray  # what `find_sites` reports for a site at offset 0


def build_batch(matrices: Sequence[np.ndarray], least_scores: np.ndarray, columns: np.ndarray) -> Batch:
    """Prepare integer matrices, each of which can reach its least score."""
    widths = np.array([len(matrix) for matrix in matrices])
    padded_width = math.ceil(widths.max() / _WORD) * _WORD
    weights = np.zeros((len(matrices), padded_width, 4), dtype=np.int32)
    for lane, matrix in enumerate(matrices):
        weights[lane, : len(matrix)] = matrix
    return Batch(_loss_tables(weights, least_scores), weights, widths, least_scores, columns)


def _loss_tables(weights: np.ndarray, least_scores: np.ndarray) -> np.ndarray:
    best = weights.max(axis=2, keepdims=True)
    budgets = (best.sum(axis=(1, 2)) - least_scores).astype(np.int32)
    # Pieces of four columns × column × base × lane. Adding up the columns gives the loss of every word.
    pieces = (best - weights).transpose(1, 2, 0).reshape(-1, _WORD, 4, len(weights))
    losses = pieces[:, 0]
    for column in range(1, _WORD):
        with_each_base = pieces[:, column, :, None] + losses[:, None]
        losses = with_each_base.reshape(len(pieces), -1, len(weights))

    size = len(pieces) * _N_WORDS * BATCH_SIZE
    memory = np.full(size + BATCH_SIZE, _OVER_BUDGET, dtype=np.uint8)
    padding = -memory.ctypes.data % BATCH_SIZE  # so that a row is one cache line
    tables = memory[padding : padding + size].reshape(-1, _N_WORDS, BATCH_SIZE)
    shares_of_budget = losses * _OVER_BUDGET // (budgets + 1)
    tables[:, :, : len(weights)] = np.minimum(shares_of_budget, _OVER_BUDGET)
    return tables


def words_of(codes: np.ndarray) -> np.ndarray:
    """Return the word that starts at each position, and enough more for any window. An unknown base counts as A."""
    n_words = len(codes) + MAX_WIDTH + _STRIDE
    bases = np.pad(codes & 3, (0, MAX_WIDTH + _STRIDE + _WORD))
    words = np.zeros(n_words, dtype=np.uint8)
    for column in range(_WORD):
        words += bases[column : column + n_words] * 4**column
    return words


def _lane_filter(n_positions: int) -> Any:
    """Return a function of `(tables, words, position)`: a bit for each lane that may have a site at the next positions.

    At a position `p` that is `sum(tables[i, words[p + i * _WORD]] for i in range(len(tables))) < 255`. It is written
    in LLVM's portable vectors, as numba alone neither adds with saturation nor turns a comparison into bits.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tables, words = (context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(2))
        vector = ir.VectorType(ir.IntType(8), BATCH_SIZE)
        index = cgutils.intp_t
        add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector, vector]), f"llvm.uadd.sat.v{BATCH_SIZE}i8"
        )
        rows = builder.bitcast(tables.data, vector.as_pointer())
        losses = [cgutils.alloca_once_value(builder, vector([0] * BATCH_SIZE)) for _ in range(n_positions)]
        with cgutils.for_range(builder, builder.extract_value(tables.shape, 0)) as piece:
            table = builder.gep(rows, [builder.mul(piece.index, index(_N_WORDS))])
            first = builder.gep(words.data, [builder.add(arguments[2], builder.mul(piece.index, index(_WORD)))])
            for step, loss in enumerate(losses):
                word = builder.zext(builder.load(builder.gep(first, [index(step)])), index)
                row = builder.load(builder.gep(table, [word]), align=1)
                builder.store(builder.call(add, [builder.load(loss), row]), loss)
        over = vector([_OVER_BUDGET] * BATCH_SIZE)
        common = over  # stays 255 only in lanes that are over budget at every position
        for loss in losses:
            common = builder.and_(common, builder.load(loss))
        return builder.bitcast(builder.icmp_unsigned("!=", common, over), ir.IntType(BATCH_SIZE))

    @intrinsic
    def passing_lanes(_typing: Any, tables: Any, words: Any, position: Any) -> Any:
        return types.uint64(tables, words, types.intp), generate

    return passing_lanes


_passing_in_stride = _lane_filter(_STRIDE)
_passing_at = _lane_filter(1)


class Stretches(NamedTuple):
    """Runs of known bases, as positions among the codes."""

    starts: np.ndarray
    ends: np.ndarray
    shifts: np.ndarray  # what turns twice a position into the place of a site: see `find_sites`


@njit(cache=True, nogil=True)
def find_sites(batch: Batch, codes: np.ndarray, words: np.ndarray, stretches: Stretches, keys: np.ndarray) -> int:
    """Count the sites, and write as many as fit into `keys`.

    A key is the stretch's shift + `batch.columns[lane]` + 2 × the position, followed by `SCORE_BITS` bits of the score.
    """
    tables, weights, widths, least_scores, columns = batch
    n_found = 0
    for start, end, shift in zip(stretches.starts, stretches.ends, stretches.shifts):  # noqa: B905  # numba has no strict
        for first in range(start, end, _STRIDE):
            if not _passing_in_stride(tables, words, first):
                continue
            for position in range(first, first + _STRIDE):
                lanes = _passing_at(tables, words, position)
                while lanes:
                    lane = trailing_zeros(lanes)
                    lanes &= lanes - np.uint64(1)  # clears that bit
                    if position + widths[lane] > end:
                        continue
                    score = 0
                    for column in range(widths[lane]):
                        score += weights[lane, column, codes[np.uint64(position + column)]]
                    if n_found < len(keys):
                        keys[n_found] = (shift + columns[lane] + 2 * position) << SCORE_BITS | score
                    # The key is written in any case and kept only for a site, which spares a branch.
                    n_found += score >= least_scores[lane]
    return n_found
