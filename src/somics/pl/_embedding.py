"""Cells or features in two dimensions."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from somics._core.genome.names import is_among
from somics._core.messages import MissingStepError, check_choice, examples
from somics._resolve.arguments import LONE, Data, Mods, has_obs_column, modalities, obs_column, representation
from somics._resolve.docs import shared_docs
from somics._results.default_trait import any_tested_trait
from somics._results.maps import StoredMetaclusters, metaclusters_if_any, stored_metaclusters
from somics.pl._canvas import Drawn, Panels, finish, label, panels
from somics.pl._captions import add_subtitle, captions
from somics.pl._feature_umap import draw_feature_umaps
from somics.pl._names import as_names, find_metacluster, strongest
from somics.pl._scatter import draw_points
from somics.pl._values import standardize

_BASES = ("umap", "tsne", "tensor", "pca", "lsi")
_N_DEFAULT_PANELS = 6


@shared_docs
def embedding(
    data: Data,
    color: str | Sequence[str] | None = None,
    *,
    of: Literal["cells", "features"] = "cells",
    basis: str | None = None,
    dimensions: tuple[int, int] = (0, 1),
    ncols: int = 3,
    mod: Mods = None,
    key: str = "som",
    ax: Panels = None,
    show: bool | None = None,
) -> Drawn:
    """Draw cells on an embedding, coloured by metacluster scores or by columns of ``obs``; or features on a UMAP.

    Parameters
    ----------
    data
        Data with metaclusters or an embedding.
    color
        Metaclusters and ``obs`` columns. By default a tested trait and the strongest metaclusters. For features:
        ``"metacluster"`` (the default), ``"strength"`` and ``var`` columns.
    of
        ``"features"`` computes a UMAP of each map's features, in the space that the map was trained in, and does not
        store it. Of over 20,000 features, it takes a random 20,000.
    basis
        An ``obsm`` entry of the data or of a modality, such as ``"umap"``, ``"X_tensor"`` or ``"rna:pca"``. By default
        the first of UMAP, t-SNE, tensor, PCA and LSI that there is, else the principal components of the scores.
    dimensions
        Its two columns to draw, from 0.
    ncols
        Panels in a row.
    mod
        Only the cells and metaclusters of these modalities.
    key
        $map_key
    ax
        $ax
    show
        $show

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    See Also
    --------
    somics.get.scores, somics.get.activity

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.embedding(mdata, ["time", "rna_0"], basis="tensor")
    """
    check_choice("of", of, ["cells", "features"])
    if of == "features":
        if basis is not None or tuple(dimensions) != (0, 1):
            raise ValueError("`basis` and `dimensions` go with of='cells'. Features are drawn on a UMAP of their own.")
        return finish(draw_feature_umaps(data, as_names(color), mod=mod, key=key, ax=ax, ncols=ncols), show)

    chosen = modalities(data, mod)
    stored = {name: clusters for name, clusters in metaclusters_if_any(data, key).items() if name in chosen}
    cells = next(iter(chosen.values())) if mod is not None and len(chosen) == 1 else data
    captions_of = cache(partial(captions, data, key))
    views = []
    for name in as_names(color) or _default_colors(data, stored):
        if not name or has_obs_column(data, data, name):
            values = obs_column(data, cells, name) if name else pd.Series(np.nan, cells.obs_names)
            views.append(_View(values.rename(name), _coordinates(data, cells, basis, stored)))
        else:
            clusters, code = _find(data, key, mod, name)
            scores = clusters.scores.iloc[:, code]
            coordinates = _coordinates(data, clusters.map.adata, basis, stored)
            subtitle = captions_of(clusters.map.mod).labels[clusters.names[code]]
            views.append(_View(scores, coordinates, subtitle, meaning="score"))

    axes = panels(ax, len(views), (4.1, 3.3), ncols=ncols)
    for panel, view in zip(axes, views, strict=True):
        points, space = view.coordinates
        if max(dimensions) >= points.shape[1]:
            raise ValueError(f"{space} has {points.shape[1]} dimensions, so {dimensions} cannot be drawn.")
        draw_points(panel, points[:, list(dimensions)], view.values, data=data, of="obs", meaning=view.meaning)
        label(panel, str(view.values.name), x=f"{space} {dimensions[0]}", y=f"{space} {dimensions[1]}")
        add_subtitle(panel, view.subtitle)
        panel.set(xticks=[], yticks=[])
    return finish(axes, show)


class _Coordinates(NamedTuple):
    points: np.ndarray  # cells × dimensions, with NaN for the cells that the embedding lacks
    name: str


class _View(NamedTuple):
    values: pd.Series  # named after the panel
    coordinates: _Coordinates
    subtitle: str = ""
    meaning: str = ""


def _default_colors(data: Data, stored: dict[str, StoredMetaclusters]) -> list[str]:
    """Return a tested trait and the strongest metaclusters, or else one empty name, for a panel without colour."""
    colors = as_names(any_tested_trait(data))
    for one_of_each_modality in zip_longest(*map(strongest, stored.values())):
        colors.extend(name for name in one_of_each_modality if name is not None)
    return colors[:_N_DEFAULT_PANELS] or [""]


def _find(data: Data, key: str, mod: Mods, name: str) -> tuple[StoredMetaclusters, int]:
    try:
        return find_metacluster(stored_metaclusters(data, key, mod), name)
    except KeyError as error:
        raise type(error)(f"{name!r} is no column of obs. {error.args[0]}") from None


def _coordinates(data: Data, cells: Data, basis: str | None, stored: dict[str, StoredMetaclusters]) -> _Coordinates:
    """Find the embedding in the data or in a modality that shares some of the cells."""
    containers = {LONE: data} | modalities(data)
    holders = {mod: holder for mod, holder in containers.items() if _shares_cells(holder, cells)}
    entries = {(mod, entry) for mod, holder in holders.items() for entry in holder.obsm}
    for wanted in _BASES if basis is None else [basis]:
        only, _, name = wanted.rpartition(":")
        for mod in [only] if only else holders:
            if found := [entry for entry in (f"X_{name}", name) if (mod, entry) in entries]:
                positions = representation(data, cells, f"{mod}:{found[0]}" if mod else found[0])
                return _Coordinates(positions, f"{mod} {found[0].removeprefix('X_')}".strip())
    if basis is not None:
        known = sorted(f"{mod}:{entry}".lstrip(":") for mod, entry in entries)
        raise KeyError(f"These cells have no embedding {basis!r} in obsm. There are {examples(known, 10)}.")
    for mod, clusters in stored.items():
        if mod in holders:
            components = _principal_components(clusters).reindex(cells.obs_names)
            return _Coordinates(components.to_numpy(), f"{mod} score PC".strip())
    raise MissingStepError("There is no embedding. Run `som.tl.metacluster`, `som.tl.tensor` or `sc.tl.umap` first.")


def _shares_cells(holder: Data, cells: Data) -> bool:
    # The test for equality is the usual case, and much the quicker.
    return holder.obs_names.equals(cells.obs_names) or bool(is_among(holder.obs_names, cells.obs_names).any())


def _principal_components(clusters: StoredMetaclusters) -> pd.DataFrame:
    standard = standardize(clusters.scores)
    axes = np.linalg.eigh(standard.T @ standard).eigenvectors  # the largest comes last
    return standard @ axes[:, ::-1]
