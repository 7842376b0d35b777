"""The TFs that drive each group of cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from somics import get
from somics._resolve.arguments import Data
from somics._resolve.cell_groups import check_groups, group_label
from somics._resolve.docs import shared_docs
from somics._results.associations import ALPHA, contrast_labels
from somics.pl._canvas import (
    CHARACTER,
    SMALL,
    Drawn,
    blank,
    colorbar,
    dot,
    finish,
    label,
    legend,
    one_panel,
    raise_title,
)
from somics.pl._colors import DIVERGING, FAINT, GREY, INK, scale
from somics.pl._heatmap import draw_dot_grid, table_size
from somics.pl._names import as_names

_MAX_ROWS = 40
_NAMED_MEMBERS = 2
_LARGEST_DOT = 150  # square points


@shared_docs
def regulators(
    data: Data,
    trait: str | None = None,
    *,
    groups: str | Sequence[str] | None = None,
    n_tfs: int | None = None,
    alpha: float = ALPHA,
    mod: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the best TFs of each group as dots: the colour is the motif's activity, the area the TF's expression.

    A row is a family of TFs that share a motif. It is named after its best-supported member, with others on the right.
    A dot has a dark rim if the activity differs significantly. Without RNA, all dots have one size.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.regulators`.
    trait, mod
        Which ranking to draw; by default the first that is stored.
    groups
        The groups to draw; by default all.
    n_tfs
        The families to take from each group; by default as many as fill about 40 rows, but at most 8.
    alpha
        Only TFs with ``padj < alpha`` get a row. If there are none, the best are drawn all the same.
    ax
        $ax
    show
        $show

    Returns
    -------
    The Axes, unless the figure is shown.

    See Also
    --------
    somics.tl.regulators, somics.get.regulators

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.regulators(mdata, "time", n_tfs=3)
    """
    table = get.regulators(data, trait=trait, mod=mod)
    trait = table["trait"].iloc[0]
    mod = table["mod"].iloc[0]
    table = table[(table["trait"] == trait) & (table["mod"] == mod)].dropna(axis=1, how="all")
    if groups is not None:
        check_groups(as_names(groups), table["group"].unique(), str(trait))
        table = table[table["group"].isin(as_names(groups))]
    table = table.assign(contrast=contrast_labels(table), name=table.get("symbol", table["tf"]))
    contrasts = table["contrast"].unique()

    heads = table[table["score"] > 0]
    significant = heads[heads["padj"] < alpha]
    per_group = n_tfs or int(np.clip(_MAX_ROWS // len(contrasts), 1, 8))
    candidates = heads if significant.empty else significant
    best = candidates.groupby("contrast").head(per_group).drop_duplicates("tf")
    if best.empty:
        return blank(ax, "No motif is more active in any group", show)

    frame = pd.DataFrame(index=best["name"], columns=[group_label(str(trait), name) for name in contrasts])
    members = [_other_members(table, row) for _, row in best.iterrows()]
    width, _ = table_size(frame, cell=0.3)
    width += CHARACTER * max(map(len, members)) + 0.6
    ax = one_panel(ax, width, max(3.6, 0.21 * len(frame) + 1.5))
    shown = table[table["tf"].isin(best["tf"])]
    x = pd.Index(contrasts).get_indexer(shown["contrast"])
    y = pd.Index(best["tf"]).get_indexer(shown["tf"])
    _draw_dots(ax, x, y, shown, alpha)
    draw_dot_grid(ax, frame)
    for row, text in enumerate(members):
        ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize=SMALL - 1, color=GREY)
    label(ax, f"Regulators of {trait}" + ("" if len(significant) else f"\nnone at padj < {alpha:g}"))
    raise_title(ax, 22)  # above the legend
    return finish([ax], show)


def _other_members(table: pd.DataFrame, head: pd.Series) -> str:
    family = table[(table["contrast"] == head["contrast"]) & (table["family"] == head["tf"])]
    others = family["name"][family["tf"] != head["tf"]].tolist()
    n_unnamed = len(others) - _NAMED_MEMBERS
    return ", ".join(others[:_NAMED_MEMBERS]) + (f" +{n_unnamed}" if n_unnamed > 0 else "")


def _draw_dots(ax: Axes, x: np.ndarray, y: np.ndarray, rows: pd.DataFrame, alpha: float) -> None:
    keys = [dot(f"padj < {alpha:g}", "white", markeredgecolor=INK)]
    share = np.full(len(rows), 0.7)
    if "expression" in rows:
        highest = rows.groupby("tf")["expression"].transform("max")
        share = (rows["expression"] / highest).fillna(0).to_numpy()
        for size, name in (1, "most mRNA"), (0, "no mRNA"):
            diameter = float(np.sqrt(_area(size)))
            keys.append(dot(name, GREY, markersize=diameter))
    effect = rows["effect"].to_numpy()
    rims = [INK if padj < alpha else FAINT for padj in rows["padj"]]
    norm = scale(effect, centred=True)
    points = ax.scatter(x, y, s=_area(share), c=effect, cmap=DIVERGING, norm=norm, edgecolors=rims, linewidths=0.8)
    colorbar(points, ax, "motif activity (effect, s.d.)", anchor=(0, 0))
    legend(
        ax, keys, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, columnspacing=1, handletextpad=0.2
    )


def _area(share: np.ndarray | float) -> np.ndarray | float:
    return _LARGEST_DOT * (0.12 + 0.88 * share)
