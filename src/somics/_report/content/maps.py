"""The maps, and each group of cells on them."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from somics._core.matrix import ValueKind
from somics._core.som.profiles import at_common_depth, membership, unit_means
from somics._drawing.captions import MEAN_NAMES
from somics._drawing.hexagons import distinct_shades
from somics._report.content.groupings import MAX_GROUPS, Grouping, groupings
from somics._report.content.overlays import describe_overlays
from somics._resolve.arguments import Data
from somics._results.maps import StoredMap, StoredMetaclusters, stored_maps, stored_metaclusters
from somics._store.results import find

_N_SHADES = 9  # as many as the page has pastels


def describe_maps(data: Data, key: str, columns: list[str]) -> list[dict[str, Any]]:
    """Return each modality's lattice, metaclusters, mean values and overlays."""
    maps = stored_maps(data, key) if find(data, "train", key) else {}
    clustered = stored_metaclusters(data, key) if find(data, "metacluster", key) else {}
    return [
        {
            "mod": mod,
            "rows": stored.lattice.rows,
            "cols": stored.lattice.cols,
            "wraps": stored.lattice.wraps,
            "neighbors": stored.lattice.neighbors,
            "density": stored.density,
            "uMatrix": np.asarray(stored.result["u_matrix"]),
            "advice": _advice(stored, clustered.get(mod)),
            **_metaclusters(clustered.get(mod)),
            **_means(stored, groupings(data, stored.adata, columns)),
            "overlays": describe_overlays(data, stored),
        }
        for mod, stored in maps.items()
        if all(stored.adata.shape)  # subsetting can empty a modality
    ]


def _metaclusters(stored: StoredMetaclusters | None) -> dict[str, Any]:
    if stored is None:
        return {"metaclusters": [], "noise": [], "shades": [], "metaclusterOf": None}
    return {
        "metaclusters": stored.names,
        "noise": stored.noise,
        "shades": distinct_shades(stored.map.lattice, stored.of_unit, _N_SHADES),
        "metaclusterOf": stored.of_unit,
    }


def _advice(stored: StoredMap, clusters: StoredMetaclusters | None) -> list[str]:
    advice = ["The data show little structure beyond noise."] if stored.result["little_structure"] else []
    if clusters is not None:
        checks = clusters.result["diagnostics"]
        advice += checks["advice"][~checks["passed"]].astype(str).tolist()
    return advice


def _means(stored: StoredMap, by: list[Grouping]) -> dict[str, Any]:
    """Return the mean of each unit in all cells and in each group, and what the values are."""
    cells = stored.adata.obs_names
    if len(cells) <= MAX_GROUPS:
        by = [*by, Grouping("each cell or sample", cells.tolist(), np.arange(len(cells)), None)]
    members = [sp.csr_array(np.ones((len(cells), 1))), *(membership(one.codes, len(one.groups)) for one in by)]
    matrix, kind = at_common_depth(stored.values)
    means = unit_means(matrix, stored.units, stored.lattice, sp.hstack(members, format="csr"))
    overall, *by_group = np.split(means, np.cumsum([part.shape[1] for part in members])[:-1])
    return {
        "valueLabel": MEAN_NAMES[kind],
        "signed": kind is ValueKind.SIGNED,
        "mean": overall,
        "groupings": [
            {
                "name": grouping.name,
                "groups": grouping.groups,
                "colors": grouping.colors,
                "sizes": part.sum(axis=0),
                "means": values,
            }
            for grouping, part, values in zip(by, members[1:], by_group, strict=True)
        ],
    }
