"""Each modality: what it holds, its features' own values in each group of cells, and the markers of each group."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from somics._core.matrix import Values
from somics._core.matrix.encoding import at_common_depth
from somics._core.matrix.moments import Moments
from somics._core.stats.markers import marker_effects
from somics._drawing.captions import MEAN_NAMES
from somics._report.content.analysis import Analysis, once
from somics._report.content.features import feature_table
from somics._report.content.groupings import Grouping, groupings
from somics._report.packing import to_three_digits
from somics._resolve.features import holds_regions
from somics._resolve.values import layer_values

MAX_MEANS = 1_000_000  # of a modality: features × groups
MAX_EXACT_MEANS = 250_000
N_MARKERS = 50


@dataclass
class DescribedModality:
    """What the report holds of one modality."""

    description: dict[str, Any]
    highest_in: pd.Series | None = None  # by row of the table of features
    markers: list[pd.DataFrame] = field(default_factory=list)


def describe_modality(analysis: Analysis, mod: str, features: pd.DataFrame, columns: list[str]) -> DescribedModality:
    """Read the matrix once for each grouping. `features` are the modality's rows of the table of features."""
    adata = analysis.modalities[mod]
    is_regions = adata.n_vars > 0 and holds_regions(adata, mod)
    description: dict[str, Any] = {
        "name": mod,
        "kind": "region" if is_regions else "gene",
        "nCells": adata.n_obs,
        "nFeatures": adata.n_vars,
        "values": "",
        "profiles": None,
    }
    modality = DescribedModality(description)
    values = _analysed_values(analysis, mod)
    if values is None:
        return modality

    by = groupings(analysis.data, adata, columns)
    is_rounded = len(features) * sum(len(grouping.groups) for grouping in by) > MAX_EXACT_MEANS
    positions, of_most = _moments(analysis, mod, columns)
    profiles = []
    held = _features_held(len(features), by, analysis.limit(MAX_MEANS), is_regions=is_regions)
    for grouping, n_held in zip(by, held, strict=True):
        moments = of_most[grouping.name].take(positions.get_indexer(features["position"]))
        means = moments.mean.T[:n_held]
        profiles.append(grouping.describe() | {"means": to_three_digits(means) if is_rounded else means})
        modality.markers.append(_markers(moments, grouping, features))
        if grouping is by[0]:
            modality.highest_in = _highest_group(moments.mean, grouping).set_axis(features.index)
    description["values"] = values.encoding.value
    description["profiles"] = {"label": MEAN_NAMES[values.summary.kind], "isRounded": is_rounded, "groupings": profiles}
    return modality


@once
def _moments(analysis: Analysis, mod: str, columns: list[str]) -> tuple[pd.Index, dict[str, Moments]]:
    """Return the positions of the features that the largest report holds, and their moments by grouping."""
    features = feature_table(replace(analysis, share_of_limits=1)).rows
    positions = features["position"][features["mod"] == mod].to_numpy()
    values = _analysed_values(analysis, mod)
    assert values is not None
    matrix, _ = at_common_depth(values)
    by = groupings(analysis.data, analysis.modalities[mod], columns)
    moments = {one.name: Moments.of(matrix, one.codes, len(one.groups), positions) for one in by}
    return pd.Index(positions), moments


@once
def _analysed_values(analysis: Analysis, mod: str) -> Values | None:
    """Return the layer that the map or the tensor was made from, or else `X`."""
    adata = analysis.modalities[mod]
    if not all(adata.shape):  # subsetting can empty a modality
        return None
    if mod in analysis.maps:
        return analysis.maps[mod].values
    if analysis.tensor is not None and mod in analysis.tensor.reductions:
        return analysis.tensor.reductions[mod].values
    return None if adata.X is None else layer_values(adata)


def _features_held(n_features: int, by: list[Grouping], room: int, *, is_regions: bool) -> list[int]:
    """Return for how many features there is room in each grouping. Genes always have their means in the first."""
    held: list[int] = []
    for grouping in by:
        n_groups = len(grouping.groups)
        if held:
            n_fitting = room // (len(by) - len(held)) // n_groups
        else:
            n_fitting = room // n_groups if is_regions else n_features
        held.append(min(n_features, n_fitting))
        room = max(room - held[-1] * n_groups, 0)
    return held


def _highest_group(means: np.ndarray, grouping: Grouping) -> pd.Series:
    """Name each feature's highest group; none if the feature is the same in all."""
    highest = np.nan_to_num(means, nan=-np.inf).argmax(axis=0)
    varies = np.fmax.reduce(means) > np.fmin.reduce(means)
    return pd.Series(np.array(grouping.groups)[highest]).where(varies)


def _markers(own: Moments, grouping: Grouping, features: pd.DataFrame) -> pd.DataFrame:
    """Return each group's features with the largest effects, among those that Welch's t tells from chance."""
    mean = own.mean
    mean_of_others = own.of_others().mean
    effect = marker_effects(own)
    best = np.argsort(-effect, axis=1, kind="stable")[:, :N_MARKERS]
    group, rank = np.nonzero(np.take_along_axis(effect, best, axis=1) > 0)
    feature = best[group, rank]
    return features.iloc[feature].assign(
        trait=grouping.name,
        group=np.array(grouping.groups)[group],
        effect=effect[group, feature],
        mean=mean[group, feature],
        mean_of_others=mean_of_others[group, feature],
    )
