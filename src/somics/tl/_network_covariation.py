"""The expression side of a network: the sign and the weight that co-variation gives each edge."""

import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.matrix import Summary
from somics._core.network.covariation import covariation, profile_correlations
from somics._core.network.evidence import claim, support
from somics._core.stats.design import is_numeric
from somics._resolve.arguments import cell_positions, obs_column
from somics._results.links import StoredLinks
from somics.tl._profiles import metacluster_profiles

MAX_TRAIT_GROUPS = 20


def weigh_edges(
    mdata: MuData, edges: pd.DataFrame, links: StoredLinks, summary: Summary, trait: str | None
) -> pd.DataFrame:
    """Set the `score`, `sign` and `correlation` of what `motif_edges` returned."""
    genes = links.target
    found = covariation(genes.map.matrix(), summary, genes.of_feature, len(genes.names))
    source, target, linked = (edges[column].to_numpy() for column in ("source", "target", "linked"))
    program = links.target_codes[linked]
    alone = np.bincount(genes.of_feature + 1)[program + 1] == 1
    membership = np.where(alone, 1, found.correlation[target, program])
    correlation = found.beyond_composition[source, program] * np.sign(membership)
    agreement = _region_agreement(mdata, links, found.profiles, trait)[links.source_codes[linked], program]

    # Factors compete for a site, so one whose mRNA is flat loses rank only where another fits better.
    weight = edges["probability"].to_numpy() * support(correlation)
    score = (
        edges["probability"]
        * claim(weight, edges["cluster"].to_numpy())
        * np.sqrt(support(correlation) * support(membership) * support(agreement))
    )
    sign = np.sign(correlation) * (np.abs(correlation) >= found.least_supported)
    return edges.assign(score=score, sign=sign, correlation=correlation)


def _region_agreement(mdata: MuData, links: StoredLinks, gene_profiles: np.ndarray, trait: str | None) -> np.ndarray:
    """Correlate region with gene metaclusters. A cell without RNA takes the mean of its group of the trait."""
    regions, region_cells, gene_cells = links.source, links.source.map.adata, links.target.map.adata
    partner = cell_positions(region_cells.obs_names, gene_cells.obs_names)
    known, paired = partner >= 0, gene_profiles[partner]
    if trait is not None:
        labels = pd.concat([obs_column(mdata, cells, trait) for cells in (region_cells, gene_cells)], ignore_index=True)
        if is_numeric(labels) and labels.nunique() > MAX_TRAIT_GROUPS:
            labels = pd.qcut(labels, MAX_TRAIT_GROUPS, duplicates="drop")
        of_regions, of_genes = np.split(pd.factorize(labels)[0], [len(partner)])
        means = pd.DataFrame(gene_profiles).groupby(of_genes).mean().drop(-1, errors="ignore")
        by_group = ~known & np.isin(of_regions, means.index)
        paired[by_group] = means.loc[of_regions[by_group]]
        known |= by_group
    if not known.any():
        return np.ones((len(regions.names), gene_profiles.shape[1]))
    profiles = metacluster_profiles(mdata, regions)
    known &= profiles.coverage > 0
    return profile_correlations(profiles.values[known], paired[known])
