"""The regulatory network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import ArrowStyle, FancyArrowPatch
from mudata import MuData

from somics import get
from somics._core.genome.symbols import first_match
from somics._core.messages import examples
from somics._resolve.features import feature_labels
from somics._results.changes import feature_change
from somics._results.default_trait import default_trait
from somics._results.network import stored_networks
from somics.pl._canvas import NORMAL, SMALL, Drawn, colorbar, finish, inches_from, label, legend, note, panels
from somics.pl._colors import DIVERGING, FAINT, GREY, INK, scale
from somics.pl._labels import shorten
from somics.pl._names import as_names
from somics.pl._network_layout import edge_bend, excerpt, layout

_SIGNS: dict[int, tuple[str, str, ArrowStyle, Any]] = {
    1: ("activates", "#1b7837", ArrowStyle("-|>", head_length=5, head_width=2.2), "-"),
    -1: ("represses", "#762a83", ArrowStyle("|-|", widthA=0, widthB=3.5), "-"),
    0: ("sign unknown", GREY, ArrowStyle("->", head_length=4, head_width=2.2), "--"),
}
_HUB_SIZE, _GENE_SIZE = 24, 11  # diameters in points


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
    """Draw the network around a factor, with the signs of its edges and each gene's change in expression.

    The main factors stand inside a ring of their targets. Arrows activate, bars repress, and thicker edges have higher
    scores. Of a larger network the best edges of the main factors are drawn, and the title says so.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.network`.
    root
        The factors to start from. By default, those with the most evidence.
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
        The ``var`` column of symbols.
    key
        The key of the maps.
    ax
        The Axes to draw on.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    The Axes, unless the figure is shown.

    Examples
    --------
    >>> som.pl.network(mdata, root="Ikzf1", depth=2, tf_only=True)  # doctest: +SKIP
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
        (ax,) = panels(ax, 1, (4, 1))
        return finish([note(ax, "No edges" + (f" from {examples(as_names(root))}" if root else ""))], show)
    genes = stored_networks(mdata, key, mod)[0].links.target.map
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
    (ax,) = panels(ax, 1, (side + 0.9, side + 0.7))
    _draw_edges(ax, drawn, nodes)
    colors: dict[str, Any] = {"color": FAINT}
    if change:
        colors = {
            "c": change.values[positions],
            "cmap": DIVERGING,
            "norm": scale(change.values[positions], centred=True),
        }
    points = ax.scatter(nodes["x"], nodes["y"], nodes["size"] ** 2, edgecolors=INK, linewidths=0.7, zorder=3, **colors)
    if change:
        colorbar(points, ax, f"{change.quantity}, {change.contrast}")
    _draw_names(ax, drawn, nodes)
    reach = 1 / (1 - min(0.6, (0.5 + 0.16 * nodes["name"].str.len().max()) / side))
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_axis_off()
    title = f"Downstream of {', '.join(nodes['name'][roots])}" if roots else "Regulatory network"
    label(ax, title + (f" ({len(drawn):,} of {len(edges):,} edges)" if len(drawn) < len(edges) else ""))
    return finish([ax], show)


def _draw_edges(ax: Axes, edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
    places = dict(zip(nodes.index, nodes[["x", "y"]].to_numpy(), strict=True))
    strength = edges["score"] / (edges["score"].max() or 1)
    for source, target, sign, weight in zip(edges["source"], edges["target"], edges["sign"], strength, strict=True):
        _, color, head, dashes = _SIGNS[sign]
        start, end, radii = places[source], places[target], nodes["size"][[source, target]].to_numpy() / 2
        course: dict[str, Any]
        if source == target:  # a loop, above a hub or on the inner side of the ring
            away = np.array([0, 1]) if nodes["inside"][source] else -start
            across, frame = np.array([-away[1], away[0]]), inches_from(ax, start[0], start[1], ax.transData)
            start, end = (radii[0] / 72 * (0.8 * away + side * across) for side in (0.7, -0.7))
            course = {"connectionstyle": "arc3,rad=-1.8", "shrinkA": 0, "shrinkB": 0, "transform": frame}
        else:
            bend = edge_bend(start, end, nodes["inside"][source])
            course = {"connectionstyle": f"arc3,rad={bend}", "shrinkA": radii[0] + 1, "shrinkB": radii[1] + 2}
        arrow = FancyArrowPatch(
            tuple(start),
            tuple(end),
            arrowstyle=head,
            color=color,
            linestyle=dashes,
            linewidth=0.6 + 1.1 * weight,
            alpha=0.55 + 0.4 * weight,
            gid=f"{source}→{target}",
            **course,
        )
        ax.add_artist(arrow)
    handles = [
        Line2D([], [], color=color, linestyle=dashes, label=name)
        for sign, (name, color, _, dashes) in _SIGNS.items()
        if sign in edges["sign"].to_numpy()
    ]
    legend(ax, handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3)


def _draw_names(ax: Axes, edges: pd.DataFrame, nodes: pd.DataFrame) -> None:
    regulators_y = edges["source"].map(nodes["y"]).groupby(edges["target"]).mean()
    for gene, x, y, inside, name in nodes[["x", "y", "inside", "name"]].itertuples():
        style: dict[str, Any]
        if inside:
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
            side = 1 if regulators_y.get(gene, y) < y else -1  # away from the heads of arrows, which show the sign
            offset = (0, side * (_HUB_SIZE / 2 + 8))
            style = {"ha": "center", "fontsize": NORMAL, "fontweight": "bold", "bbox": box}
        else:
            offset = ((_GENE_SIZE / 2 + 3) * x, (_GENE_SIZE / 2 + 3) * y)
            turn = np.degrees(np.arctan2(y, x)) + 180 * (x < 0)
            style = {"ha": "right" if x < 0 else "left", "fontsize": SMALL, "rotation": turn, "rotation_mode": "anchor"}
        ax.annotate(name, (x, y), offset, textcoords="offset points", va="center", color=INK, zorder=4, **style)
