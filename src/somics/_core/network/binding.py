"""Which sites of an enriched motif are bound, and which are there by chance.

A link's region is bound with a probability that depends on its linked metacluster. A bound region has a site drawn
from the motif, and any region has chance sites. That mixture is fitted by expectation-maximisation.
"""

import numpy as np

_ROUNDS = 12
_PRIOR_LINKS = 10  # the weight of what a linked metacluster's row and column suggest, against its own links
_MAX_SHARE = 0.95
_CLEAR_LEAD = 1.25


def bound_probability(ratio: np.ndarray, motif: np.ndarray, cell: np.ndarray, n_links: np.ndarray) -> np.ndarray:
    """Return, for pairs of link and motif that have a site, the probability that the region is bound.

    `ratio` is how much likelier the pair's sites are if it is. `n_links` is region × gene metaclusters, and `cell` a
    flat position in it.
    """
    row, column = np.divmod(cell, n_links.shape[1])
    sizes = n_links.ravel()[cell], n_links.sum(axis=1)[row], n_links.sum(axis=0)[column], n_links.sum()
    families = [
        np.unique(motif.astype(np.int64) * n_links.size + part, return_inverse=True)[1] for part in (cell, row, column)
    ]
    probability = np.full(len(ratio), 0.5)
    for _ in range(_ROUNDS):
        # Each pair is left out of its own prior, or a lone chance site in a small group would vouch for itself.
        in_cell, in_row, in_column, in_all = (
            np.bincount(code, probability)[code] - probability for code in (*families, motif)
        )
        suggested = (in_row / sizes[1]) * (in_column / sizes[2]) / np.maximum(in_all / sizes[3], 1e-12)
        share = (in_cell + _PRIOR_LINKS * suggested.clip(max=_MAX_SHARE)) / (sizes[0] - 1 + _PRIOR_LINKS)
        odds = ratio * share / (1 - share)
        probability = odds / (1 + odds)
    return probability


def echoes(evidence: np.ndarray, family: np.ndarray, pair: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Return whether each site lies on one of another motif that explains the same regions clearly better.

    `evidence` (a log likelihood ratio) and `family` (a motif in a region metacluster) are by pair of link and motif,
    `pair` and `cluster` by site. Motifs that find about the same sites have about the same evidence, and all stay.
    """
    total = np.bincount(family, evidence)[family[pair]]
    return largest_of_group(total, cluster) > _CLEAR_LEAD * total


def overlap_clusters(sequence: np.ndarray, start: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Give the same number to sites of one sequence that overlap, directly or through others."""
    left = sequence.astype(np.int64) * (start + width).max(initial=0) + start
    order = np.argsort(left)
    reach = np.maximum.accumulate((left + width)[order])
    cluster = np.zeros(len(order), dtype=np.int64)
    cluster[order[1:]] = np.cumsum(left[order[1:]] >= reach[:-1])
    return cluster


def largest_of_group(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Return, for each value, the largest of its group."""
    largest = np.full(group.max(initial=0) + 1, -np.inf)
    np.maximum.at(largest, group, values)
    return largest[group]
