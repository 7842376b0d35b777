"""TFs whose sites are those of another TF: paralogues with the same motif, and motifs that match a part of another.

A *candidate* is a TF with one of its motifs. A site that a better candidate also covers is no evidence for the worse.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# Ratios of surplus. Motifs within the first are the same; those within the second find about the same sites.
_LEAD = 1.05
_CLEAR_LEAD = 1.5
_STANDARD_ERRORS = 1


def beaten_by(motif: np.ndarray, surplus: np.ndarray, slope: np.ndarray, slope_error: np.ndarray) -> np.ndarray:
    """Return candidates × motifs: whether a TF of that motif has the better claim to a place that both match.

    A clearly larger `surplus` of sites wins. Between motifs of like surplus, the TF wins whose mRNA follows the motif's
    activity with clearly more than twice the `slope`, and failing that, the larger surplus. A TF that is seen in few
    cells has a large `slope_error`, and so never loses by its mRNA.
    """
    surplus = np.maximum(surplus, 0)
    own_surplus = surplus[motif, None]
    at_least = np.abs(slope) - _STANDARD_ERRORS * slope_error
    at_most = np.abs(slope) + _STANDARD_ERRORS * slope_error
    # A motif is as good a rival as the best of its TFs.
    rival_at_least = np.zeros(len(surplus))
    rival_at_most = np.zeros(len(surplus))
    np.maximum.at(rival_at_least, motif, at_least)
    np.maximum.at(rival_at_most, motif, at_most)
    loses_by_mrna = rival_at_least > 2 * at_most[:, None]
    wins_by_mrna = at_least[:, None] > 2 * rival_at_most

    alike = (surplus <= _CLEAR_LEAD * own_surplus) & (own_surplus <= _CLEAR_LEAD * surplus)
    loses_by_sequence = surplus > _LEAD * own_surplus
    return np.where(alike, loses_by_mrna | (loses_by_sequence & ~wins_by_mrna), loses_by_sequence)


class Places(NamedTuple):
    """Sites, sorted by region. `start` and `end` count from the start of the region."""

    region: np.ndarray
    start: np.ndarray
    end: np.ndarray
    owner: np.ndarray  # a motif or a candidate


@njit(cache=True, nogil=True)
def covered_by_rival(sites: Places, rivals: Places, beaten: np.ndarray) -> np.ndarray:
    """Whether each candidate's site overlaps one of a motif that it is `beaten` by."""
    covered = np.zeros(len(sites.region), dtype=np.bool_)
    first = 0
    for site, region in enumerate(sites.region):
        while first < len(rivals.region) and rivals.region[first] < region:
            first += 1
        for rival in range(first, len(rivals.region)):
            if rivals.region[rival] != region:
                break
            overlaps = (rivals.start[rival] < sites.end[site]) & (sites.start[site] < rivals.end[rival])
            if overlaps and beaten[sites.owner[site], rivals.owner[rival]]:
                covered[site] = True
                break
    return covered
