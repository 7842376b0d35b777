"""One metacluster's features and profile."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.transforms import blended_transform_factory

from somics._resolve.arguments import Data, Mods, obs_column
from somics._resolve.cell_groups import as_groups
from somics._resolve.features import feature_labels
from somics._results.default_trait import default_trait
from somics._results.maps import stored_metaclusters
from somics.pl._canvas import CHARACTER, LINE, SMALL, Drawn, colorbar, finish, inches_from, label, note, panels
from somics.pl._captions import add_subtitle, captions
from somics.pl._colors import DIVERGING, INK, category_colors
from somics.pl._heatmap import draw_table
from somics.pl._labels import shorten
from somics.pl._names import find_metacluster, strongest
from somics.pl._values import feature_values, standardize

_MAX_COLUMNS = 200
_MIN_COLUMNS = 4  # of a group, which leaves room for its name
_PROFILE_HEIGHT = 1.0  # inches
_WIDTH = 6.3  # inches


def metacluster(
    data: Data,
    name: str | int | None = None,
    *,
    groupby: str | None = None,
    n_features: int = 30,
    mod: Mods = None,
    gene_symbols: str | None = None,
    key: str = "som",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw a metacluster's best features × cells as a heat map, under the profile of its score.

    Counts are brought to the median depth and logged. Of over 200 cells, each column is the mean of several cells of
    one group, in the order of ``obs``; small groups get more than their share of columns. Each row is then
    standardised.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.metacluster`.
    name
        Such as ``"rna_3"``, or ``3`` with ``mod="rna"``; by default the strongest metacluster.
    groupby
        The ``obs`` column that orders the cells. By default a trait that :func:`somics.tl.associate` tested. Without
        one, cells are sorted by their score.
    n_features
        The most features to draw, in the order of :func:`somics.get.features`.
    mod
        The modalities to look in.
    gene_symbols
        The ``var`` column of symbols.
    key
        The key of the maps.
    ax
        The Axes to draw on.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    The Axes, unless the figure is shown. The profile is its ``child_axes[0]``.
    """
    if n_features < 1:
        raise ValueError(f"n_features must be at least 1, not {n_features}.")
    stored = stored_metaclusters(data, key, mod)
    name = strongest(next(iter(stored.values())))[0] if name is None else str(name)
    clusters, code = find_metacluster(stored, name)
    name = str(clusters.names[code])
    members = np.flatnonzero(clusters.of_feature == code)
    if not len(members):
        return finish([note(panels(ax, 1, (4, 1))[0], f"{name} has no features left")], show)
    best = clusters.best_first
    best = best[clusters.of_feature[best] == code][:n_features]

    groupby = groupby or default_trait(data, key, clusters.map.mod)
    cells = pd.DataFrame(
        {"score": clusters.scores[name].to_numpy(), "group": pd.Categorical([""] * len(clusters.scores))}
    )
    if groupby:
        cells["group"] = as_groups(obs_column(data, clusters.map.adata, groupby))
    cells = _with_columns(cells.dropna().sort_values("group" if groupby else "score", kind="stable"))
    values, are_amounts = feature_values(clusters.map, best)
    means = pd.DataFrame(np.log1p(values) if are_amounts else values).groupby(cells["column"]).mean()
    table = standardize(means).T
    table.index = feature_labels(clusters.map.adata, gene_symbols)[best]

    height = np.clip(len(table) * 0.85 * LINE, 1.2, 16)
    symbols = gene_symbols if gene_symbols in clusters.map.adata.var else None
    shown = captions(data, key, clusters.map.mod, groupby, symbols)
    spans = cells.groupby("group", observed=True)["column"].agg(["min", "max"])
    longest = CHARACTER * max(len(shorten(group)) for group in spans.index)
    upright = longest > _WIDTH * (spans["max"] - spans["min"] + 1).min() / table.shape[1]
    width = _WIDTH * np.clip(table.shape[1] / _MAX_COLUMNS, 1, 3) + 1.2 + CHARACTER * table.index.str.len().max()
    (ax,) = panels(ax, 1, (width, height + _PROFILE_HEIGHT + 1.1 + (longest if upright else 0)))
    image = draw_table(ax, table, cmap=DIVERGING, norm=Normalize(-3, 3))
    per_column = cells.groupby("column").size().median()
    order = f"cells by {groupby or 'score'}" + (f" (about {per_column:.0f} in a column)" if per_column >= 1.5 else "")
    label(ax, x=order)
    named = spans if groupby else spans[:0]
    ax.set_xticks(named.mean(axis=1), map(shorten, named.index), rotation=90 if upright else 0, fontsize=SMALL)
    above = inches_from(ax, 0, 1, ax.transAxes)
    inset = ax.inset_axes((0, 0.05, 1, _PROFILE_HEIGHT), transform=blended_transform_factory(ax.transAxes, above))
    (profile,) = panels(inset, 1, (0, 0))
    part = f"best {len(best)} of " if len(best) < len(members) else ""
    label(profile, f"{name} ({part}{len(members):,} features)", y="score")
    add_subtitle(profile, shown.labels[name])
    colors = category_colors(data, groupby, cells["group"].cat.categories) if groupby else {"": shown.colors[name]}
    _draw_profile(ax, profile, cells, colors)
    colorbar(image, ax, "z-score")
    return finish([ax], show)


def _with_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Add each of the sorted cells' column of the heat map. No column mixes groups."""
    if cells.empty:
        raise ValueError("No cell of this modality has a value in `groupby`.")
    within = cells.groupby("group", observed=True)["score"]
    size = within.transform("size")
    n_columns = np.ceil(size * _MAX_COLUMNS / len(cells)).clip(lower=_MIN_COLUMNS).clip(upper=size)
    column = within.cumcount() * n_columns // size
    return cells.assign(column=cells.groupby(["group", column], observed=True).ngroup())


def _draw_profile(heatmap: Axes, profile: Axes, cells: pd.DataFrame, colors: dict[str, str]) -> None:
    for group, own in cells.groupby("group", observed=True):
        scores = own.groupby("column")["score"].mean()
        edges = np.arange(scores.index[0], scores.index[-1] + 2) - 0.5
        profile.stairs(scores, edges, fill=True, color=colors[group], linewidth=0)
        heatmap.axvline(edges[0], color=INK, linewidth=0.5)
    profile.set(xlim=heatmap.get_xlim(), xticks=[])
