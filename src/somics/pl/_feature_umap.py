"""A UMAP of the features, in the space that their map was trained in."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from somics._core.messages import examples
from somics._resolve.arguments import Data, Mods, describe
from somics._results.maps import StoredMap, StoredMetaclusters, metacluster_key, metaclusters_if_any, stored_maps
from somics.pl._canvas import SMALL, Panels, label, panels, titled
from somics.pl._captions import metacluster_colors, short_names
from somics.pl._colors import INK
from somics.pl._labels import NAME_BOX
from somics.pl._map_layers import METACLUSTER
from somics.pl._scatter import draw_points, point_style

_MAX_FEATURES = 20_000
_N_NEIGHBOURS = 15


def draw_feature_umaps(data: Data, colors: list[str], *, mod: Mods, key: str, ax: Panels, ncols: int) -> list[Axes]:
    """Draw a panel for each map and each of the `colors` that its features have."""
    maps = stored_maps(data, key, mod)
    clustered = metaclusters_if_any(data, key)
    shown = {name: _colors_of(stored, colors, is_clustered=name in clustered) for name, stored in maps.items()}
    if unknown := [color for color in colors if not any(color in own for own in shown.values())]:
        raise KeyError(
            "Features are coloured by a column of var, by 'strength' or, after `som.tl.metacluster`, by "
            f"'metacluster', not by {examples(unknown)}."
        )
    umaps = {name: _umap(data, maps[name]) for name, own in shown.items() if own}

    views = [(name, color) for name, own in shown.items() for color in own]
    axes = panels(ax, len(views), (4.4, 3.8), ncols=ncols)
    for panel, (name, color) in zip(axes, views, strict=True):
        stored = maps[name]
        umap = umaps[name]
        if name in clustered and color in (METACLUSTER, metacluster_key(key)):
            _draw_metaclusters(panel, umap, clustered[name])
        else:
            column = stored.adata.var[color] if color in stored.adata.var else stored.features[color]
            draw_points(panel, umap.to_numpy(), column.iloc[umap.index], data=stored.adata, of="var")
        n_on_map = np.count_nonzero(stored.units >= 0)
        count = f"{len(umap):,} of {n_on_map:,}" if len(umap) < n_on_map else f"{n_on_map:,}"
        label(panel, titled(name, color), x=f"UMAP of {count} features")
        panel.set(xticks=[], yticks=[])
    return axes


def _colors_of(stored: StoredMap, colors: list[str], *, is_clustered: bool) -> list[str]:
    """Return those of the colours that a map has; by default its metaclusters, or else its features' strength."""
    if not colors:
        return [METACLUSTER if is_clustered else "strength"]
    known = [*stored.adata.var.columns, "strength"]
    if is_clustered:
        known.append(METACLUSTER)
    return [color for color in colors if color in known]


def _umap(data: Data, stored: StoredMap) -> pd.DataFrame:
    """Return two coordinates by position in `var`, for the features on the map or a random sample of them."""
    import scanpy as sc

    on_map = stored.units >= 0
    if on_map.sum() <= _N_NEIGHBOURS:
        raise ValueError(f"A UMAP needs over {_N_NEIGHBOURS} features, and {describe(stored.mod)} has {on_map.sum()}.")
    positions, points = stored.points(data)
    sample = np.sort(np.random.default_rng(0).permutation(len(positions))[:_MAX_FEATURES])
    features = AnnData(points.take(sample).dense())
    sc.pp.neighbors(features, n_neighbors=_N_NEIGHBOURS, use_rep="X", transformer="sklearn")
    sc.tl.umap(features)
    return pd.DataFrame(features.obsm["X_umap"], index=positions[sample])


def _draw_metaclusters(ax: Axes, umap: pd.DataFrame, clusters: StoredMetaclusters) -> None:
    """Colour the features as on the map, with noise underneath, and number the other metaclusters at their medians."""
    codes = clusters.of_feature[umap.index]
    colors = np.array(list(metacluster_colors(clusters).values()))
    noise_first = np.argsort(~clusters.noise[codes], kind="stable")
    x, y = umap.to_numpy()[noise_first].T
    ax.scatter(x, y, c=colors[codes[noise_first]], **point_style(len(umap)))
    names = short_names(clusters)
    for code, (middle_x, middle_y) in umap.groupby(codes).median().iterrows():
        if not clusters.noise[code]:
            ax.text(middle_x, middle_y, names[code], ha="center", va="center", fontsize=SMALL, color=INK, bbox=NAME_BOX)
