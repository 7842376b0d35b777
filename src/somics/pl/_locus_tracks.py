"""The tracks of `locus`. Rows are counted downward, and the regions stand in row 0."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from somics._resolve.cell_groups import group_label
from somics.pl._canvas import SMALL, dots, legend, plain
from somics.pl._colors import FAINT, GREY, INK
from somics.pl._labels import shorten

ROWS_ABOVE = 7  # for the arcs and the genes
_ARC_BASE = -3.2
_ARC_HEIGHT = 3.2
_GENE_ROW = -2.9
_NEIGHBOUR_ROW = -1.7
_EXPRESSION_WIDTH = 0.12  # of the panel


@dataclass(frozen=True)
class Locus:
    """All that is drawn of one gene and one modality of regions."""

    gene: str
    window: tuple[float, float]
    regions: pd.DataFrame  # chrom, start, end, middle, metacluster, score
    metacluster_colors: Mapping[str, str]
    loci: pd.DataFrame  # name, start, end, strand, tss and is_target, of the genes in the window
    signal: pd.DataFrame  # groups × regions; the index is named after the column of obs
    expression: pd.Series  # by group
    sites: dict[str, np.ndarray]  # each motif's midpoints
    peaks: dict[str, pd.DataFrame]

    @property
    def n_rows(self) -> int:
        """The tracks below the regions."""
        return len(self.signal) + len(self.peaks) + len(self.sites)

    def visible(self, widths: pd.Series) -> np.ndarray:
        """Widen intervals, which may be a thousandth of the window, until they can be seen."""
        return np.maximum(widths.to_numpy(), np.ptp(self.window) / 160)


def draw_locus(ax: Axes, locus: Locus, colors: Mapping[str, str]) -> None:
    """Draw every track. `colors` are those of the groups of cells."""
    ax.set_xlim(locus.window)
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / 1000:,.1f}".removesuffix(".0")))
    _draw_regions(ax, locus)
    _draw_arcs(ax, locus)
    _draw_genes(ax, locus)
    _draw_ruler(ax, locus)
    _draw_signal(ax, locus, colors)
    _draw_expression(ax, locus, colors)
    row = len(locus.signal)
    for peaks in locus.peaks.values():
        row += 1
        ax.axhline(row, color=FAINT, linewidth=0.6, zorder=0)
        centres = (peaks["start"] + peaks["end"]) / 2
        widths = locus.visible(peaks["end"] - peaks["start"])
        ax.bar(centres, height=0.5, width=widths, bottom=row - 0.25, color=GREY)
    for middles in locus.sites.values():
        row += 1
        ax.axhline(row, color=FAINT, linewidth=0.6, linestyle=":", zorder=0)
        ax.plot(middles, np.full(len(middles), row), "d", color=INK, markersize=4)
    trait = locus.signal.index.name or ""
    names = ["regions"]
    names += [group_label(trait, group) for group in locus.signal.index]
    names += [f"{shorten(name, 30)} ChIP" for name in locus.peaks]
    names += [f"{shorten(name, 30)} sites" for name in locus.sites]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.3, -ROWS_ABOVE)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def _draw_regions(ax: Axes, locus: Locus) -> None:
    regions = locus.regions
    names = regions["metacluster"].fillna("none")
    fills = names.map(lambda name: locus.metacluster_colors.get(name, GREY))
    widths = locus.visible(regions["end"] - regions["start"])
    ax.bar(regions["middle"], height=0.7, width=widths, bottom=-0.35, color=fills.tolist())
    # Metaclusters that lie apart on the map can share a colour, and then share an entry.
    colors = {shorten(", ".join(own.unique()), 40): fill for fill, own in names.groupby(fills, sort=False)}
    legend(ax, dots(colors), "metacluster", loc="upper left", bbox_to_anchor=(1.05 + _EXPRESSION_WIDTH, 1))


def _draw_arcs(ax: Axes, locus: Locus) -> None:
    """Join each region to the gene's nearest TSS. A link with a higher score is darker, thicker and higher."""
    starts = locus.loci["tss"][locus.loci["is_target"]].to_numpy()
    if not len(starts):
        return
    angle = np.linspace(0, np.pi, 40)
    scores = locus.regions["score"].to_numpy()
    arcs = []
    for middle, score in zip(locus.regions["middle"], scores, strict=True):
        tss = starts[np.abs(starts - middle).argmin()]
        # Half an ellipse.
        x = tss + (middle - tss) * (1 - np.cos(angle)) / 2
        y = _ARC_BASE - _ARC_HEIGHT * score * np.sin(angle)
        arcs.append(np.column_stack([x, y]))
    lines = LineCollection(arcs, array=scores, cmap="Purples", norm=Normalize(-0.7, 1), linewidths=0.6 + 1.2 * scores)
    ax.add_collection(lines, autolim=False)
    across = ax.get_yaxis_transform()
    ax.plot([0, 0], [_ARC_BASE, _ARC_BASE - _ARC_HEIGHT], color=INK, linewidth=0.8, transform=across, clip_on=False)
    for score, text in (0, "0"), (0.5, "link score"), (1, "1"):
        ax.text(
            -0.008, _ARC_BASE - _ARC_HEIGHT * score, text, transform=across, ha="right", va="center", fontsize=SMALL
        )


def _draw_genes(ax: Axes, locus: Locus) -> None:
    low, high = locus.window
    named_up_to = -np.inf
    for gene in locus.loci.sort_values("start").itertuples():
        row = _GENE_ROW if gene.is_target else _NEIGHBOUR_ROW
        color = INK if gene.is_target else GREY
        ax.plot([gene.start, gene.end], [row, row], color=color, linewidth=3, solid_capstyle="butt")
        ax.plot(gene.tss, row, "<" if gene.strand == "-" else ">", color=color, markersize=7 if gene.is_target else 5)
        middle = (max(gene.start, low) + min(gene.end, high)) / 2
        half_width = len(gene.name) * (high - low) / 170
        if gene.is_target or middle - half_width > named_up_to:
            ax.text(
                middle, row + 0.3, gene.name, ha="center", va="top", color=color, fontsize=SMALL, fontstyle="italic"
            )
            if not gene.is_target:
                named_up_to = middle + half_width


def _draw_ruler(ax: Axes, locus: Locus) -> None:
    low, high = locus.window
    length = 10 ** np.floor(np.log10((high - low) / 4))
    y = 0.35 - ROWS_ABOVE
    ax.plot([high - length, high], [y, y], color=INK, linewidth=1.5, solid_capstyle="butt")
    ax.text(high - length, y, f"{length / 1000:,g} kb ", ha="right", va="center", fontsize=SMALL)


def _draw_signal(ax: Axes, locus: Locus, colors: Mapping[str, str]) -> None:
    # One read in a tiny group can outweigh all the rest, so the few highest bars are cut.
    sizes = locus.signal.abs().to_numpy()
    top = np.percentile(sizes[sizes > 0], 95, method="higher") if (sizes > 0).any() else 1
    is_signed = (locus.signal < 0).any(axis=None)
    reach = 0.45 if is_signed else 0.85
    widths = locus.visible(locus.regions["end"] - locus.regions["start"])
    for row, (group, means) in enumerate(locus.signal.iterrows(), start=1):
        floor = row if is_signed else row + 0.3
        ax.axhline(floor, color=FAINT, linewidth=0.6, zorder=0)
        heights = -reach * (means.fillna(0) / top).clip(-1, 1)
        ax.bar(locus.regions["middle"], height=heights, width=widths, bottom=floor, color=colors[str(group)])
    scale = f"±{top:.2g}" if is_signed else f"0–{top:.2g}"
    ax.annotate(
        f"tracks: {scale}",
        (0, 0),
        (0, -26),
        xycoords="axes fraction",
        textcoords="offset points",
        fontsize=SMALL,
        color=GREY,
    )


def _draw_expression(ax: Axes, locus: Locus, colors: Mapping[str, str]) -> None:
    """Draw the gene's mean in each group, to the right of the group's track."""
    means = locus.expression.reindex(locus.signal.index)
    if means.isna().all():
        return
    n_groups = len(means)
    side = plain(ax.inset_axes((1.02, 0.5, _EXPRESSION_WIDTH, n_groups), transform=ax.get_yaxis_transform()))
    bar_colors = [colors[str(group)] for group in means.index]
    side.barh(np.arange(n_groups), means.fillna(0), height=0.7, color=bar_colors)
    side.set(ylim=(n_groups - 0.5, -0.5), yticks=[])
    side.set_title(f"{shorten(locus.gene, 16)}\nexpression", fontsize=SMALL, pad=2, parse_math=False)
    side.xaxis.set_major_locator(MaxNLocator(2))
    side.tick_params(labelsize=SMALL - 1, length=2, pad=1)
