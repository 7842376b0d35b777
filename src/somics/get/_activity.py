from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.genome.symbols import match_genes
from somics._core.matrix.sets import FeatureSets
from somics._core.messages import check_choice, examples
from somics._core.network.activity import motif_activity, region_bins, regulon_activity
from somics._core.network.graph import merge_regions, signed_scores
from somics._core.parallel import threads
from somics._resolve.arguments import Data, as_list, only_one
from somics._resolve.docs import shared_docs
from somics._resolve.features import gene_identifiers
from somics._resolve.reads import region_reads, require_reads
from somics._resolve.values import AUTO, linear_values
from somics._results.motifs import stored_scans
from somics._results.network import stored_networks
from somics.get._scores import copy_cell_annotations


@shared_docs
def activity(
    data: Data,
    *,
    kind: Literal["motif", "regulon"] = "motif",
    features: str | Sequence[str] | None = None,
    layer: str | None = None,
    values: str = AUTO,
    mod: str | None = None,
    key: str = "som",
    n_jobs: int | None = None,
) -> AnnData:
    """Return each cell's activity of motifs or of regulons as an AnnData, ready for any scanpy plot.

    An activity is a z-score: the cell's reads in a set of features, against those in matched features. For a motif the
    set is the regions with a site, matched on GC content, length and openness, as in chromVAR (Schep et al. 2017). For
    a regulon it is the TF's targets, with their signed scores as weights, matched on expression. The matrix is read in
    blocks, so it may be backed or a Dask array.

    Parameters
    ----------
    data
        Data after :func:`somics.tl.scan_motifs` or, for regulons, :func:`somics.tl.network`.
    kind
        ``"motif"`` reads the regions, and ``"regulon"`` the genes.
    features
        Only these motifs (by id, name or TF) or these TFs (by name, id or symbol). A result takes 4 bytes for each
        cell and feature.
    layer, values
        The layer to read and the kind of its values, as in :func:`somics.tl.train`. For regulons, by default those of
        the map.
    mod
        The region modality, if several were scanned.
    key
        For regulons, the key of the maps.
    n_jobs
        $n_jobs

    Returns
    -------
    Cells × motifs or TFs, with the cells' ``obs``, embeddings and colours. Motifs are named by their ids, and have
    ``name``, ``tfs`` and ``n_regions`` in ``var``. TFs are named as in ``var_names``, and have ``n_targets``.

    See Also
    --------
    somics.tl.regulators, somics.pl.embedding

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> activity = som.get.activity(mdata, kind="regulon")
    >>> over_time = activity.to_df()["Ikzf1"].groupby(activity.obs["time"]).mean()
    >>> bool(over_time["20h"] > over_time["0h"])
    True
    """
    check_choice("kind", kind, ["motif", "regulon"])
    wanted = None if features is None else as_list(features)
    with threads(n_jobs):
        if kind == "motif":
            cells, zscores, var = _of_motifs(data, wanted, layer, values, mod)
        else:
            cells, zscores, var = _of_regulons(data, wanted, layer, values, mod, key)
    result = AnnData(zscores, obs=pd.DataFrame(index=cells.obs_names), var=var)
    copy_cell_annotations(result, data, [cells], key)
    return result


def _of_motifs(
    data: Data, wanted: list[str] | None, layer: str | None, values: str, mod: str | None
) -> tuple[AnnData, np.ndarray, pd.DataFrame]:
    scan = only_one(stored_scans(data, mod))
    motifs = np.arange(len(scan.ids)) if wanted is None else scan.codes(wanted)
    sites = FeatureSets.of(scan.best, chosen=motifs)
    reads = require_reads(region_reads(scan.adata, layer, values, scan.mod), scan.mod)
    bins = region_bins(reads, scan.regions["gc"].to_numpy(), scan.regions["length"].to_numpy())
    zscores = motif_activity(reads, sites, bins)
    var = scan.table[["name", "tfs"]].astype(str).set_axis(scan.ids.rename(None)).iloc[motifs]
    return scan.adata, zscores, var.assign(n_regions=sites.sizes)


def _of_regulons(
    data: Data, wanted: list[str] | None, layer: str | None, values: str, mod: str | None, key: str
) -> tuple[AnnData, np.ndarray, pd.DataFrame]:
    network = only_one({"|".join(one.links.label.values()): one for one in stored_networks(data, key, mod)})
    genes = network.genes
    edges = merge_regions(network.edges, ends=["tf", "gene"])
    tfs = np.unique(edges["tf"])
    if wanted is not None:
        matches = match_genes(wanted, gene_identifiers(genes.adata, network.gene_symbols).iloc[tfs])
        if lacking := [name for position, name in enumerate(wanted) if position not in matches["query"].to_numpy()]:
            raise KeyError(
                f"No edge starts at {examples(lacking)}. The TFs are {examples(genes.adata.var_names[tfs])}."
            )
        tfs = tfs[matches["gene"].unique()]
    if not len(tfs):
        raise ValueError(network.why_empty or "The network has no edges left.")
    reads = genes.linear_values(values) if layer is None else linear_values(genes.adata, layer, values, mod=genes.mod)
    zscores = regulon_activity(require_reads(reads, genes.mod), edges.assign(weight=signed_scores(edges)), tfs)
    var = pd.DataFrame({"n_targets": edges["tf"].value_counts()[tfs].to_numpy()}, genes.adata.var_names[tfs])
    return genes.adata, zscores, var
