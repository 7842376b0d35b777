"""How well single features mark groups of cells."""

import numpy as np

from somics._core.matrix.moments import Moments, ratio

_MIN_T = 3


def marker_effects(own: Moments) -> np.ndarray:
    """Return groups × features: Cohen's d against the other groups, or 0 unless Welch's t shows a rise."""
    others = own.of_others()
    difference = own.mean - others.mean
    standard_error = np.sqrt(ratio(own.variance, own.n) + ratio(others.variance, others.n))
    t = ratio(difference, standard_error)
    sum_of_squares = (own.n - 1) * own.variance + (others.n - 1) * others.variance
    pooled_variance = ratio(sum_of_squares, own.n + others.n - 2)
    return np.where(t >= _MIN_T, ratio(difference, np.sqrt(pooled_variance)), 0)
