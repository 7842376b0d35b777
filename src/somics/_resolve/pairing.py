"""How the cells of a region modality relate to those of a gene modality."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.network.axes import Pairing
from somics._core.stats.design import is_numeric
from somics._resolve.arguments import Data, cell_positions, obs_column
from somics._resolve.traits import equal_ranges

_MAX_RANGES = 20


def cell_pairing(data: Data, regions: AnnData, genes: AnnData, traits: Sequence[str]) -> Pairing:
    """Match cells by name, and group them by their values of all `traits`. Numbers are cut into ranges."""
    codes = np.full(regions.n_obs + genes.n_obs, -1)
    if traits:
        labels = pd.DataFrame({trait: _labels(data, [regions, genes], trait) for trait in traits})
        combinations = labels.groupby(list(traits), observed=True)
        combined = combinations.ngroup().fillna(-1).to_numpy(int)
        in_both = np.intersect1d(combined[: regions.n_obs], combined[regions.n_obs :])
        codes = pd.Index(in_both[in_both >= 0]).get_indexer(combined)
    partner = cell_positions(regions.obs_names, genes.obs_names)
    return Pairing(partner, codes[: regions.n_obs], codes[regions.n_obs :])


def _labels(data: Data, modalities: Sequence[AnnData], trait: str) -> pd.Series:
    labels = pd.concat([obs_column(data, adata, trait) for adata in modalities], ignore_index=True)
    if is_numeric(labels) and labels.nunique() > _MAX_RANGES:
        return equal_ranges(labels, _MAX_RANGES)
    return labels
