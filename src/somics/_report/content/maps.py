"""The maps, and each group of cells on them."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import ValueKind
from somics._core.matrix.encoding import at_common_depth
from somics._core.som.unit_values import unit_means
from somics._drawing.captions import MEAN_NAMES
from somics._drawing.hexagons import distinct_shades
from somics._report.content.analysis import Analysis, once
from somics._report.content.groupings import Grouping, describe_profiles, groupings
from somics._report.content.overlays import describe_overlays
from somics._results.maps import StoredMap, StoredMetaclusters

_N_SHADES = 9  # as many as the page has pastels


@once
def describe_maps(analysis: Analysis, columns: list[str]) -> list[dict[str, Any]]:
    """Return each modality's lattice, metaclusters, mean values and overlays."""
    maps = [stored for stored in analysis.maps.values() if all(stored.adata.shape)]  # subsetting can empty a modality
    return [_describe_map(analysis, stored, columns) for stored in maps]


def _describe_map(analysis: Analysis, stored: StoredMap, columns: list[str]) -> dict[str, Any]:
    clusters = analysis.metaclusters.get(stored.mod)
    by = groupings(analysis.data, stored.adata, columns)
    return {
        "mod": stored.mod,
        "rows": stored.lattice.rows,
        "cols": stored.lattice.cols,
        "wraps": stored.lattice.wraps,
        "neighbors": stored.lattice.neighbors,
        "density": stored.density,
        "uMatrix": stored.u_matrix,
        "advice": _advice(stored, clusters),
        "programs": None if clusters is None else _programs(clusters, by),
        "overlays": describe_overlays(analysis.data, stored),
        **_means(stored, by),
    }


def _programs(clusters: StoredMetaclusters, by: list[Grouping]) -> dict[str, Any]:
    scores = clusters.scores.to_numpy(np.float64)
    return {
        "names": clusters.names,
        "noise": clusters.noise,
        "shades": distinct_shades(clusters.map.lattice, clusters.of_unit, _N_SHADES),
        "ofUnit": clusters.of_unit,
        "profiles": describe_profiles(MEAN_NAMES[clusters.score_kind], clusters.names.tolist(), scores, by),
    }


def _advice(stored: StoredMap, clusters: StoredMetaclusters | None) -> list[str]:
    advice = ["The data show little structure beyond noise."] if stored.has_little_structure else []
    return advice if clusters is None else advice + clusters.advice


def _means(stored: StoredMap, by: list[Grouping]) -> dict[str, Any]:
    """Return the mean of each unit in all cells and in each group, and what the values are."""
    all_cells = sp.csr_array(np.ones((stored.adata.n_obs, 1)))
    members = [all_cells, *(grouping.members for grouping in by)]
    matrix, kind = at_common_depth(stored.values)
    means = unit_means(matrix, stored.units, stored.lattice, sp.hstack(members, format="csr"))
    ends = np.cumsum([part.shape[1] for part in members])
    overall, *by_group = np.split(means, ends[:-1])
    profiles = [grouping.describe() | {"means": values.T} for grouping, values in zip(by, by_group, strict=True)]
    return {
        "signed": kind is ValueKind.SIGNED,
        "mean": overall,
        "profiles": {"label": MEAN_NAMES[kind], "groupings": profiles},
    }
