"""One metacluster's features and profile."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from matplotlib.transforms import blended_transform_factory

from somics._resolve.arguments import Data, Mods, obs_column
from somics._resolve.cell_groups import as_groups
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_labels
from somics._results.default_trait import default_trait
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics.pl._canvas import (
    CHARACTER,
    LINE,
    POINTS_PER_INCH,
    SMALL,
    Drawn,
    blank,
    colorbar,
    finish,
    inches_from,
    label,
    one_panel,
    plain,
)
from somics.pl._captions import add_subtitle, captions
from somics.pl._colors import DIVERGING, INK, category_colors
from somics.pl._heatmap import draw_table, names_length
from somics.pl._labels import shorten
from somics.pl._names import find_metacluster, strongest
from somics.pl._values import feature_values, standardize

_MAX_COLUMNS = 200
_MIN_COLUMNS = 4  # of a group, which leaves room for its name
_PROFILE_HEIGHT = 1.0  # inches
_BAND_HEIGHT = 0.08  # inches
_WIDTH = 6.3  # inches


@shared_docs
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
        $gene_symbols
    key
        $map_key
    ax
        $ax
    show
        $show

    Returns
    -------
    The Axes, unless the figure is shown. The profile is its ``child_axes[0]``.

    See Also
    --------
    somics.get.metaclusters, somics.get.features

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.metacluster(mdata, "rna_0")
    """
    if n_features < 1:
        raise ValueError(f"n_features must be at least 1, not {n_features}.")
    stored = stored_metaclusters(data, key, mod)
    of_first_modality = next(iter(stored.values()))
    name = strongest(of_first_modality)[0] if name is None else str(name)
    clusters, code = find_metacluster(stored, name)
    name = str(clusters.names[code])
    members = np.flatnonzero(clusters.of_feature == code)
    if not len(members):
        return blank(ax, f"{name} has no features left", show)
    best = clusters.best_first
    best = best[clusters.of_feature[best] == code][:n_features]

    groupby = groupby or default_trait(data, key, clusters.map.mod)
    cells = _with_columns(_sorted_cells(data, clusters, name, groupby))
    values, are_amounts = feature_values(clusters.map, best)
    scaled = np.log1p(values) if are_amounts else values
    means = pd.DataFrame(scaled).groupby(cells["column"]).mean()
    table = standardize(means).T
    table.index = feature_labels(clusters.map.adata, gene_symbols)[best]

    # The groups' names stand upright if the longest would not fit under the narrowest group.
    columns = cells.groupby("group", observed=True)["column"].agg(["min", "max", "nunique"])
    longest_name = names_length(columns.index)
    is_upright = longest_name > _WIDTH * columns["nunique"].min() / table.shape[1]
    heatmap_width = _WIDTH * np.clip(table.shape[1] / _MAX_COLUMNS, 1, 3)
    width = heatmap_width + 1.2 + CHARACTER * table.index.str.len().max()
    height = np.clip(len(table) * 0.85 * LINE, 1.2, 16) + _PROFILE_HEIGHT + 1.1
    ax = one_panel(ax, width, height + longest_name if is_upright else height)

    image = draw_table(ax, table, cmap=DIVERGING, norm=Normalize(-3, 3))
    label(ax, x=_describe_columns(cells, groupby))
    shown = captions(data, key, clusters.map.mod, trait=groupby, gene_symbols=gene_symbols)
    if groupby:
        colors = category_colors(data, groupby, cells["group"].cat.categories)
        middles = (columns["min"] + columns["max"]) / 2
        ax.set_xticks(middles, map(shorten, columns.index), rotation=90 if is_upright else 0, fontsize=SMALL)
        _underline_groups(ax, columns, colors)
    else:
        colors = {"": shown.colors[name]}
        ax.set_xticks([])

    profile = _draw_profile(ax, cells, colors)
    part = f"best {len(best)} of " if len(best) < len(members) else ""
    label(profile, f"{name} ({part}{len(members):,} features)", y="score")
    add_subtitle(profile, shown.labels[name])
    colorbar(image, ax, "z-score")
    return finish([ax], show)


def _sorted_cells(data: Data, clusters: StoredMetaclusters, name: str, groupby: str | None) -> pd.DataFrame:
    """Return `score` and `group` of the cells to draw, by position in `obs`. Without `groupby`, all are one group."""
    cells = pd.DataFrame({"score": clusters.scores[name].to_numpy()})
    if groupby:
        cells["group"] = as_groups(obs_column(data, clusters.map.adata, groupby))
    else:
        cells["group"] = pd.Categorical([""] * len(cells))
    return cells.dropna().sort_values("group" if groupby else "score", kind="stable")


def _describe_columns(cells: pd.DataFrame, groupby: str | None) -> str:
    text = f"cells by {groupby or 'score'}"
    per_column = cells.groupby("column").size().median()
    return f"{text} (about {per_column:.0f} in a column)" if per_column >= 1.5 else text


def _with_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Add each of the sorted cells' column of the heat map. No column mixes groups."""
    if cells.empty:
        raise ValueError("No cell of this modality has a value in `groupby`.")
    within = cells.groupby("group", observed=True)["score"]
    size = within.transform("size")
    n_columns = np.ceil(size * _MAX_COLUMNS / len(cells)).clip(lower=_MIN_COLUMNS).clip(upper=size)
    column = within.cumcount() * n_columns // size
    return cells.assign(column=cells.groupby(["group", column], observed=True).ngroup())


def _underline_groups(ax: Axes, columns: pd.DataFrame, colors: dict[str, str]) -> None:
    """Put a band of each group's colour between its columns and its name, which ties the name to the profile."""
    below = blended_transform_factory(ax.transData, inches_from(ax, 0, 0, ax.transAxes))
    for group, own in columns.iterrows():
        corner = (own["min"] - 0.5, -_BAND_HEIGHT)
        band = Rectangle(corner, own["nunique"], _BAND_HEIGHT, facecolor=colors[str(group)], transform=below)
        band.set_clip_on(False)
        ax.add_artist(band)
    ax.tick_params(axis="x", length=0, pad=POINTS_PER_INCH * _BAND_HEIGHT + 3)


def _draw_profile(heatmap: Axes, cells: pd.DataFrame, colors: dict[str, str]) -> Axes:
    """Draw the mean score of each column in a new panel above the heat map."""
    above = blended_transform_factory(heatmap.transAxes, inches_from(heatmap, 0, 1, heatmap.transAxes))
    profile = plain(heatmap.inset_axes((0, 0.05, 1, _PROFILE_HEIGHT), transform=above))
    for group, own in cells.groupby("group", observed=True):
        scores = own.groupby("column")["score"].mean()
        edges = np.arange(scores.index[0], scores.index[-1] + 2) - 0.5
        profile.stairs(scores, edges, fill=True, color=colors[group], linewidth=0)
        heatmap.axvline(edges[0], color=INK, linewidth=0.5)
    profile.set(xlim=heatmap.get_xlim(), xticks=[])
    return profile
