"""The grid of linked metaclusters."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from mudata import MuData

from somics import get
from somics._resolve.docs import shared_docs
from somics._results.associations import ALPHA, MIN_EFFECT
from somics._results.links import StoredLinks, stored_links
from somics.pl._canvas import Drawn, Panels, colorbar, finish, label, panels
from somics.pl._captions import Captions, captions, color_ticks
from somics.pl._colors import DIVERGING, scale
from somics.pl._heatmap import draw_table, largest_size, mark_cells


@shared_docs
def links(
    mdata: MuData,
    *,
    trait: str | None = None,
    alpha: float = ALPHA,
    min_effect: float = MIN_EFFECT,
    mod: str | None = None,
    key: str = "som",
    ax: Panels = None,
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
    somics.tl.link, somics.get.linked_metaclusters

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.links(mdata)
    """
    views = []
    for stored in stored_links(mdata, key, mod):
        table = get.linked_metaclusters(mdata, trait=trait, alpha=alpha, min_effect=min_effect, key=key, **stored.label)
        sources = captions(mdata, key, stored.source.map.mod)
        targets = captions(mdata, key, stored.target.map.mod)
        log_folds = _log_folds(_grid(stored, table, "n_links").fillna(0))
        views.append(_View(stored, table, log_folds.rename(index=targets.of, columns=sources.of), sources, targets))
    axes = panels(ax, len(views), largest_size(view.log_folds for view in views), ncols=1)
    for panel, view in zip(axes, views, strict=True):
        _draw(panel, view)
    return finish(axes, show)


class _View(NamedTuple):
    """The heat map of one linked pair of modalities."""

    links: StoredLinks
    table: pd.DataFrame  # a row for each linked metacluster
    log_folds: pd.DataFrame  # target × source metaclusters
    sources: Captions
    targets: Captions


def _draw(ax: Axes, view: _View) -> None:
    image = draw_table(ax, view.log_folds, cmap=DIVERGING, norm=scale(view.log_folds.to_numpy(), centred=True))
    color_ticks(ax.xaxis, list(view.sources.colors.values()))
    color_ticks(ax.yaxis, list(view.targets.colors.values()))
    label(
        ax,
        f"{len(view.table):,} linked metaclusters",
        x=f"{view.links.source.map.mod} metacluster",
        y=f"{view.links.target.map.mod} metacluster",
    )
    if view.table["dynamic"].notna().any():
        is_dynamic = _grid(view.links, view.table, "dynamic").to_numpy() == 1
        mark_cells(ax, is_dynamic, f"dynamic ({view.table['dynamic'].sum():,})")
    colorbar(image, ax, "log2 observed / expected links")


def _log_folds(n_links: pd.DataFrame) -> pd.DataFrame:
    """Compare each count with row total × column total / grand total, after a pseudocount of 1."""
    n_all_links = max(n_links.to_numpy().sum(), 1)
    expected = np.outer(n_links.sum(axis=1), n_links.sum(axis=0)) / n_all_links
    return np.log2((n_links + 1) / (expected + 1))


def _grid(stored: StoredLinks, table: pd.DataFrame, column: str) -> pd.DataFrame:
    grid = table.astype({column: float}).pivot(index="target_metacluster", columns="source_metacluster", values=column)
    return grid.reindex(index=stored.target.names, columns=stored.source.names)
