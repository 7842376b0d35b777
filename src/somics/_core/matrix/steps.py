"""The trace that counts leave in scaled values: whole multiples of one step."""

import numpy as np
from numba import njit

from somics._core.matrix.blocks import Block

STEP_TOLERANCE = 0.01  # of one step; arbitrary values miss by 0.25 on average
_STEPS_CHECKED = 20


def step_error(vectors: Block) -> float:
    """Return how far the smallest values of the better rows are from whole multiples of their smallest gap."""
    errors = _step_errors(vectors.indptr, vectors.data.astype(np.float64))
    # In a row of few deep counts, no two may be neighbours.
    return float(np.quantile(errors, 0.25)) if len(errors) else np.inf


@njit(cache=True, nogil=True, error_model="numpy")
def _step_errors(indptr: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the error of each row that has two distinct values."""
    errors = np.empty(len(indptr) - 1)
    n_errors = 0
    for row in range(len(errors)):
        run = _least_distinct(values[indptr[row] : indptr[row + 1]])
        if len(run) > 1:
            # A long run is more likely to hold two neighbours, and a short one suffers less from rounded values.
            errors[n_errors] = min(_error_of_run(run), _error_of_run(run[:4]))
            n_errors += 1
    return errors[:n_errors]


@njit(cache=True, nogil=True)
def _least_distinct(values: np.ndarray) -> np.ndarray:
    run = np.full(_STEPS_CHECKED, np.inf)
    for value in values:
        if value < run[-1] and value not in run:
            place = len(run) - 1
            while place and run[place - 1] > value:
                run[place] = run[place - 1]
                place -= 1
            run[place] = value
    return run[run < np.inf]


@njit(cache=True, nogil=True, error_model="numpy")
def _error_of_run(run: np.ndarray) -> float:
    step = run[0]
    for place in range(1, len(run)):
        step = min(step, run[place] - run[place - 1])
    return max([abs(value / step - np.rint(value / step)) for value in run])
