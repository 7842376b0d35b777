"""The grid of linked metaclusters."""

import numpy as np
import pandas as pd
from mudata import MuData

from somics import get
from somics._results.associations import ALPHA, MIN_EFFECT
from somics._results.links import StoredLinks, stored_links
from somics.pl._canvas import Drawn, Target, colorbar, finish, label, panels
from somics.pl._captions import captions, color_ticks
from somics.pl._colors import DIVERGING, scale
from somics.pl._heatmap import draw_table, mark_cells, table_size


def links(
    mdata: MuData,
    *,
    trait: str | None = None,
    alpha: float = ALPHA,
    min_effect: float = MIN_EFFECT,
    mod: str | None = None,
    key: str = "som",
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw which region metaclusters are linked to which gene metaclusters more often than their sizes explain.

    The colour is log2 of observed over expected links, with one link added to both. A dot marks dynamic ones.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.link`.
    trait, alpha, min_effect
        What makes a linked metacluster dynamic, as in :func:`somics.get.linked_metaclusters`.
    mod
        Only the links from this modality's regions. By default each linked pair of modalities has a panel.
    key
        The key of the maps.
    ax
        Axes to draw on, one for each panel.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.
    """
    pairs = stored_links(mdata, key, mod)
    tables = [
        get.linked_metaclusters(mdata, trait=trait, alpha=alpha, min_effect=min_effect, key=key, **stored.label)
        for stored in pairs
    ]
    grids = [_log_folds(_grid(stored, table, "n_links").fillna(0)) for stored, table in zip(pairs, tables, strict=True)]
    shown = {name: captions(mdata, key, name) for stored in pairs for name in stored.label.values()}
    grids = [
        grid.rename(index=shown[stored.target.map.mod].of, columns=shown[stored.source.map.mod].of)
        for stored, grid in zip(pairs, grids, strict=True)
    ]
    axes = panels(ax, len(pairs), tuple(np.max([table_size(grid) for grid in grids], axis=0)), ncols=1)
    for panel, stored, table, grid in zip(axes, pairs, tables, grids, strict=True):
        image = draw_table(panel, grid, cmap=DIVERGING, norm=scale(grid.to_numpy(), centred=True))
        source, target = stored.source.map.mod, stored.target.map.mod
        color_ticks(panel.xaxis, list(shown[source].colors.values()))
        color_ticks(panel.yaxis, list(shown[target].colors.values()))
        label(panel, f"{len(table):,} linked metaclusters", f"{source} metacluster", f"{target} metacluster")
        if table["dynamic"].notna().any():
            mark_cells(panel, _grid(stored, table, "dynamic").to_numpy() == 1, f"dynamic ({table['dynamic'].sum():,})")
        colorbar(image, panel, "log2 observed / expected links")
    return finish(axes, show)


def _log_folds(n_links: pd.DataFrame) -> pd.DataFrame:
    expected = np.outer(n_links.sum(axis=1), n_links.sum(axis=0)) / max(n_links.sum(axis=None), 1)
    return np.log2((n_links + 1) / (expected + 1))


def _grid(stored: StoredLinks, table: pd.DataFrame, column: str) -> pd.DataFrame:
    grid = table.astype({column: float}).pivot(index="target_metacluster", columns="source_metacluster", values=column)
    return grid.reindex(index=stored.target.names, columns=stored.source.names)
