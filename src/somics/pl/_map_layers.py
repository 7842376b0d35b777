"""What `color` means to a map: a value or a category for each unit."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import ValueKind
from somics._core.matrix.encoding import at_common_depth
from somics._core.parallel import threads
from somics._core.som.unit_values import unit_means
from somics._core.stats.design import is_numeric
from somics._drawing.captions import MEAN_NAMES
from somics._resolve.arguments import Data, has_obs_column, obs_column
from somics._resolve.cell_groups import as_groups, check_groups, group_label
from somics._results import gene_sets, motifs
from somics._results.maps import (
    StoredMap,
    StoredMetaclusters,
    metacluster_key,
    metaclusters_if_any,
    stored_metaclusters,
)
from somics.pl._captions import metacluster_colors
from somics.pl._colors import FAINT, GREY, category_colors
from somics.pl._names import as_names
from somics.pl._values import standardize

SUMMARY = "summary"
METACLUSTER = "metacluster"
REST = "rest"
BUILT_IN = (SUMMARY, "u_matrix", "density", METACLUSTER)
_MAX_PANELS = 60
_MAX_GROUPS = 500


@dataclass(frozen=True)
class Layer:
    """Maps that share a scale. With `colors`, values are positions in it. NaN is a unit without a value."""

    values: dict[str, np.ndarray]  # by the title of each panel
    meaning: str
    centred: bool = False
    colors: dict[str, str] = field(default_factory=dict)
    numbered: bool = False  # the categories are metaclusters, which are named on the map instead of in a legend

    @property
    def all_values(self) -> np.ndarray:
        """Panels × units."""
        return np.array(list(self.values.values()))


@dataclass(frozen=True)
class Comparison:
    """Which groups of an `obs` column are drawn, and against what."""

    groups: list[str]
    reference: str | None
    zscore: bool

    @property
    def is_given(self) -> bool:
        """Whether anything but the default was asked for."""
        return bool(self.groups or self.reference or self.zscore)


def map_layer(data: Data, stored: StoredMap, color: str, comparison: Comparison) -> Layer | None:
    """Return what `color` names on this map, or None if it names nothing here."""
    adata = stored.adata
    if color == SUMMARY:
        return _means(stored, {"all cells": np.ones(adata.n_obs, dtype=bool)})
    if color in ("u_matrix", "umatrix"):
        return Layer({"U-matrix": stored.u_matrix}, "mean distance to neighbours")
    if color == "density":
        return Layer({"density": stored.density}, "features in unit")
    if color in (METACLUSTER, "metaclusters", metacluster_key(stored.key)):
        return _metaclusters(stored_metaclusters(data, stored.key, stored.mod or None)[stored.mod])
    if color in adata.var or color in stored.features:
        return _var_column(stored, (adata.var if color in adata.var else stored.features)[color])
    if has_obs_column(data, adata, color):
        return _groups(stored, as_groups(obs_column(data, adata, color)), color, comparison)
    if color in adata.obs_names:
        return _means(stored, {color: adata.obs_names == color})
    return _one_metacluster(data, stored, color) or _gene_set(data, stored, color) or _motif(data, stored, color)


def _means(stored: StoredMap, cells: dict[str, np.ndarray]) -> Layer:
    members = sp.csr_array(np.column_stack(list(cells.values())), dtype=float)
    with threads(None):
        matrix, kind = at_common_depth(stored.values)
        means = unit_means(matrix, stored.units, stored.lattice, members)
    return Layer(dict(zip(cells, means, strict=True)), MEAN_NAMES[kind], centred=kind is ValueKind.SIGNED)


def _groups(stored: StoredMap, cells: pd.Categorical, column: str, comparison: Comparison) -> Layer | None:
    known = cells.remove_unused_categories().categories
    reference = comparison.reference
    if known.empty:
        return None
    check_groups([*comparison.groups, *as_names(None if reference == REST else reference)], known, column)
    if len(known) > _MAX_GROUPS:
        raise ValueError(f"{column!r} has {len(known):,} groups, over the limit of {_MAX_GROUPS:,}.")
    if len(known) < 2 and (reference or comparison.zscore):
        raise ValueError(f"{known[0]!r} is the only group of {column!r}, so there is nothing to compare it with.")
    groups = comparison.groups or [name for name in known if name != reference]
    if len(groups) > _MAX_PANELS:
        raise ValueError(f"{column!r} has {len(groups)} groups to draw; pick at most {_MAX_PANELS} with `groups=`.")

    layer = _means(stored, {name: cells == name for name in known})
    means = pd.DataFrame(layer.values)
    if comparison.zscore:
        means = standardize(means.T).T
        layer = replace(layer, meaning="z-score across groups", centred=True)
    if reference is None:
        return replace(layer, values={group_label(column, name): means[name].to_numpy() for name in groups})
    sizes = cells.value_counts()
    differences = {}
    for name in groups:
        others = [reference] if reference in known else list(known.drop(name))
        baseline = np.average(means[others], axis=1, weights=sizes[others])
        differences[f"{group_label(column, name)} − {reference}"] = means[name].to_numpy() - baseline
    return Layer(differences, f"difference in {layer.meaning}", centred=True)


def _metaclusters(clusters: StoredMetaclusters) -> Layer:
    colors = metacluster_colors(clusters)
    title = f"{len(colors)} metaclusters" + (" (grey: noise)" if FAINT in colors.values() else "")
    return Layer({title: clusters.of_unit}, METACLUSTER, colors=colors, numbered=True)


def _one_metacluster(data: Data, stored: StoredMap, name: str) -> Layer | None:
    clusters = metaclusters_if_any(data, stored.key).get(stored.mod)
    if clusters is None or not len(codes := clusters.codes_of(name)):
        return None
    is_outside = ~np.isin(clusters.of_unit, codes)
    color = metacluster_colors(clusters)[clusters.names[codes[0]]]
    return Layer(
        {f"metacluster {name}": is_outside.astype(int)},
        METACLUSTER,
        colors={name: GREY if color == FAINT else color, "other metaclusters": FAINT},
        numbered=True,
    )


def _var_column(stored: StoredMap, column: pd.Series) -> Layer:
    name = str(column.name)
    if is_numeric(column) or pd.api.types.is_bool_dtype(column):
        means = _unit_average(stored, column.to_numpy(float, na_value=np.nan))
        return Layer({name: means}, f"mean {name}" if is_numeric(column) else "share of features")
    groups = as_groups(column)
    known = (stored.units >= 0) & (groups.codes >= 0)
    votes = pd.DataFrame({"unit": stored.units[known], "code": groups.codes[known]}).value_counts().reset_index()
    most_common = votes.drop_duplicates("unit")  # the counts are sorted
    winners = most_common.set_index("unit")["code"].reindex(range(stored.lattice.n_units))
    colors = category_colors(stored.adata, name, groups.categories, of="var")
    return Layer({name: winners.to_numpy(float)}, "most common", colors=colors)


def _gene_set(data: Data, stored: StoredMap, term: str) -> Layer | None:
    if not gene_sets.has_gene_sets(data, stored.key):
        return None
    for library in gene_sets.stored_gene_sets(data, stored.key):
        if library.gene_mod == stored.mod and term in library.terms:
            return Layer({term: _unit_average(stored, library.in_set(term))}, "share of genes in the set")
    return None


def _motif(data: Data, stored: StoredMap, name: str) -> Layer | None:
    if not motifs.has_scan(data, stored.mod):
        return None
    scan = motifs.stored_scans(data)[stored.mod]
    try:
        codes = scan.codes(name)
    except KeyError:
        return None
    n_motifs_found = np.diff(scan.best[:, codes].indptr)
    has_site = np.where(scan.scanned, n_motifs_found > 0, np.nan)
    return Layer({f"{name} motif": _unit_average(stored, has_site)}, "share of regions with a site")


def _unit_average(stored: StoredMap, values: np.ndarray) -> np.ndarray:
    means = pd.Series(values, dtype=float).groupby(stored.units).mean()
    return means.reindex(range(stored.lattice.n_units)).to_numpy()
