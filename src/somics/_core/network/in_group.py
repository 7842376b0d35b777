"""The part of a network that is at work in one group of cells."""

import numpy as np
import pandas as pd

from somics._core.genome.link_scores import with_evidence
from somics._core.stats.specificity import GroupSignal

# Enrichments in the group under which a region counts as closed, and a TF as off.
_CLOSED = 0.5
_OFF = 0.25


def edges_in_group(edges: pd.DataFrame, regions: GroupSignal, genes: GroupSignal) -> pd.DataFrame:
    """Keep the edges whose region is open and whose TF is expressed, and score them for the group.

    The evidence E multiplies how much higher in the group than in all cells are the edge's region, its TF's regions
    together, its target (or how much lower, if that is repressed) and, at half weight, its TF's mRNA. The edge's odds
    are multiplied by E, and its score then by E / (1 + E), so that edges that all cells have come second.
    """
    tf = edges["tf"].to_numpy()
    region = edges["region"].to_numpy()
    target = edges["gene"].to_numpy()
    is_repressed = edges["sign"].to_numpy() < 0
    is_open = (regions.observed > 0) & (regions.enrichment >= _CLOSED)
    is_on = (genes.observed > 0) & (genes.enrichment >= _OFF)
    at_work = is_open[region] & is_on[tf] & (is_on[target] | is_repressed)

    of_tf_regions = regions.pooled(region, tf).enrichment[tf]
    of_target = genes.enrichment[target] ** np.where(is_repressed, -1, 1)
    evidence = regions.enrichment[region] * of_tf_regions * of_target * np.sqrt(genes.enrichment[tf])
    particular = evidence / (1 + evidence)
    return edges.assign(score=with_evidence(edges["score"].to_numpy(), evidence) * particular)[at_work]
