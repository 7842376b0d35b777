"""How much speaks for a site and for the factor that is said to bind it."""

import numpy as np
import pandas as pd

SITE_SHAPE = 0.5  # the p-values of bound sites are taken as Beta(0.5, 1) below the threshold; chance ones are uniform
LOOKALIKE_LEAD = 0.2  # a motif within this share of the best one's excess is taken for the same motif
HALF_SUPPORT = 0.1  # the correlation that counts half
FLAT_SUPPORT = 0.25  # what a factor with flat mRNA keeps: it may be switched as a protein


def overlap_clusters(sequence: np.ndarray, start: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Give the same number to sites of one sequence that overlap, directly or through others."""
    left = sequence.astype(np.int64) * (start + width).max(initial=0) + start
    order = np.argsort(left)
    reach = np.maximum.accumulate((left + width)[order])
    cluster = np.zeros(len(order), dtype=np.int64)
    cluster[order[1:]] = np.cumsum(left[order[1:]] >= reach[:-1])
    return cluster


def lookalikes(calls: pd.DataFrame, sites: pd.DataFrame) -> np.ndarray:
    """Return whether each call owes most of its excess to the sites of a motif with a clearly larger one.

    `calls` has `parent` (the region metacluster), `motif`, `observed` and `fold`; `sites` has `call` (a row of it),
    `region` and `cluster`. Motifs that find about the same sites have about the same excess, and all stay.
    """
    family = calls.groupby(["parent", "motif"]).ngroup().to_numpy()
    expected = np.bincount(family, calls["observed"] / calls["fold"])
    excess = np.bincount(family, calls["observed"]) - expected
    of_site = family[sites["call"]]
    lead = _largest(excess[of_site], sites["cluster"].to_numpy()) - excess[of_site]
    # The two counts differ by the lead and by the chance sites of either motif, which gives the lead's variance.
    clear = (lead > LOOKALIKE_LEAD * excess[of_site]) & (lead**2 > 4 * (lead + 2 * expected[of_site]))
    echoed = pd.Series(clear, sites.index).groupby([of_site, sites["call"], sites["region"]]).all()
    of_region = echoed.index.get_level_values(0).to_numpy()
    n_echoed, n_regions = (np.bincount(of_region, weights, len(excess)) for weights in (echoed, None))
    return (n_echoed > np.minimum(excess, n_regions) / 2)[family]


def site_probability(fold: np.ndarray, pvalue: np.ndarray, threshold: float) -> np.ndarray:
    """Return the chance that a site is one of the excess, from its group's enrichment and its own strength."""
    odds = np.maximum(fold - 1, 1e-3) * SITE_SHAPE * (pvalue / threshold) ** (SITE_SHAPE - 1)
    return odds / (1 + odds)


def support(correlation: np.ndarray) -> np.ndarray:
    """Map the size of a correlation to a weight between `FLAT_SUPPORT` and 1."""
    size = np.abs(correlation)
    return FLAT_SUPPORT + (1 - FLAT_SUPPORT) * size / (size + HALF_SUPPORT)


def claim(weight: np.ndarray, contest: np.ndarray) -> np.ndarray:
    """Return each weight relative to the largest of its contest."""
    return weight / _largest(weight, contest)


def _largest(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    largest = np.full(group.max(initial=0) + 1, -np.inf)
    np.maximum.at(largest, group, values)
    return largest[group]
