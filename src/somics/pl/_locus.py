"""A gene with its regions and their motif sites."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from somics import get
from somics._core.genome.contigs import common_contigs
from somics._core.genome.overlap import overlaps_any
from somics._formats.peaks import Peaks, read_peaks
from somics._resolve.arguments import obs_column
from somics._resolve.cell_groups import as_groups, group_label
from somics._resolve.docs import shared_docs
from somics._resolve.features import feature_labels, region_coordinates
from somics._results import motifs, network
from somics._results.default_trait import default_trait
from somics._results.links import StoredLinks, stored_links
from somics._results.maps import StoredMap
from somics.pl._canvas import Drawn, Panels, finish, label, note, panels, titled
from somics.pl._captions import metacluster_colors
from somics.pl._colors import category_colors
from somics.pl._locus_tracks import ROWS_ABOVE, Locus, draw_locus
from somics.pl._names import Names, as_names, find_features, motif_labels
from somics.pl._values import feature_values

_MAX_MOTIFS = 8
_ROW = 0.24  # inches
_FEW_LINKS = 5  # drawn of a gene that has no good link


@shared_docs
def locus(
    mdata: MuData,
    gene: str | None = None,
    *,
    motif: Names | None = None,
    groupby: str | None = None,
    chip: Mapping[str, Peaks] | None = None,
    min_score: float = 0.1,
    mod: str | None = None,
    gene_symbols: str | None = None,
    key: str = "som",
    ax: Panels = None,
    show: bool | None = None,
) -> Drawn:
    """Draw a gene along the genome with its linked regions, their signal in groups of cells and their motif sites.

    Arcs are as high as the links' scores, and regions are coloured by metacluster. The regions' signal and the gene's
    expression are means at the median depth, on one scale for all groups. Neighbouring genes of the data are grey.

    Parameters
    ----------
    mdata
        The result of :func:`somics.tl.link`.
    gene
        By name, id or symbol. By default the network's best target, or else the gene with the most links.
    motif
        The motifs whose sites are drawn, by id, name or TF. By default those of the network's best edges to the
        gene, or else those with the best sites here.
    groupby
        The ``obs`` column whose groups get a track each. By default a trait that :func:`somics.tl.associate` tested.
    chip
        Peaks to draw as tracks, by name, in any form that :func:`somics.tl.enrich_regions` takes.
    min_score
        Leave out weaker links, unless they are in a linked metacluster or carry an edge.
    mod
        Only this modality's regions. By default each linked modality has a panel.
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
    Unless the figure is shown, its Axes, or a list if there are several.

    See Also
    --------
    somics.get.links, somics.io.write_links

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> som.pl.locus(mdata, "Tf1", groupby="time")
    """
    pairs = stored_links(mdata, key, mod)
    gene = gene or _default_gene(mdata, pairs[0])
    targets = []
    for links in pairs:
        (target,) = find_features(links.target.map.adata, [gene], gene_symbols)
        if target >= 0:
            targets.append((links, target))
    if not targets:
        raise KeyError(f"No gene {gene!r} in modality {pairs[0].target.map.mod!r}.")
    peaks = {name: read_peaks(source) for name, source in (chip or {}).items()}
    views = []
    for links, target in targets:
        trait = groupby or default_trait(mdata, key, links.source.map.mod)
        view = _locus(
            mdata,
            links,
            target,
            trait=trait,
            wanted_motifs=as_names(motif),
            peaks=peaks,
            min_score=min_score,
            gene_symbols=gene_symbols,
        )
        views.append(view)

    n_rows = ROWS_ABOVE + max((view.n_rows for view in views if view), default=0)
    axes = panels(ax, len(views), (10, 1.1 + _ROW * n_rows), ncols=1)
    for panel, (links, _), view in zip(axes, targets, views, strict=True):
        if view is None:
            note(panel, f"No {links.source.map.mod} region is linked to {gene}")
            continue
        draw_locus(panel, view, category_colors(mdata, view.signal.index.name or "", view.signal.index))
        contig = group_label("chromosome", view.regions["chrom"].iloc[0])
        label(panel, titled(links.source.map.mod, f"regions linked to {view.gene}"), f"position on {contig} (kb)")
    return finish(axes, show)


def _locus(
    mdata: MuData,
    links: StoredLinks,
    target: int,
    *,
    trait: str | None,
    wanted_motifs: list[str],
    peaks: dict[str, pd.DataFrame],
    min_score: float,
    gene_symbols: str | None,
) -> Locus | None:
    edges = _edges(mdata, links).query("gene == @target")
    regions = _regions(links, target, edges, min_score)
    if regions.empty:
        return None
    names = feature_labels(links.target.map.adata, gene_symbols)
    loci = links.loci[links.loci["chrom"] == regions["chrom"].iloc[0]]
    loci = loci.assign(name=names[loci["target"]], is_target=loci["target"] == target)
    landmarks = [*regions["start"], *regions["end"], *loci["tss"][loci["is_target"]]]
    margin = max(1000, 0.08 * np.ptp(landmarks))
    low = min(landmarks) - margin
    high = max(landmarks) + margin
    window = regions[:1].assign(start=int(max(low, 0)), end=int(high))
    is_in_view = (loci["end"] > low) & (loci["start"] < high)
    signal = _group_means(mdata, links.source.map, regions.index.to_numpy(), trait)
    expression = _group_means(mdata, links.target.map, np.array([target]), trait)[0]
    return Locus(
        gene=names[target],
        window=(low, high),
        regions=regions,
        metacluster_colors=metacluster_colors(links.source),
        loci=loci[is_in_view],
        signal=signal,
        expression=expression,
        sites=_sites(mdata, links, regions, edges, wanted_motifs),
        peaks={name: table[_in_window(table, window)] for name, table in peaks.items()},
    )


def _in_window(peaks: pd.DataFrame, window: pd.DataFrame) -> np.ndarray:
    if not common_contigs(peaks["chrom"].unique(), window["chrom"].unique(), None):
        return np.zeros(len(peaks), dtype=bool)
    return overlaps_any(peaks, window)


def _edges(mdata: MuData, links: StoredLinks) -> pd.DataFrame:
    if not network.has_network(mdata, links.result.key, **links.label):
        return pd.DataFrame(columns=list(network.EDGE_TYPES))
    found = network.stored_networks(mdata, links.result.key, links.source.map.mod)
    return next(stored.edges for stored in found if stored.links.label == links.label)


def _default_gene(mdata: MuData, links: StoredLinks) -> str:
    names = links.target.map.adata.var_names
    edges = _edges(mdata, links)
    if len(edges):
        return names[edges["gene"].iloc[0]]
    most_linked = links.pairs["target"].mode()
    return names[most_linked.iloc[0] if len(most_linked) else 0]


def _regions(links: StoredLinks, target: int, edges: pd.DataFrame, min_score: float) -> pd.DataFrame:
    """Return the regions to draw, on the gene's main contig, indexed by position in `var`."""
    candidates = links.probabilities().assign(linked=links.candidates["linked"]).query("gene == @target")
    is_strong = candidates["score"] >= min_score
    is_member = candidates["linked"] >= 0
    has_edge = candidates["region"].isin(edges["region"])
    matters = is_strong | is_member | has_edge
    chosen = candidates[matters] if matters.any() else candidates.nlargest(_FEW_LINKS, "score")
    if chosen.empty:
        return pd.DataFrame()
    sources = chosen["region"].to_numpy()
    codes = links.source.of_feature[sources]
    var = links.source.map.adata.var.iloc[sources]
    regions = region_coordinates(AnnData(var=var)).set_axis(sources)
    regions["metacluster"] = links.source.names[codes].where(codes >= 0)
    regions["middle"] = (regions["start"] + regions["end"]) / 2
    regions["score"] = chosen["score"].to_numpy()
    return regions[regions["chrom"] == regions["chrom"].mode()[0]]


def _group_means(mdata: MuData, stored: StoredMap, positions: np.ndarray, trait: str | None) -> pd.DataFrame:
    """Return groups × features. The index is named after the trait."""
    values = pd.DataFrame(feature_values(stored, positions).values)
    if trait is None:
        return values.mean().to_frame("all cells").T
    groups = as_groups(obs_column(mdata, stored.adata, trait))
    means = values.groupby(groups, observed=False).mean()
    return means.set_axis(means.index.astype(str).rename(trait))


def _sites(
    mdata: MuData, links: StoredLinks, regions: pd.DataFrame, edges: pd.DataFrame, wanted: list[str]
) -> dict[str, np.ndarray]:
    """Return the midpoints of each motif's sites."""
    source = links.source.map
    if not (wanted or motifs.has_scan(mdata, source.mod)):
        return {}
    scan = motifs.stored_scans(mdata, source.mod)[source.mod]
    sites = get.motif_sites(mdata, region=source.adata.var_names[regions.index], mod=source.mod)
    in_network = scan.ids[edges["motif"].to_numpy(int)].unique()
    best = in_network if len(in_network) else sites.sort_values("pval")["motif"].unique()
    ids = scan.ids[scan.codes(wanted)] if wanted else best[:_MAX_MOTIFS]
    middles = (sites["start"] + sites["end"]) / 2
    labels = motif_labels(scan)
    return {labels[name]: middles[sites["motif"] == name].to_numpy() for name in ids}
