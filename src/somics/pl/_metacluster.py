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
from somics.pl._canvas import CHARACTER, LINE, Drawn, colorbar, dots, finish, inches_from, label, legend, note, panels
from somics.pl._colors import BLUE, DIVERGING, INK, category_colors
from somics.pl._heatmap import draw_table
from somics.pl._names import find_metacluster, strongest
from somics.pl._values import feature_values, standardize

_MAX_COLUMNS = 200
_PROFILE_HEIGHT = 1.0  # inches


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
    one group, in the order of ``obs``. Each row is then standardised.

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
    name = clusters.names[code]
    members = np.flatnonzero(clusters.of_feature == code)
    if not len(members):
        return finish([note(panels(ax, 1, (4, 1))[0], f"{name} has no features left")], show)
    placed = clusters.map.features.iloc[members]
    best = members[np.lexsort((placed["distance"], -placed["strength"]))[:n_features]]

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
    (ax,) = panels(ax, 1, (7.5 + CHARACTER * table.index.str.len().max(), height + _PROFILE_HEIGHT + 1))
    image = draw_table(ax, table, cmap=DIVERGING, norm=Normalize(-3, 3))
    per_column = len(cells) / table.shape[1]
    order = f"cells by {groupby or 'score'}" + (f" (about {per_column:.0f} in a column)" if per_column >= 1.5 else "")
    label(ax, x=order)
    ax.set_xticks([])
    above = inches_from(ax, 0, 1, ax.transAxes)
    inset = ax.inset_axes((0, 0.05, 1, _PROFILE_HEIGHT), transform=blended_transform_factory(ax.transAxes, above))
    (profile,) = panels(inset, 1, (0, 0))
    shown = f"best {len(best)} of " if len(best) < len(members) else ""
    label(profile, f"{name} ({shown}{len(members):,} features)", y="score")
    colors = category_colors(data, groupby, cells["group"].cat.categories) if groupby else {"": BLUE}
    _draw_profile(ax, profile, cells, colors)
    if groupby:
        present = {group: colors[group] for group in cells["group"].unique()}
        legend(
            ax,
            dots(present),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.25 / height),
            ncols=min(len(present), 8),
            columnspacing=0.8,
            handletextpad=0,
        )
    colorbar(image, ax, "z-score")
    return finish([ax], show)


def _with_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Add each of the sorted cells' column of the heat map. No column mixes groups."""
    if cells.empty:
        raise ValueError("No cell of this modality has a value in `groupby`.")
    within = cells.groupby("group", observed=True)["score"]
    size = within.transform("size")
    column = within.cumcount() * np.ceil(size * min(1, _MAX_COLUMNS / len(cells))) // size
    return cells.assign(column=cells.groupby(["group", column], observed=True).ngroup())


def _draw_profile(heatmap: Axes, profile: Axes, cells: pd.DataFrame, colors: dict[str, str]) -> None:
    for group, own in cells.groupby("group", observed=True):
        scores = own.groupby("column")["score"].mean()
        edges = np.arange(scores.index[0], scores.index[-1] + 2) - 0.5
        profile.stairs(scores, edges, fill=True, color=colors[group], linewidth=0)
        heatmap.axvline(edges[0], color=INK, linewidth=0.5)
    profile.set(xlim=heatmap.get_xlim(), xticks=[])
