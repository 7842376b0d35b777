"""A gene with its regions and their motif sites."""

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator
from mudata import MuData

from somics import get
from somics._resolve.arguments import obs_column
from somics._resolve.features import feature_labels, region_coordinates
from somics._results import motifs, network
from somics._results.links import StoredLinks, stored_links
from somics._store.results import find, has_run
from somics.pl._canvas import SMALL, Drawn, Target, dots, finish, label, legend, note, panels, titled
from somics.pl._colors import FAINT, GREY, INK, PASTELS, category_colors
from somics.pl._groups import as_groups, default_trait, group_label
from somics.pl._labels import shorten
from somics.pl._names import Names, as_names, find_features, motif_labels
from somics.pl._values import feature_values

_MAX_MOTIFS = 8
_ROW = 0.24  # inches
_GENE_ROW, _REGION_ROW = -2.6, 0  # other rows follow at 1, 2, …; y grows downwards


def locus(
    mdata: MuData,
    gene: str | None = None,
    *,
    motif: Names | None = None,
    groupby: str | None = None,
    mod: str | None = None,
    gene_symbols: str | None = None,
    key: str = "som",
    ax: Target = None,
    show: bool | None = None,
) -> Drawn:
    """Draw a gene along the genome with its linked regions, their signal in groups of cells and their motif sites.

    Regions are coloured by metacluster. The signal is the mean at the median depth, on one scale for all groups.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.link`.
    gene
        By name, id or symbol. By default the network's best target, or else the gene with the most links.
    motif
        The motifs whose sites are drawn, by id, name or factor. By default those of the network's best edges to the
        gene, or else those with the best sites here.
    groupby
        The ``obs`` column whose groups get a track each. By default a trait that :func:`somics.tl.associate` tested.
    mod
        Only this modality's regions. By default each linked modality has a panel.
    gene_symbols
        The ``var`` column of symbols.
    key
        The key of the maps.
    ax
        Axes to draw on, one for each panel.
    show
        Whether to show the figure; by default as ``scanpy.settings.autoshow`` says.

    Returns
    -------
    Unless the figure is shown, its Axes, or a list if there are several.

    Examples
    --------
    >>> som.pl.locus(mdata, "Igll1", motif="Ikzf1", groupby="time")  # doctest: +SKIP
    """
    pairs, views = stored_links(mdata, key, mod), []
    gene = gene or _default_gene(mdata, pairs[0])
    for links in pairs:
        if (target := find_features(links.target.map.adata, [gene], gene_symbols)[0]) >= 0:
            regions = _regions(links, target)
            signal = _signal(mdata, links, regions, groupby or default_trait(mdata, key, links.source.map.mod))
            views.append((links, target, regions, signal, _sites(mdata, links, target, regions, as_names(motif))))
    if not views:
        raise KeyError(f"No gene {gene!r} in modality {pairs[0].target.map.mod!r}.")
    n_rows = max(len(signal) + len(sites) for *_, signal, sites in views)
    axes = panels(ax, len(views), (9, max(2.4, 1.9 + _ROW * n_rows)), ncols=1)
    for panel, (links, target, regions, signal, sites) in zip(axes, views, strict=True):
        name = feature_labels(links.target.map.adata, gene_symbols)[target]
        if regions.empty:
            note(panel, f"No {links.source.map.mod} region is linked to {name}")
            continue
        _draw_gene(panel, links, target, regions, name)
        _draw_tracks(mdata, panel, regions, signal, sites)
        label(
            panel,
            titled(links.source.map.mod, f"regions linked to {name}"),
            f"position on {group_label('chromosome', regions['chrom'].iloc[0])} (kb)",
        )
    return finish(axes, show)


def _edges(mdata: MuData, links: StoredLinks) -> pd.DataFrame:
    if not find(mdata, network.STEP, links.result.key, **links.label):
        return pd.DataFrame(columns=list(network.EDGE_TYPES))
    found = network.stored_networks(mdata, links.result.key, links.source.map.mod)
    return next(stored.edges for stored in found if stored.links.label == links.label)


def _default_gene(mdata: MuData, links: StoredLinks) -> str:
    targets = [*_edges(mdata, links)["target"][:1], *links.pairs["target"].mode(), 0]
    return links.target.map.adata.var_names[targets[0]]


def _regions(links: StoredLinks, target: int) -> pd.DataFrame:
    """Return the gene's regions on its main contig, indexed by position in `var`."""
    sources = links.pairs["source"][links.pairs["target"] == target].unique()
    if not len(sources):
        return pd.DataFrame()
    regions = region_coordinates(AnnData(var=links.source.map.adata.var.iloc[sources])).set_axis(sources)
    regions["metacluster"] = links.source.names[links.source.of_feature[sources]]
    regions["middle"] = (regions["start"] + regions["end"]) / 2
    return regions[regions["chrom"] == regions["chrom"].mode()[0]]


def _signal(mdata: MuData, links: StoredLinks, regions: pd.DataFrame, groupby: str | None) -> pd.DataFrame:
    """Return groups × regions. The index is named after the column."""
    if regions.empty:
        return pd.DataFrame()
    source = links.source.map
    values = pd.DataFrame(feature_values(source, regions.index.to_numpy())[0])
    if groupby is None:
        return values.mean().to_frame("all cells").T
    return (
        values.groupby(as_groups(obs_column(mdata, source.adata, groupby)), observed=False).mean().rename_axis(groupby)
    )


def _sites(
    mdata: MuData, links: StoredLinks, target: int, regions: pd.DataFrame, wanted: list[str]
) -> dict[str, np.ndarray]:
    """Return the midpoints of each motif's sites."""
    source = links.source.map
    if regions.empty or not (wanted or has_run(mdata, motifs.STEP, source.mod)):
        return {}
    scan = motifs.stored_scans(mdata, source.mod)[source.mod]
    sites = get.motif_sites(mdata, region=source.adata.var_names[regions.index], mod=source.mod)
    edges = _edges(mdata, links)
    in_network = scan.ids[edges["motif"][edges["target"] == target].to_numpy(int)].unique()
    best = in_network if len(in_network) else sites.sort_values("pval")["motif"].unique()
    ids = scan.ids[scan.codes(wanted)] if wanted else best[:_MAX_MOTIFS]
    middles, labels = (sites["start"] + sites["end"]) / 2, motif_labels(scan)
    return {labels[name]: middles[sites["motif"] == name].to_numpy() for name in ids}


def _draw_gene(ax: Axes, links: StoredLinks, target: int, regions: pd.DataFrame, name: str) -> None:
    loci = links.loci[(links.loci["target"] == target) & (links.loci["chrom"] == regions["chrom"].iloc[0])]
    low, high = min([regions["start"].min(), *loci["tss"]]), max([regions["end"].max(), *loci["tss"]])
    margin = max(1000, 0.06 * (high - low))
    ax.set_xlim(low - margin, high + margin)
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / 1000:,.1f}".removesuffix(".0")))
    for gene in loci.itertuples():
        ax.plot([gene.start, gene.end], [_GENE_ROW] * 2, color=INK, linewidth=3, solid_capstyle="butt")
        ax.plot(gene.tss, _GENE_ROW, "<" if gene.strand == "-" else ">", color=INK, markersize=8)
        ax.text(gene.tss, _GENE_ROW - 0.5, name, ha="center", fontsize=SMALL, fontstyle="italic")
        progress = np.linspace(0, 1, 30)
        ease, y = (1 - np.cos(np.pi * progress)) / 2, _GENE_ROW + (_REGION_ROW - 0.35 - _GENE_ROW) * progress
        curves = [np.column_stack([gene.tss + (middle - gene.tss) * ease, y]) for middle in regions["middle"]]
        ax.add_collection(LineCollection(curves, colors=GREY, linewidths=0.5, zorder=1), autolim=False)


def _draw_tracks(
    mdata: MuData, ax: Axes, regions: pd.DataFrame, signal: pd.DataFrame, sites: dict[str, np.ndarray]
) -> None:
    # A region may be a thousandth of the window, so bars have a least width.
    x, widths = regions["middle"], np.maximum(regions["end"] - regions["start"], np.ptp(ax.get_xlim()) / 140)
    common = regions["metacluster"].value_counts().index[: len(PASTELS)]
    colors = dict(zip(common, PASTELS, strict=False))
    ax.bar(x, 0.7, widths, _REGION_ROW - 0.35, color=[colors.get(name, GREY) for name in regions["metacluster"]])
    legend(ax, dots(colors | ({} if regions["metacluster"].isin(common).all() else {"others": GREY})), "metacluster")

    # One read in a tiny group can outweigh all the rest, so the few highest bars are cut.
    sizes = signal.abs().to_numpy()
    top = np.percentile(sizes[sizes > 0], 95, method="higher") if (sizes > 0).any() else 1
    signed = (signal < 0).any(axis=None)
    column = signal.index.name or ""
    group_colors = category_colors(mdata, column, signal.index)
    for row, (group, means) in enumerate(signal.iterrows(), start=1):
        floor, reach = (row, 0.45) if signed else (row + 0.3, 0.85)
        ax.axhline(floor, color=FAINT, linewidth=0.6, zorder=0)
        ax.bar(x, -reach * (means.fillna(0) / top).clip(-1, 1), widths, floor, color=group_colors[str(group)])
    for row, middles in enumerate(sites.values(), start=1 + len(signal)):
        ax.axhline(row, color=FAINT, linewidth=0.6, linestyle=":", zorder=0)
        ax.plot(middles, np.full(len(middles), row), "d", color=INK, markersize=4)
    names = [
        "regions",
        *(group_label(column, group) for group in signal.index),
        *(f"{shorten(name, 30)} sites" for name in sites),
    ]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.3, _GENE_ROW - 1.2)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
