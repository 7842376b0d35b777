from typing import Literal

import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.messages import check_choice, examples, logger, warn
from somics._core.motifs.tf_names import tf_genes
from somics._core.network.axes import MatrixWithAxes
from somics._core.network.model import infer_network
from somics._core.network.published import published_network
from somics._core.parallel import threads
from somics._formats.motifs import MotifToTf, read_motifs
from somics._resolve.arguments import copied, describe
from somics._resolve.docs import shared_docs
from somics._resolve.features import gene_identifiers
from somics._resolve.pairing import cell_pairing
from somics._results.associations import tested_traits
from somics._results.enrichment import MOTIFS, StoredEnrichment, stored_enrichments
from somics._results.groups import LINKED, linked_groups
from somics._results.links import StoredLinks, stored_links
from somics._results.maps import StoredMap
from somics._results.motifs import StoredScan, stored_scans
from somics._results.network import network_draft
from somics._results.regulators import regulator_traits
from somics._store.calls import recorded
from somics._store.results import store


@recorded
@shared_docs
def network(
    mdata: MuData,
    *,
    method: Literal["covariation", "motif"] = "covariation",
    trait: str | None = None,
    motif_to_tf: MotifToTf | None = None,
    min_fraction: float = 0.005,
    keep_lookalikes: bool = False,
    gene_symbols: str | None = None,
    mod: str | None = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> MuData | None:
    r"""Find the motif sites that are bound, and make TF → region → gene edges of them.

    Each motif's sites are compared with those in shuffled copies of the regions. A site is likely to be bound if it
    matches the motif well, if its region is often open, and if it is open in the cells where the motif is active. It
    gives an edge to the region's most likely gene, with

    .. math:: \text{score} = P(\text{the TF binds at all})\; P(\text{the site is bound})\; P(\text{the link is real}).

    The sign says whether the gene rises or falls with the TF's activity, which is the accessibility of its sites. The
    TF's mRNA only decides between TFs that share a motif. See :doc:`/methods/network`.

    Parameters
    ----------
    mdata
        Data after :func:`somics.tl.link` and :func:`somics.tl.scan_motifs`.
    method
        ``"covariation"`` is the model above. ``"motif"`` is the rule of Jansen et al. (2019): every site with a low
        q-value is an edge, without a sign, if :func:`somics.tl.enrich_motifs` called its motif in its linked
        metacluster.
    trait
        For unpaired cells: the ``obs`` column through whose groups activities are compared with genes. By default
        those that were tested in both modalities. Without one, unpaired edges have no sign.
    motif_to_tf
        The TFs of motifs, as in :func:`somics.io.read_motifs`. By default those of the scan.
    min_fraction
        The share of cells in which a TF must be detected. It need not be on the map.
    keep_lookalikes
        Let a site count for a TF even where it overlaps a site of a better-supported TF. ``"motif"`` always does.
    gene_symbols
        $gene_symbols
    mod
        The region modality. By default all that are linked and scanned.
    key
        $map_key
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy, or None. The edges are in ``mdata.uns[key]``; read them with :func:`somics.get.network`. If there are
    none, a warning says at which step the evidence ran out.

    See Also
    --------
    regulators : Which TFs drive which cells.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.network(mdata)
    >>> targets = som.get.network(mdata, root="Ikzf1", depth=1)
    """
    check_choice("method", method, ["covariation", "motif"])
    if not 0 <= min_fraction <= 1:
        raise ValueError(f"min_fraction must be from 0 to 1, not {min_fraction!r}.")
    if method == "motif" and (trait is not None or keep_lookalikes):
        warn("`trait` and `keep_lookalikes` have no effect, as they go with method='covariation'.")
    mdata = copied(mdata) if copy else mdata
    params = {
        "method": method,
        "trait": trait,
        "min_fraction": min_fraction,
        "keep_lookalikes": keep_lookalikes,
        "gene_symbols": gene_symbols,
    }
    drafts = []
    for links, scan in _linked_and_scanned(mdata, key, mod):
        genes = links.target.map
        motifs = scan.motifs if motif_to_tf is None else read_motifs(scan.motifs, motif_to_tf=motif_to_tf)
        named = tf_genes(motifs, gene_identifiers(genes.adata, gene_symbols)).rename(columns={"gene": "tf"})
        built_on = [links.result, scan.result]
        with threads(n_jobs):
            n_detected = genes.unscaled.summary.feature_nonzero
            candidates = named[n_detected[named["tf"]] >= max(1, min_fraction * genes.adata.n_obs)]
            if method == "motif":
                labels = {"groupby": LINKED, "mod": scan.mod, "target_mod": genes.mod}
                (enrichment,) = stored_enrichments(mdata, MOTIFS, key, **labels)
                built_on.append(enrichment.result)
                edges = _published(links, scan, enrichment, candidates)
            elif len(candidates) and scan.best.nnz:
                edges = _modelled(mdata, links, scan, candidates, trait, keep_lookalikes)
            else:
                edges = pd.DataFrame()
        reason = ""
        if edges.empty:
            reason = f"The network is empty for {describe(scan.mod)}: {_why_empty(scan, named, candidates, method)}"
            warn(reason)
        drafts.append(network_draft(links, edges, candidates["tf"].unique(), reason, params, built_on))
    store(mdata, drafts)
    return mdata if copy else None


def _linked_and_scanned(mdata: MuData, key: str, mod: str | None) -> list[tuple[StoredLinks, StoredScan]]:
    """Return each pair of modalities whose regions were scanned, or name the earliest step that is missing."""
    linked = stored_links(mdata, key, mod)
    scans = stored_scans(mdata, mod)
    usable = [links for links in linked if links.source.map.mod in scans] or linked
    return [(links, stored_scans(mdata, links.source.map.mod)[links.source.map.mod]) for links in usable]


def _modelled(
    mdata: MuData,
    links: StoredLinks,
    scan: StoredScan,
    candidates: pd.DataFrame,
    trait: str | None,
    keep_lookalikes: bool,
) -> pd.DataFrame:
    regions = links.source.map
    genes = links.target.map
    traits = [trait] if trait is not None else _shared_traits(mdata, links)
    pairing = cell_pairing(mdata, regions.adata, genes.adata, traits)
    if not pairing.is_paired and not traits:
        logger.info("The cells are not paired, so edges have signs only with `trait=`.")
    edges = infer_network(
        scan.for_binding(),
        candidates,
        links.probabilities(),
        _modality(regions),
        _modality(genes),
        pairing,
        one_gene_per_site=links.rule == "scored",
        keep_lookalikes=keep_lookalikes,
    )
    return edges.assign(linked=links.candidates["linked"].to_numpy()[edges["link"]])


def _modality(stored: StoredMap) -> MatrixWithAxes:
    values = stored.unscaled
    return MatrixWithAxes.of(values.matrix, values.summary, stored.basis, stored.n_signal)


def _shared_traits(mdata: MuData, links: StoredLinks) -> list[str]:
    of_regions, of_genes = (tested_traits(mdata, links.result.key, mod) for mod in links.label.values())
    in_both = [trait for trait in of_regions if trait in of_genes]
    return in_both or regulator_traits(mdata, links.source.map.mod)


def _published(
    links: StoredLinks, scan: StoredScan, enrichment: StoredEnrichment, candidates: pd.DataFrame
) -> pd.DataFrame:
    enriched = enrichment.calls().rename(columns={"group": "linked", "term": "motif"})[["linked", "motif"]]
    members = linked_groups(links, "source").members
    found, linked, qvalues = scan.grouped_sites(members, np.intersect1d(enriched["motif"], candidates["motif"]))
    sites = pd.DataFrame(
        {"linked": linked, "region": members.indices[found.region], "motif": found.motif, "qval": qvalues}
    )
    pairs = links.pairs.rename(columns={"source": "region", "target": "gene"})[["linked", "region", "gene"]]
    return published_network(sites, enriched, candidates, pairs, enrichment.max_qval)


def _why_empty(scan: StoredScan, named: pd.DataFrame, detected: pd.DataFrame, method: str) -> str:
    """Name the step at which the evidence ran out."""
    tfs = examples(dict.fromkeys(tf for motif in scan.motifs for tf in motif.tfs))
    if not scan.best.nnz:
        return "`scan_motifs` found no site. Check the genome and the motifs, or raise `threshold`."
    if named.empty:
        return f"the TFs of the motifs ({tfs}) are not among the genes. See `motif_to_tf` and `gene_symbols`."
    if detected.empty:
        return f"the TFs of the motifs ({tfs}) are not detected. See `min_fraction`."
    if method == "motif":
        return "no detected TF has an enriched motif with a site under `max_qval`. See `get.motif_enrichment`."
    return (
        "the detected TFs have no more sites in linked regions than in shuffled ones. "
        "Check that the genome is of the regions' assembly."
    )
