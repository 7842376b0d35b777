"""The regulatory network."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import ArrowStyle, FancyArrowPatch
from matplotlib.patheffects import Normal, Stroke
from mudata import MuData

from somics import get
from somics._core.genome.symbols import first_match
from somics._core.messages import examples
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_labels
from somics._results.changes import feature_change
from somics._results.default_trait import default_trait
from somics._results.network import stored_networks
from somics.pl._canvas import (
    NORMAL,
    POINTS_PER_INCH,
    SMALL,
    Drawn,
    blank,
    colorbar,
    finish,
    inches_from,
    label,
    legend,
    one_panel,
)
from somics.pl._colors import DIVERGING, FAINT, GREY, INK, scale
from somics.pl._labels import NAME_BOX, shorten
from somics.pl._names import as_names
from somics.pl._network_layout import edge_bend, excerpt, layout


class _EdgeStyle(NamedTuple):
    meaning: str
    color: str
    head: ArrowStyle
    dashes: Literal["-", "--"]


_STYLE_OF_SIGN = {
    1: _EdgeStyle("activates", "#1b7837", ArrowStyle("-|>", head_length=5, head_width=2.2), "-"),
    -1: _EdgeStyle("represses", "#762a83", ArrowStyle("|-|", widthA=0, widthB=3.5), "-"),
    0: _EdgeStyle("sign unknown", GREY, ArrowStyle("->", head_length=4, head_width=2.2), "--"),
}
_KNOWN_COLOR = "#fdc54a"
_KNOWN_WIDTH = 4.5  # points
_HUB_SIZE = 24  # diameter in points
_GENE_SIZE = 11


@shared_docs
def network(
    mdata: MuData,
    root: str | Sequence[str] | None = None,
    *,
    depth: int | None = None,
    tf_only: bool = False,
    dynamic: bool = False,
    max_nodes: int = 50,
    trait: str | None = None,
    group: str | float | None = None,
    reference: str | float | None = None,
    in_group: bool = False,
    mod: str | None = None,
    gene_symbols: str | None = None,
    key: str = "som",
    ax: Axes | None = None,
    show: bool | None = None,
) -> Drawn:
    """Draw the network around a TF, with the signs of its edges and each gene's change in expression.

    The main TFs stand inside a ring of their targets. Arrows activate, bars repress, and thicker edges have higher
    scores. Of a larger network the best edges of the main TFs are drawn, and the title says so. After
    :func:`somics.tl.validate_network` with ``known=``, the known edges lie on a yellow band.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.network`.
    root
        The TFs to start from. By default, those with the most evidence.
    depth, tf_only, dynamic
        Which edges to consider, as in :func:`somics.get.network`.
    max_nodes
        The most genes to draw.
    trait
        The ``obs`` column across which expression is compared. By default one that :func:`somics.tl.associate` tested.
    group, reference
        Its groups to compare: by default the last with the first. A `group` alone is compared with all the rest.
    in_group
        Draw the network of that `group`, as :func:`somics.get.network` ranks it, instead of that of all cells.
    mod
        Only the edges through this modality's regions.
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
    The Axes, unless the figure is shown.

    See Also
    --------
    somics.tl.network, somics.get.network

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.network(mdata, root="Ikzf1", depth=1)
    """
    if max_nodes < 2:
        raise ValueError(f"max_nodes must be at least 2, not {max_nodes}.")
    filters: dict[str, Any] = {"root": root, "depth": depth, "tf_only": tf_only, "dynamic": dynamic, "mod": mod}
    if dynamic or in_group:
        filters["trait"] = trait
    if in_group:
        if trait is None or group is None:
            raise ValueError("in_group=True needs `trait=` and `group=`.")
        filters["group"] = group
    edges = get.network(mdata, gene_symbols=gene_symbols, key=key, **filters)
    if edges.empty:
        return blank(ax, f"No edges from {examples(as_names(root))}" if root else "No edges", show)

    genes = stored_networks(mdata, key, mod)[0].genes
    roots = [] if root is None else list(edges["source"][edges["depth"] == 1].unique())
    drawn = excerpt(edges, roots, max_nodes)
    roots = [name for name in roots if name in drawn["source"].to_numpy()]
    nodes = layout(drawn, roots)
    positions = first_match(nodes.index, pd.DataFrame({"name": genes.adata.var_names}))
    nodes["name"] = [shorten(name, 20) for name in feature_labels(genes.adata, gene_symbols)[positions]]
    nodes["size"] = np.where(nodes["inside"], _HUB_SIZE, _GENE_SIZE)
    trait = trait or default_trait(mdata, key, genes.mod)
    change = None if trait is None else feature_change(mdata, genes, trait, group, reference)

    side = max(5.5, 2.4 + 0.095 * len(nodes))
    ax = one_panel(ax, side + 0.9, side + 0.7)
    _draw_edges(ax, drawn, nodes)
    _draw_legend(ax, drawn)
    style: dict[str, Any] = {"s": nodes["size"] ** 2, "edgecolors": INK, "linewidths": 0.7, "zorder": 3}
    if change:
        changes = change.values[positions]
        points = ax.scatter(
            nodes["x"], nodes["y"], c=changes, cmap=DIVERGING, norm=scale(changes, centred=True), **style
        )
        colorbar(points, ax, f"{change.quantity}, {change.contrast}")
    else:
        ax.scatter(nodes["x"], nodes["y"], color=FAINT, **style)
    _draw_names(ax, drawn, nodes)

    # The ring has radius 1, and the names outside it take their share of the figure's side.
    names_inches = 0.5 + 0.16 * nodes["name"].str.len().max()
    reach = 1 / (1 - min(0.6, names_inches / side))
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    title = f"Downstream of {', '.join(nodes['name'][roots])}" if roots else "Regulatory network"
    if len(drawn) < len(edges):
        title += f" ({len(drawn):,} of {len(edges):,} edges)"
    label(ax, title)
    return finish([ax], show)


def _draw_edges(ax: Axes, edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
    best_score = edges["score"].max() or 1
    for edge in edges.itertuples():
        style = _STYLE_OF_SIGN[edge.sign]
        strength = edge.score / best_score
        source = nodes.loc[edge.source]
        course = _loop(ax, source) if edge.source == edge.target else _arc(source, nodes.loc[edge.target])
        arrow = FancyArrowPatch(
            arrowstyle=style.head,
            color=style.color,
            linestyle=style.dashes,
            linewidth=0.6 + 1.1 * strength,
            alpha=0.55 + 0.4 * strength,
            gid=f"{edge.source}→{edge.target}",
            **course,
        )
        if "known" in edges and edge.known:
            band = Stroke(linewidth=_KNOWN_WIDTH, foreground=_KNOWN_COLOR, dashes={"dash_offset": 0, "dash_list": None})
            arrow.set_path_effects([band, Normal()])
        ax.add_artist(arrow)


def _arc(source: pd.Series, target: pd.Series) -> dict[str, Any]:
    """Return the course of an arrow between two nodes, from rim to rim."""
    start = (source["x"], source["y"])
    end = (target["x"], target["y"])
    bend = edge_bend(np.array(start), np.array(end), from_hub=source["inside"])
    return {
        "posA": start,
        "posB": end,
        "connectionstyle": f"arc3,rad={bend}",
        "shrinkA": source["size"] / 2 + 1,
        "shrinkB": target["size"] / 2 + 2,
    }


def _loop(ax: Axes, node: pd.Series) -> dict[str, Any]:
    """Return the course of an arrow from a node to itself: above a hub, or on the inner side of the ring."""
    away = np.array([0, 1] if node["inside"] else [-node["x"], -node["y"]])
    across = np.array([-away[1], away[0]])
    radius = node["size"] / 2 / POINTS_PER_INCH
    # The loop leaves the node's rim on one side of `away`, and comes back on the other.
    start = radius * (0.8 * away + 0.7 * across)
    end = radius * (0.8 * away - 0.7 * across)
    return {
        "posA": tuple(start),
        "posB": tuple(end),
        "connectionstyle": "arc3,rad=-1.8",
        "shrinkA": 0,
        "shrinkB": 0,
        "transform": inches_from(ax, node["x"], node["y"], ax.transData),
    }


def _draw_legend(ax: Axes, edges: pd.DataFrame) -> None:
    handles = [
        Line2D([], [], color=style.color, linestyle=style.dashes, label=style.meaning)
        for sign, style in _STYLE_OF_SIGN.items()
        if (edges["sign"] == sign).any()
    ]
    if "known" in edges:
        n_known = edges["known"].sum()
        handles.append(Line2D([], [], color=_KNOWN_COLOR, linewidth=_KNOWN_WIDTH, label=f"known ({n_known})"))
        handles.append(Line2D([], [], color=INK, linewidth=0.8, label=f"new ({len(edges) - n_known})"))
    legend(ax, handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(handles), columnspacing=1.2)


def _draw_names(ax: Axes, edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
    regulators_y = edges["source"].map(nodes["y"]).groupby(edges["target"]).mean()
    for gene, x, y, inside, name in nodes[["x", "y", "inside", "name"]].itertuples():
        style: dict[str, Any]
        if inside:
            side = 1 if regulators_y.get(gene, y) < y else -1  # away from the heads of arrows, which show the sign
            offset = (0, side * (_HUB_SIZE / 2 + 8))
            style = {"ha": "center", "fontsize": NORMAL, "fontweight": "bold", "bbox": NAME_BOX}
        else:
            distance = _GENE_SIZE / 2 + 3
            offset = (distance * x, distance * y)
            is_left = x < 0  # where a name that points outwards would be upside down
            turn = np.degrees(np.arctan2(y, x)) + (180 if is_left else 0)
            style = {
                "ha": "right" if is_left else "left",
                "fontsize": SMALL,
                "rotation": turn,
                "rotation_mode": "anchor",
            }
        ax.annotate(name, (x, y), offset, textcoords="offset points", va="center", color=INK, zorder=4, **style)
