"""How the values of a matrix were made from counts, and the way back.

Counts leave a trace. Undo the right transformation, and a cell's values are whole multiples of one step, or the cells
have equal totals. Without that proof a record of the transformation is believed. Without either, the encoding is
unknown, and tests must hold whatever it is.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.stats import rankdata

from somics._core.matrix.blocks import Block, Parts, as_block, with_data
from somics._core.matrix.matrix import Matrix
from somics._core.matrix.normalize import scale_cells
from somics._core.matrix.steps import STEP_TOLERANCE, step_error
from somics._core.matrix.summary import MAX_LOG_VALUE, MOSTLY_OBSERVED, Summary, ValueKind

_SAMPLED_CELLS = 200
_SAMPLED_VALUES = 2_000_000
_ROUNDING = 1e-5  # relative to the largest value
_STRAY_SHARE = 1e-3  # so few negative values among sparse amounts are accidents, not calls
_MANY_MISSING = 0.01
_DEEP_SHARE = 0.8  # of values that are not 0
_FEW = 20  # features or floors, too few to show a rule
_TOTAL_TOLERANCE = 1e-4
_FLOOR_SHARE = 0.05
_RARE_IS_HIGH = -0.5  # a rank correlation; it is positive for counts and their logarithms


class Encoding(StrEnum):
    """What the values are. The first seven can be declared with `values=`."""

    COUNTS = "counts"
    LINEAR = "linear"  # in proportion to counts, such as CPM or FPKM
    LOG = "log"  # ln(1 + linear)
    LOG2 = "log2"
    LOG10 = "log10"
    RATES = "rates"  # fractions or percentages; 0 is a value
    SIGNED = "signed"  # log-ratios, signed calls and other values without depth
    FLOORED = "floored"  # signed, with one least value where counts were 0, as in log2(FPKM + 0.1)
    SCALED = "scaled"  # counts that were centred, by feature or by cell
    WEIGHTED = "weighted"  # non-negative, with a weight for each feature, as in TF-IDF
    SPARSE_RATES = "sparse rates"  # 0 may be a value or a gap
    UNKNOWN = "unknown"  # small non-negative values

    @property
    def kind(self) -> ValueKind:
        """How maps and pictures treat the values."""
        if self in (Encoding.COUNTS, Encoding.LINEAR):
            return ValueKind(self.value)
        if self in (Encoding.RATES, Encoding.SPARSE_RATES, Encoding.SIGNED, Encoding.FLOORED, Encoding.SCALED):
            return ValueKind.SIGNED
        return ValueKind.LOG


DECLARABLE = tuple(Encoding)[:7]
LOG_BASES = {Encoding.LOG: np.e, Encoding.LOG2: 2.0, Encoding.LOG10: 10.0}


@dataclass(frozen=True)
class Record:
    """What an object says was done to it. It does not say to which layer, and may be out of date."""

    log: Encoding | None = None
    scaled: bool = False


@dataclass(frozen=True)
class Values:
    """A matrix whose encoding is decided. Amounts hold neither NaN nor negative values."""

    matrix: Matrix
    summary: Summary
    encoding: Encoding
    saturating: bool  # whether the values may grow less than counts do, as binary ones do
    with_gaps: Matrix  # `matrix` before NaN was filled
    stored: Summary  # of the values before any repair
    may_shift: bool = False  # whether a change of all features may be one of the total, as in logarithms of shares

    @classmethod
    def of(cls, matrix: Matrix, summary: Summary, encoding: Encoding) -> Self:
        """Read a matrix in an encoding. In amounts, stray negative values become 0 and NaN what is expected there."""
        with_gaps = matrix
        stored = summary
        saturating = False
        if encoding.kind is not ValueKind.SIGNED and not len(summary.infinite):
            if summary.lowest < 0:
                matrix = matrix.transform(_without_negatives)
                with_gaps = matrix
                summary = matrix.summary()
            saturating = bool((summary.cell_least >= summary.cell_most).all())
            if summary.feature_missing.any():
                matrix = _fill_gaps(matrix, summary)
                summary = matrix.summary()
        are_rates = encoding in (Encoding.RATES, Encoding.SPARSE_RATES)
        summary = replace(summary, kind=encoding.kind, zeros_are_values=are_rates)
        return cls(matrix, summary, encoding, saturating, with_gaps, stored)

    def linear(self) -> Self:
        """Undo logarithms. Values that are linear already, signed, scaled or weighted stay as they are.

        Unknown values without zeros are deep, and there the wrong base only raises all shares to a power. Sparse ones
        are left as they are: logarithms or not, they lie between counts and binary values.
        """
        is_unknown = self.encoding is Encoding.UNKNOWN
        if is_unknown and self.summary.observed_share <= _DEEP_SHARE:
            return replace(self, summary=replace(self.summary, kind=ValueKind.LINEAR), saturating=True)
        if not is_unknown and self.encoding not in LOG_BASES:
            return self
        matrix = self.with_gaps.transform(_undo_log, shared=[LOG_BASES.get(self.encoding, np.e)])
        return self.of(matrix, matrix.summary(), Encoding.LINEAR)

    def columns(self, index: np.ndarray) -> Self:
        """Return some features, in the encoding that was told from all."""
        matrix = self.with_gaps.columns(index)
        return self if matrix is self.with_gaps else self.of(matrix, matrix.summary(), self.encoding)


def detect_encoding(matrix: Matrix, summary: Summary, record: Record) -> Encoding:
    """Tell the encoding. Anything but plain counts takes one more pass, for a sample of the cells."""
    missing_share = summary.feature_missing.mean() / matrix.shape[0]
    has_gaps = missing_share > _MANY_MISSING
    could_be_rates = 95 <= summary.highest <= 100 or (summary.highest <= 1 and has_gaps)
    if len(summary.infinite) or (summary.whole and summary.lowest >= 0 and not could_be_rates):
        return Encoding.COUNTS

    sample = sample_cells(matrix, summary)
    if _has_negative_values(sample, summary):
        if record.log or record.scaled or _looks_scaled(sample, summary):
            return Encoding.SCALED
        return Encoding.FLOORED if _looks_floored(sample, summary) else Encoding.SIGNED
    sample = _without_negatives(with_data(sample, np.nan_to_num(sample.data)))
    whole = bool((sample.data == sample.data.round()).all())
    if whole and summary.highest <= 1:
        return Encoding.RATES if has_gaps else Encoding.COUNTS
    if _crowd_the_top(sample, summary):
        zeros_are_clear = summary.feature_missing.any() or summary.observed_share > MOSTLY_OBSERVED
        return Encoding.RATES if zeros_are_clear else Encoding.SPARSE_RATES
    if whole:
        return Encoding.COUNTS
    encoding = _encoding_of_amounts(sample, summary, record)
    if has_gaps and encoding is None:
        return Encoding.SIGNED  # such as log intensities, or rates that are all low
    if encoding is None and summary.highest >= MAX_LOG_VALUE:
        return Encoding.LINEAR
    return encoding or Encoding.UNKNOWN


def is_only_scaled(values: Values) -> bool:
    """Whether features were shifted and scaled, and no more: their zeros still coincide, as after no correction."""
    if values.encoding is not Encoding.SCALED or values.summary.observed_share < 0.5:
        return False
    return _have_own_floors(sample_cells(values.matrix, values.summary).toarray().T)


def _encoding_of_amounts(sample: Block, summary: Summary, record: Record) -> Encoding | None:
    """Tell how non-negative, fractional values were made, if anything shows it."""
    could_be_log = summary.highest < MAX_LOG_VALUE
    sample = sample.astype(np.float64)
    decoded = {Encoding.LINEAR: sample}
    if could_be_log:
        decoded |= {encoding: (sample * np.log(base)).expm1() for encoding, base in LOG_BASES.items()}

    # Cells are scaled as a rule, but features in muon's CLR.
    common = np.argsort(-summary.feature_nonzero, kind="stable")[:_SAMPLED_CELLS]
    for vectors in (decoded, {encoding: values[:, common].T.tocsr() for encoding, values in decoded.items()}):
        errors = {encoding: step_error(values) for encoding, values in vectors.items()}
        if min(errors.values()) < STEP_TOLERANCE:
            return min(errors, key=errors.__getitem__)
    if _rare_features_are_high(summary):
        return Encoding.WEIGHTED
    for encoding, values in decoded.items():
        if have_equal_totals(values):
            return encoding
    if could_be_log and (summary.cell_least >= summary.cell_most).all():
        return record.log or Encoding.LOG  # with one value in a cell, every base gives the same shares
    return record.log if could_be_log else None


def have_equal_totals(cells: Block) -> bool:
    """Whether most rows have the same sum, as after normalising to counts per million."""
    totals = cells.sum(axis=1)
    if len(totals) <= 2:
        return False
    deviations = np.abs(totals / np.median(totals) - 1)
    return bool(np.median(deviations) < _TOTAL_TOLERANCE)


def _rare_features_are_high(summary: Summary) -> bool:
    seen = summary.feature_nonzero > 0
    frequency = summary.feature_nonzero[seen]
    height = summary.feature_sum[seen] / frequency
    if len(frequency) < _FEW or np.ptp(frequency) == 0 or np.ptp(height) == 0:
        return False
    return bool(np.corrcoef(rankdata(frequency), rankdata(height))[0, 1] < _RARE_IS_HIGH)


def _crowd_the_top(sample: Block, summary: Summary) -> bool:
    """Whether values end at 1 or 100 with many near there, as rates do. Counts thin out toward their largest."""
    top = 1 if summary.highest <= 1 else 100
    ends_at_top = 0.95 * top <= summary.highest <= top
    share_near_top = np.mean(sample.data >= 0.8 * top)
    return bool(ends_at_top and share_near_top > 0.05)


def _has_negative_values(sample: Block, summary: Summary) -> bool:
    if summary.lowest >= -_ROUNDING * summary.highest:
        return False
    return summary.observed_share > MOSTLY_OBSERVED or np.mean(sample.data < 0) > _STRAY_SHARE


def _looks_scaled(sample: Block, summary: Summary) -> bool:
    """Whether signed values are z-scores or centred log-ratios, or show where their counts were 0."""
    if summary.observed_share < 0.5:
        return False
    values = np.nan_to_num(sample.toarray())
    varies = summary.feature_squares > 0
    n_cells = summary.feature_observed[varies]
    centred = np.abs(summary.feature_sum[varies] / n_cells) < 1e-4
    unit_variance = np.abs(summary.feature_squares[varies] - n_cells) < 1 + 1e-3 * n_cells
    cells_centred = np.abs(values.sum(axis=1)) < _ROUNDING * np.abs(values).sum(axis=1)
    are_z_scores = np.mean(centred & unit_variance) > 0.5
    return bool(are_z_scores or cells_centred.mean() > 0.9 or _have_own_floors(values) or _have_own_floors(values.T))


def _looks_floored(sample: Block, summary: Summary) -> bool:
    """Whether logarithms pile up at their least value. Clipped ones, such as M-values, do so at their largest too."""
    at_floor = np.mean(sample.data == summary.lowest)
    have_ceiling = np.mean(summary.cell_most == summary.highest) > 0.5 and summary.highest > 0
    return summary.could_be_logarithms and at_floor > _FLOOR_SHARE and not have_ceiling


def _have_own_floors(rows: np.ndarray) -> bool:
    """Whether rows repeat their least value, and it differs between them. Signed calls all share theirs."""
    floors = rows.min(axis=1)
    repeats = np.count_nonzero(rows == floors[:, None], axis=1) - 1
    n_floors = len(np.unique(floors[(repeats > 0) & (floors != floors.round())]))
    floors_repeat = repeats.mean() > _FLOOR_SHARE * rows.shape[1]
    floors_differ = n_floors > min(len(rows) / 2, _FEW)
    return bool(floors_repeat and floors_differ)


def sample_cells(matrix: Matrix, summary: Summary) -> Block:
    """Return evenly spaced cells, of those that hold any value."""
    candidates = np.flatnonzero(summary.cell_nonzero)
    size = np.clip(_SAMPLED_VALUES // max(summary.cell_nonzero.mean(), 1), 8, _SAMPLED_CELLS)
    chosen = np.zeros(matrix.shape[0], dtype=bool)
    chosen[candidates[:: max(len(candidates) // int(size), 1)]] = True
    return sp.csr_array(matrix.to_csr(cells=chosen))


def _without_negatives(block: Block) -> Block:
    return as_block(with_data(block, np.maximum(block.data, 0)))


def _undo_log(block: Block, base: float) -> Block:
    return with_data(block, np.expm1(block.data * np.float32(np.log(base))))


def _fill_gaps(matrix: Matrix, summary: Summary) -> Matrix:
    """Replace NaN by the feature's usual share of the cell's depth, which favours no group of cells."""
    complete = summary.feature_missing == 0
    if summary.feature_sum[complete].sum() < 0.1 * summary.feature_sum.sum():
        complete[:] = True  # too few features without gaps to tell the depth
    (depth,), (depth_missed,) = matrix.map_blocks(_depth_and_gaps, shared=[complete])
    depth_seen = depth.sum() - depth_missed
    share = np.divide(summary.feature_sum, depth_seen, out=np.zeros(len(complete)), where=depth_seen > 0)
    return matrix.transform(_expected_in_gaps, per_cell=[depth], shared=[share])


def _depth_and_gaps(block: Block, counted: np.ndarray) -> Parts:
    depth = with_data(block, np.nan_to_num(block.data)) @ counted.astype(np.float64)
    return Parts(by_cell=[depth], totals=[with_data(block, np.isnan(block.data)).T @ depth])


def _expected_in_gaps(block: Block, depth: np.ndarray, share: np.ndarray) -> Block:
    expected = np.repeat(depth, np.diff(block.indptr)) * share[block.indices]
    return as_block(with_data(block, np.where(np.isnan(block.data), expected, block.data)))


def at_common_depth(values: Values) -> tuple[Matrix, ValueKind]:
    """Return the values, linear ones brought to the median depth so that cells can be compared, and their kind."""
    matrix = values.matrix
    summary = values.summary
    if summary.kind.is_linear and summary.cell_sum.any():
        matrix = matrix.transform(scale_cells, per_cell=[summary.depth_scale()])
    return matrix, summary.kind
