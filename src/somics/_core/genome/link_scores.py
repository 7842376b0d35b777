"""How likely a region is to regulate a gene.

    logit(score) = b₀ + b₁ log(distance + 1 kb) + b₂ log(rank) + b₃ log(competition) + b₄ log(enrichment in a group)

`rank` is the gene's place among the region's genes, nearest first. `competition` is the gene's sum of openness ÷
distance over all its regions, as in the ABC model (Fulco et al. 2019), relative to that of the median gene: one region
matters less to a gene that has many. The weights are fitted to CRISPRi screens in K562 cells. The correlation of region
and gene over cells is left out, as it adds next to nothing there.
"""

import numpy as np
import pandas as pd
from numba import njit

INTERCEPT = 8.65
WEIGHTS = pd.Series({"distance": -0.85, "rank": -1.05, "competition": -1.55})
GROUP_WEIGHT = 0.8
MIN_SCORE = 0.1  # a region whose best link is weaker has no gene of its own
_PROMOTER = 1_000  # bp; nearer than this, distance hardly matters
_CONTACT = 5_000  # bp; nearer than this, a region is in full contact with the promoter


def link_terms(region: np.ndarray, gene: np.ndarray, distance: np.ndarray, openness: np.ndarray) -> pd.DataFrame:
    """Return the terms of the model for links that are sorted by region, nearest first. `openness` is by region."""
    distance = np.abs(distance, dtype=np.float32)
    rank_from_0 = _places_in_runs(region)
    log_ranks = np.log(np.arange(1, rank_from_0.max() + 2, dtype=np.float32))
    # Half a cell stands in for none, so that the logarithm is finite.
    contact = np.maximum(openness, 0.5, dtype=np.float32)[region] / (distance + _CONTACT)
    gene_total = np.bincount(gene, contact)
    competition = (gene_total / np.median(gene_total[gene_total > 0])).astype(np.float32)
    log_competition = np.log(competition, out=np.zeros_like(competition), where=competition > 0)
    terms = {
        "distance": np.log(distance + _PROMOTER),
        "rank": log_ranks[rank_from_0],
        "competition": log_competition[gene],
    }
    return pd.DataFrame(terms, copy=False)


@njit(cache=True, nogil=True)
def _places_in_runs(values: np.ndarray) -> np.ndarray:
    """Return how many equal values stand right before each."""
    places = np.zeros(len(values), dtype=np.int32)
    for position in range(1, len(values)):
        if values[position] == values[position - 1]:
            places[position] = places[position - 1] + 1
    return places


def link_scores(region: np.ndarray, gene: np.ndarray, distance: np.ndarray, openness: np.ndarray) -> np.ndarray:
    """Return the score of each link in all cells. The arguments are those of `link_terms`."""
    terms = link_terms(region, gene, distance, openness)
    weighted = (weight * terms[name].to_numpy() for name, weight in WEIGHTS.to_dict().items())
    log_odds = INTERCEPT + sum(weighted)
    return 1 / (1 + np.exp(-log_odds))


def scores_in_group(score: np.ndarray, enrichment: np.ndarray) -> np.ndarray:
    """Return the scores for a group of cells, in which each link's region is `enrichment` times as open as in all."""
    return with_evidence(score, enrichment**GROUP_WEIGHT)


def with_evidence(probability: np.ndarray, likelihood_ratio: np.ndarray | float) -> np.ndarray:
    """Multiply the odds by a likelihood ratio."""
    weighted = probability * likelihood_ratio
    return weighted / (weighted + 1 - probability)


def is_best(owner: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Whether each link has the highest score of its owner, such as its region. Of equals, the first counts."""
    highest = np.full(owner.max(initial=0) + 1, -np.inf, dtype=score.dtype)
    np.maximum.at(highest, owner, score)
    top = np.flatnonzero(score == highest[owner])
    best = np.zeros(len(owner), dtype=bool)
    best[top[np.unique(owner[top], return_index=True)[1]]] = True
    return best
