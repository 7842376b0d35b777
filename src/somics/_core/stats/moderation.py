"""What many features tell of each one's variance, where few samples tell little (Smyth 2004, as in limma)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, polygamma

_MIN_FEATURES = 100
_MAX_PRIOR_DF = 50.0


def variance_prior(variances: np.ndarray, df: int) -> tuple[float, float]:
    """Return the centre and the degrees of freedom of the inverse χ² that variances with `df` scatter around.

    log s² has the variance trigamma(df / 2) by chance. What it has beyond that is trigamma(prior df / 2).
    """
    logs = np.log(variances[variances > 0])
    if len(logs) < _MIN_FEATURES:
        return 0.0, 0.0
    excess = logs.var(ddof=1) - polygamma(1, df / 2)
    prior_df = _MAX_PRIOR_DF
    if excess > polygamma(1, prior_df / 2):
        prior_df = brentq(lambda guess: polygamma(1, guess / 2) - excess, 1e-3, _MAX_PRIOR_DF)
    log_centre = logs.mean() - _mean_log_chi2(df) + _mean_log_chi2(prior_df)
    return float(np.exp(log_centre)), float(prior_df)


def _mean_log_chi2(df: float) -> float:
    """Return the mean of log(χ² / df)."""
    return digamma(df / 2) - np.log(df / 2)
