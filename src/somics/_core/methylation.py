"""Methylation rates on the signed scale: −1 is unmethylated, +1 is methylated."""

from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.messages import check_choice, examples, logger
from somics._core.parallel import slices

type Scale = Literal["fraction", "percent", "signed"]
type Zeros = Literal["unobserved", "unmethylated"]

RANGES: dict[Scale, tuple[int, int]] = {"fraction": (0, 1), "percent": (0, 100), "signed": (-1, 1)}
LEAST_TOP_PERCENT = 10  # values that end above 1 but below this may as well be counts or logarithms
_ENTRIES_AT_A_TIME = 2**24


def infer_scale(lowest: float, highest: float) -> Scale:
    """Tell the scale from the range of the observed values, or ask for it."""
    if lowest < 0:
        return "signed"
    if highest <= 1:
        return "fraction"
    if highest >= LEAST_TOP_PERCENT:
        return "percent"
    raise ValueError(
        f"The values run from {lowest:g} to {highest:g}, which is ambiguous: too high for fractions, and very low for "
        "percentages. If they are percentages, pass `scale='percent'`."
    )


def outside_range(rates: np.ndarray, scale: Scale) -> np.ndarray:
    """Mark the values that the scale cannot hold. NaN is not among them."""
    low, high = RANGES[scale]
    return (rates < low) | (rates > high)


def describe_range(scale: Scale) -> str:
    """Name a scale and its range in a message."""
    return "the {} scale ({} to {})".format(scale, *RANGES[scale])


def to_signed(rates: np.ndarray, scale: Scale) -> np.ndarray:
    """Stretch the scale's range to −1…+1."""
    low, high = RANGES[scale]
    return ((2 * rates - (low + high)) / (high - low)).astype(np.float32)


def holds_rates_and_nan(matrix: Any) -> bool:
    """Whether a dense or sparse matrix has NaN, and otherwise fractions or percentages that reach 100."""
    stored = _stored(matrix)
    lowest, highest = _range(stored)
    has_range_of_rates = lowest >= 0 and (highest <= 1 or highest == 100)
    return has_range_of_rates and bool(np.isnan(stored).any())


def signed_matrix(matrix: Any, names: pd.Index, what: str, scale: Scale | None, zeros: Zeros | None) -> sp.csr_matrix:
    """Convert dense or sparse rates, storing only the observed ones. `names` and `what` are for messages."""
    check_choice("scale", scale, (None, *RANGES))
    check_choice("zeros", zeros, (None, "unobserved", "unmethylated"))
    matrix = matrix.tocsr() if sp.issparse(matrix) else np.asarray(matrix)
    stored = _stored(matrix)
    found_scale = scale or infer_scale(*_range(stored))
    if (wrong := outside_range(stored, found_scale)).any():
        columns = np.unique(matrix.indices[wrong]) if sp.issparse(matrix) else wrong.any(axis=0)
        raise ValueError(
            f"In {what}, these features are not on {describe_range(found_scale)}: {examples(names[columns])}."
        )
    zeros = zeros or _meaning_of_zeros(matrix, scale, found_scale, what)
    logger.info("Reading %s on %s.", what, describe_range(found_scale))
    blocks = slices(matrix.shape[0], max(1, _ENTRIES_AT_A_TIME // matrix.shape[1]))
    signed = sp.vstack([_observed(matrix[rows], zeros) for rows in blocks], format="csr")
    signed.data = to_signed(signed.data, found_scale)
    return signed


def _meaning_of_zeros(matrix: Any, given_scale: Scale | None, scale: Scale, what: str) -> Zeros:
    stored = _stored(matrix)
    if np.isnan(stored).any() or (sp.issparse(matrix) and matrix.nnz == np.prod(matrix.shape)):
        return "unmethylated"  # that is, observed: something else marks what was not
    if scale == "signed" or (sp.issparse(matrix) and not stored.all()):
        return "unobserved"
    if not sp.issparse(matrix) and (given_scale or stored.all() or not np.isin(stored, (0, 1)).all()):
        return "unmethylated"
    raise ValueError(
        f"The zeros of {what} are ambiguous: on this scale they are 0 %, but nothing else marks what was not observed. "
        "Pass `zeros='unmethylated'` or `zeros='unobserved'`, or `scale='signed'` if 1 is the only call."
    )


def _observed(block: Any, zeros: Zeros) -> sp.csr_matrix:
    if zeros == "unobserved":
        entries = sp.coo_matrix(block if sp.issparse(block) else block.astype(np.float32))
        rows = entries.row
        columns = entries.col
        rates = entries.data
    else:
        rates = (block.toarray() if sp.issparse(block) else block).ravel()
        rows, columns = np.divmod(np.arange(rates.size, dtype=np.int32), block.shape[1])
    seen = ~np.isnan(rates)
    return sp.csr_matrix((rates[seen].astype(np.float32), (rows[seen], columns[seen])), shape=block.shape)


def _stored(matrix: Any) -> np.ndarray:
    return matrix.data if sp.issparse(matrix) else np.asarray(matrix)


def _range(stored: np.ndarray) -> tuple[float, float]:
    """Return the lowest and the highest of 0 and the values other than NaN."""
    return float(np.fmin.reduce(stored, axis=None, initial=0)), float(np.fmax.reduce(stored, axis=None, initial=0))
