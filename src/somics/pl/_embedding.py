"""Cells in two dimensions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from somics._core.messages import examples
from somics._core.stats.design import is_numeric
from somics._resolve.arguments import LONE, Data, Mods, has_obs_column, modalities, obs_column, representation
from somics._resolve.cell_groups import as_groups
from somics._results.default_trait import first_in_obs
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._store.results import MissingStepError, find
from somics.pl._canvas import Drawn, Target, colorbar, dots, finish, label, legend, panels
from somics.pl._captions import Captions, add_subtitle, captions
from somics.pl._colors import FAINT, GREY, SEQUENTIAL, category_colors, scale
from somics.pl._names import as_names, find_metacluster, strongest
from somics.pl._values import standardize

_BASES = ("umap", "tsne", "tensor", "pca", "lsi")
_N_METACLUSTERS = 5


def embedding(
    data: Data,
    color: str | Sequence[str] | None = None,
    *,
    basis: str | None = None,
    dimensions: tuple[int, int] = (0, 1),
    ncols: int = 3,
    mod: Mods = None,
    key: str = "som",
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw cells on an embedding, coloured by metacluster scores or by columns of ``obs``.

    Parameters
    ----------
    data
        Data with metaclusters or an embedding.
    color
        Metaclusters and ``obs`` columns. By default a tested trait and the strongest metaclusters.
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
        The key of the maps.
    ax
        Axes to draw on, one for each panel.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    Examples
    --------
    >>> som.pl.embedding(mdata, ["time", "rna_3"], basis="tensor")  # doctest: +SKIP
    """
    chosen = modalities(data, mod)
    clustered = any(result.holder in chosen for result in find(data, "metacluster", key))
    stored = stored_metaclusters(data, key, mod) if clustered else {}
    views = []
    shown: dict[str, Captions] = {}
    for name in as_names(color) or _default_colors(data, stored):
        if not name or has_obs_column(data, data, name):
            cells = next(iter(chosen.values())) if mod is not None and len(chosen) == 1 else data
            values = obs_column(data, cells, name) if name else pd.Series(np.nan, cells.obs_names)
            views.append((name, "", "", values, *_coordinates(data, cells, basis, stored)))
        else:
            clusters, code = _find(data, key, mod, name)
            where = _coordinates(data, clusters.map.adata, basis, stored)
            if clusters.map.mod not in shown:
                shown[clusters.map.mod] = captions(data, key, clusters.map.mod)
            found = clusters.names[code]
            views.append((found, shown[clusters.map.mod].labels[found], "score", clusters.scores.iloc[:, code], *where))
    axes = panels(ax, len(views), (4.1, 3.3), ncols)
    for panel, (name, subtitle, meaning, values, coordinates, space) in zip(axes, views, strict=True):
        if max(dimensions) >= coordinates.shape[1]:
            raise ValueError(f"{space} has {coordinates.shape[1]} dimensions, so {dimensions} cannot be drawn.")
        _draw_cells(data, panel, coordinates[:, list(dimensions)], values.rename(name), meaning)
        label(panel, name, *(f"{space} {dimension}" for dimension in dimensions))
        add_subtitle(panel, subtitle)
        panel.set(xticks=[], yticks=[])
    return finish(axes, show)


def _default_colors(data: Data, stored: dict[str, StoredMetaclusters]) -> list[str]:
    trait = first_in_obs(data, (result.label["trait"] for result in find(data) if "trait" in result.label))
    ranked = sorted(
        (rank, n, name) for n, one in enumerate(stored.values()) for rank, name in enumerate(strongest(one))
    )
    return [*as_names(trait), *(name for *_, name in ranked)][: _N_METACLUSTERS + 1] or [""]


def _find(data: Data, key: str, mod: Mods, name: str) -> tuple[StoredMetaclusters, int]:
    try:
        return find_metacluster(stored_metaclusters(data, key, mod), name)
    except KeyError as error:
        raise type(error)(f"{name!r} is no column of obs. {error.args[0]}") from None


def _coordinates(
    data: Data, cells: Data, basis: str | None, stored: dict[str, StoredMetaclusters]
) -> tuple[np.ndarray, str]:
    """Return where the cells lie, with NaN for those that the embedding lacks, and its name."""
    holders = {
        mod: holder
        for mod, holder in ({LONE: data} | modalities(data)).items()
        if holder.obs_names.equals(cells.obs_names) or holder.obs_names.isin(cells.obs_names).any()
    }
    entries = {(mod, entry) for mod, holder in holders.items() for entry in holder.obsm}
    for wanted in _BASES if basis is None else [basis]:
        only, _, name = wanted.rpartition(":")
        for mod in [only] if only else holders:
            if found := [entry for entry in (f"X_{name}", name) if (mod, entry) in entries]:
                positions = representation(data, cells, f"{mod}:{found[0]}" if mod else found[0])
                return positions, f"{mod} {found[0].removeprefix('X_')}".strip()
    if basis is not None:
        known = sorted(f"{mod}:{entry}".lstrip(":") for mod, entry in entries)
        raise KeyError(f"These cells have no embedding {basis!r} in obsm. There are {examples(known, 10)}.")
    for mod, clusters in stored.items():
        if mod in holders:
            return _principal_components(clusters).reindex(cells.obs_names).to_numpy(), f"{mod} score PC".strip()
    raise MissingStepError("There is no embedding. Run `som.tl.metacluster`, `som.tl.tensor` or `sc.tl.umap` first.")


def _principal_components(clusters: StoredMetaclusters) -> pd.DataFrame:
    standard = standardize(clusters.scores)
    return standard @ np.linalg.eigh(standard.T @ standard).eigenvectors[:, ::-1]


def _draw_cells(data: Data, ax: Axes, points: np.ndarray, values: pd.Series, meaning: str) -> None:
    style: dict[str, Any] = {"s": np.clip(12_000 / len(points), 0.5, 30), "linewidths": 0, "rasterized": True}
    (x, y), known = points.T, values.notna().to_numpy()
    if not known.all():
        ax.scatter(x[~known], y[~known], color=FAINT if known.any() else GREY, **style)
    if not known.any():
        return
    # In random order, so that no group or value hides the others.
    order = np.random.default_rng(0).permutation(np.flatnonzero(known))
    if is_numeric(values):
        numbers = values.to_numpy(float, na_value=np.nan)[order]
        image = ax.scatter(x[order], y[order], c=numbers, cmap=SEQUENTIAL, norm=scale(numbers), **style)
        colorbar(image, ax, meaning or str(values.name))
        return
    groups = as_groups(values)
    colors = category_colors(data, str(values.name), groups.categories)
    ax.scatter(x[order], y[order], c=to_rgba_array(list(colors.values()))[groups.codes[order]], **style)
    legend(
        ax,
        dots({name: colors[name] for name in groups.remove_unused_categories().categories}),
        labelspacing=0.2,
        handletextpad=0,
    )
