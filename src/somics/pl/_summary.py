"""What was found, in one figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from somics import get
from somics._resolve.arguments import Data, Mods, has_obs_column, obs_column
from somics._resolve.cell_groups import as_groups
from somics._resolve.docs import shared_docs
from somics._results.maps import StoredMetaclusters, stored_metaclusters
from somics._results.portraits import leading_trait
from somics.pl._canvas import (
    LINE,
    NORMAL,
    POINTS_PER_INCH,
    SMALL,
    Drawn,
    blank,
    finish,
    inches_from,
    one_panel,
    overflow,
)
from somics.pl._captions import color_ticks, metacluster_colors
from somics.pl._colors import DIVERGING, INK, SEQUENTIAL
from somics.pl._heatmap import draw_table, names_length
from somics.pl._labels import shorten
from somics.pl._names import as_names, find_metacluster
from somics.pl._values import standardize

_HEADINGS = {"genes": "best genes", "linked": "linked to", "tfs": "regulators", "terms": "terms"}
_MAX_GROUPS = 120
_TERMS_LENGTH = 60
_ROW = 1.1 * LINE  # inches
_GAP = 0.15
_ABOVE = 0.4


@shared_docs
def summary(
    data: Data,
    trait: str | None = None,
    *,
    metaclusters: str | Sequence[str] | None = None,
    n_metaclusters: int = 30,
    n_genes: int = 4,
    mod: Mods = None,
    gene_symbols: str | None = None,
    key: str = "som",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw metaclusters × groups of cells, beside each one's genes, linked metaclusters, regulators and terms.

    The colour is a group's mean score, standardised across the groups. The text is that of
    :func:`somics.get.metaclusters`, and a column is left out until its step has run.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.metacluster`, and of any later steps.
    trait
        The ``obs`` column of the groups; by default as in :func:`somics.get.metaclusters`. Without one, the colour is
        the metaclusters' strength.
    metaclusters
        The metaclusters to draw, in this order. By default those that are not noise, sorted by their highest group.
    n_metaclusters
        The most to draw of each modality by default. The groups take turns, each with its strongest that is left.
    n_genes
        The genes to name for each.
    mod
        The modalities; by default all that have metaclusters.
    gene_symbols
        $gene_symbols
    key
        $map_key
    ax
        The Axes for the heat map. The text needs room to its right.
    show
        $show

    Returns
    -------
    The Axes, unless the figure is shown.

    See Also
    --------
    somics.get.metaclusters, somics.io.write_report

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.summary(mdata)
    """
    if n_metaclusters < 1:
        raise ValueError(f"n_metaclusters must be at least 1, not {n_metaclusters}.")
    stored = stored_metaclusters(data, key, mod)
    trait = trait or leading_trait(data, key)
    table = get.metaclusters(data, trait=trait, n_genes=n_genes, mod=mod, gene_symbols=gene_symbols, key=key)
    table.index = pd.MultiIndex.from_frame(table[["mod", "metacluster"]], names=[None, None])
    values = table[["strength"]] if trait is None else _group_scores(data, stored, trait).reindex(table.index)
    if names := as_names(metaclusters):
        found = (find_metacluster(stored, name) for name in names)
        rows = table.loc[[(clusters.map.mod, clusters.names[code]) for clusters, code in found]]
    else:
        rows = _leading_rows(table, values, n_metaclusters)
    if rows.empty:
        return blank(ax, "No metacluster has features left", show)
    values = values.loc[rows.index].set_axis(rows["metacluster"])

    rows = rows.assign(terms=rows["terms"].map(_fitting_terms))
    texts = {heading: rows[column].tolist() for column, heading in _HEADINGS.items() if (rows[column] != "").any()}
    widths = [_width([heading, *lines]) + _GAP for heading, lines in texts.items()]
    grid_width = max(values.shape[1] * _ROW, 1.6)
    left = _width(values.index) + 0.4
    grid_height = max(len(rows), 3) * _ROW
    below = names_length(values.columns) + 1
    width = left + grid_width + sum(widths) + 2 * _GAP
    height = below + grid_height + _ABOVE
    is_own_figure = ax is None
    ax = one_panel(ax, width, height)
    if is_own_figure:  # everything is measured, and a layout engine would trade the grid's width for the text's
        ax.figure.canvas.figure.set_layout_engine("none")
        ax.set_position((left / width, below / height, grid_width / width, grid_height / height))

    _draw_values(ax, values, trait, below)
    colors = {name: metacluster_colors(clusters) for name, clusters in stored.items()}
    color_ticks(ax.yaxis, [colors[name][metacluster] for name, metacluster in rows.index])
    mods = rows["mod"].to_numpy()
    for last_of_modality in np.flatnonzero(mods[:-1] != mods[1:]):
        ax.axhline(last_of_modality + 0.5, color=INK, linewidth=1.2)
    _write_columns(ax, texts, widths)
    ax.set_title(f"{len(rows)} of {len(table)} metaclusters", fontsize=SMALL, fontweight="bold", pad=5)
    return finish([ax], show)


def _group_scores(data: Data, stored: dict[str, StoredMetaclusters], trait: str) -> pd.DataFrame:
    """Return (modality, metacluster) × groups: the mean scores, standardised across the groups."""
    tables = {}
    for name, clusters in stored.items():
        if has_obs_column(data, clusters.map.adata, trait):
            groups = as_groups(obs_column(data, clusters.map.adata, trait))
            means = clusters.scores.groupby(groups, observed=True).mean()
            tables[name] = standardize(means.set_axis(means.index.astype(str))).T
    table = pd.concat(tables)
    if not 0 < table.shape[1] <= _MAX_GROUPS:
        raise ValueError(f"{trait!r} has {table.shape[1]:,} groups, and 1 to {_MAX_GROUPS} can be drawn.")
    return table


def _leading_rows(table: pd.DataFrame, values: pd.DataFrame, n_most: int) -> pd.DataFrame:
    """Choose each modality's metaclusters, and sort them so that their highest groups form a diagonal."""
    table = table.assign(
        mod_order=pd.factorize(table["mod"])[0],
        top_group=values.fillna(-np.inf).to_numpy().argmax(axis=1),
        top_value=values.max(axis=1),
    )
    table = table[table["n_features"] > 0]
    if not table["noise"].all():
        table = table[~table["noise"]]
    table = table.sort_values("strength", ascending=False)
    # The groups take turns, so that each gets its strongest metacluster before any gets a second.
    turn = table.groupby(["mod_order", "top_group"]).cumcount()
    table = table.assign(is_flat=table["groups"] == "", turn=turn)
    chosen = table.sort_values(["is_flat", "turn"]).groupby("mod_order").head(n_most)
    return chosen.sort_values(["mod_order", "top_group", "top_value"], ascending=[True, True, False])


def _fitting_terms(terms: str) -> str:
    """Keep the first term, and as many whole ones after it as there is room for."""
    while len(terms) > _TERMS_LENGTH and "; " in terms:
        terms = terms.rpartition("; ")[0]
    return shorten(terms, _TERMS_LENGTH)


def _width(lines: Sequence[str] | pd.Index) -> float:
    """Return the inches that the longest line needs, with a margin for bold type and hinting."""
    font = FontProperties(size=SMALL)
    points = max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines)
    return 1.1 * points / POINTS_PER_INCH


def _draw_values(ax: Axes, values: pd.DataFrame, trait: str | None, below: float) -> None:
    """Draw the heat map, with its colour bar under the groups' names, as the text takes the usual place."""
    if trait is None:
        image = draw_table(ax, values, cmap=SEQUENTIAL, norm=Normalize(0, 1))
    else:
        reach = float(np.clip(values.abs().max(axis=None), 1, 3))
        image = draw_table(ax, values, cmap=DIVERGING, norm=Normalize(-reach, reach))
    inset = ax.inset_axes((0, 0.5 - below, 1.5, 0.1), transform=inches_from(ax, 0, 0, ax.transAxes))
    bar = ax.figure.colorbar(image, cax=inset, orientation="horizontal", extend=overflow(image, values.to_numpy()))
    bar.outline.set_linewidth(0.5)
    inset.tick_params(labelsize=SMALL)
    inset.set_xlabel("mean strength" if trait is None else f"z-score across {trait}", fontsize=NORMAL, loc="left")


def _write_columns(ax: Axes, texts: dict[str, list[str]], widths: list[float]) -> None:
    starts = POINTS_PER_INCH * (_GAP + np.cumsum([0, *widths]))  # points
    for start, (heading, lines) in zip(starts, texts.items(), strict=False):
        style: dict[str, Any] = {"textcoords": "offset points", "fontsize": SMALL, "color": INK}
        ax.annotate(heading, (1, 1), (start, 5), xycoords="axes fraction", fontweight="bold", **style)
        slant = "italic" if heading == _HEADINGS["genes"] else "normal"
        for row, line in enumerate(lines):
            ax.annotate(
                line, (1, row), (start, 0), xycoords=ax.get_yaxis_transform(), va="center", style=slant, **style
            )
