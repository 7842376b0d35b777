"""What stands out about a metacluster: where it is high, what gathers in it, and which gene sets say something new.

These describe, for labels and figures. The tests are in `stats`.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import kl_div

from somics._core.matrix import indicators

_STANDARD_ERRORS = 2  # keeps a few odd cells from naming a metacluster
_MIN_Z = 3
_MIN_COSINE = 0.7  # between the two sides' effects, which then share half of their variance


def high_groups(scores: pd.DataFrame, groups: pd.Categorical) -> pd.DataFrame:
    """Return groups × metaclusters: a lower bound of the mean score's excess over the average group, or 0.

    Only bounds that are positive and at least half of the metacluster's largest are kept.
    """
    cells = scores.groupby(groups, observed=True)
    means = cells.mean()
    within = (scores - cells.transform("mean")).std().fillna(0)  # for a group of one cell
    standard_error = cells.sem().fillna(within)
    bound = (means - means.mean() - _STANDARD_ERRORS * standard_error).clip(lower=0)
    return bound.where(bound >= bound.max() / 2, 0)


class Course(NamedTuple):
    """How a metacluster runs over ordered groups, such as times."""

    shape: Literal["rises", "falls", "peaks", "dips"]
    group: str  # the lowest of a dip, and else the highest


def course(means: pd.Series) -> Course:
    """Tell the shape of the groups' means from whether the first and the last are in the upper half of their range."""
    is_high = means > (means.min() + means.max()) / 2
    starts_high = is_high.iloc[0]
    ends_high = is_high.iloc[-1]
    if starts_high and ends_high:
        return Course("dips", means.idxmin())
    if starts_high:
        return Course("falls", means.idxmax())
    return Course("rises" if ends_high else "peaks", means.idxmax())


def excess_weight(weights: sp.csr_array, codes: np.ndarray, n_metaclusters: int, min_z: float = _MIN_Z) -> np.ndarray:
    """Return items × metaclusters: the Poisson deviance of each item's weight in a metacluster, where it is in excess.

    `weights` is items × features, and chance deals out the features whose code is not -1. An excess under `min_z`
    standard deviations is returned as 0.
    """
    members = indicators(codes, n_metaclusters)
    share = members.sum(axis=0) / max(members.sum(), 1)
    placed = (codes >= 0).astype(float)
    observed = (weights @ members).toarray()
    expected = np.outer(weights @ placed, share)
    variance = np.outer(weights.power(2) @ placed, share * (1 - share))
    # The plain excess would favour items that are large everywhere, and the ratio tiny ones.
    is_clear = observed - expected > min_z * np.sqrt(variance)
    return np.where(is_clear, 2 * kl_div(observed, expected), 0)


def distinct_sets(members: sp.csr_array) -> np.ndarray:
    """Flag the sets to keep, of sets × genes with the best first. One goes if a kept one holds most of its genes."""
    members = members.astype(np.int32)
    sizes = members.sum(axis=1)
    kept = np.zeros(len(sizes), dtype=bool)
    waiting = sizes > 0
    while waiting.any():
        best = waiting.argmax()
        kept[best] = True
        shared = members @ members[[best]].toarray()[0]
        waiting &= 2 * shared <= sizes
    return kept


def change_together(effects: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether pairs of metaclusters × contrasts change in the same contrasts, in the same or in opposite directions."""
    lengths = np.linalg.norm(effects, axis=1) * np.linalg.norm(others, axis=1)
    return np.abs((effects * others).sum(axis=1)) > _MIN_COSINE * lengths


def excess_links(sizes: pd.DataFrame) -> pd.Series:
    """Return by how many standard deviations of a Poisson count `n_links` passes the `expected` number."""
    return (sizes["n_links"] - sizes["expected"]) / np.sqrt(sizes["expected"])
