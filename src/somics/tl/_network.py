from typing import Literal

from mudata import MuData

from somics._core.messages import check_choice, warn
from somics._core.parallel import threads
from somics._formats.motifs import MotifToTf, read_motifs
from somics._resolve.arguments import copied, describe
from somics._resolve.features import gene_identifiers
from somics._results.associations import tested_traits
from somics._results.enrichment import MOTIFS, stored_enrichments
from somics._results.groups import LINKED
from somics._results.links import StoredLinks, stored_links
from somics._results.motifs import stored_scans
from somics._results.network import network_draft
from somics._store.results import store
from somics.tl._network_covariation import weigh_edges
from somics.tl._network_sites import factor_genes, motif_edges, why_empty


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
    r"""Turn the enriched motif sites of linked regions into TF → region → gene edges.

    A site of a detected factor gives an edge if its motif is enriched in a metacluster of the link, and the probability
    :math:`P` that it is bound, rather than there by chance, is at least 2/3. The score is
    :math:`P \cdot c \cdot \sqrt{w(r_\text{TF})\, w(r_\text{gene})\, w(r_\text{region})}`, with the factor's claim
    :math:`c` against others with a site at the same place, and weights from 0.25 to 1 for the correlation of the
    factor, the target and the region's metacluster with the target's metacluster. Co-variation orders and signs the
    edges; it never removes one. After ``enrich_motifs(method="zscore")``, every enriched site is an edge, as published.

    Parameters
    ----------
    mdata
        Data after :func:`somics.tl.enrich_motifs` on linked metaclusters.
    method
        ``"motif"`` gives the same edges without co-variation: the score is :math:`P` and the sign 0.
    trait
        For cells that lack RNA: the ``obs`` column through whose groups regions are compared with genes. By default
        the trait that :func:`somics.tl.associate` tested, if there is just one.
    motif_to_tf
        The factors of motifs, as in :func:`somics.io.read_motifs`. By default those of the scan.
    min_fraction
        The share of cells in which a factor must be detected. It need not be on the map.
    keep_lookalikes
        Keep sites that are only a partial echo of another detected factor's better motif. Motifs that find about
        the same sites always stay, and so do all after ``enrich_motifs(method="zscore")``.
    gene_symbols
        The ``var`` column of symbols.
    mod
        The region modality. By default all whose linked metaclusters were tested for motifs.
    key
        The key of the maps.
    n_jobs
        Threads. By default, all cores.
    copy
        Return a copy instead of writing to ``mdata``.

    Returns
    -------
    The copy, or None. The edges are in ``mdata.uns[key]``; read them with :func:`somics.get.network`. If there are
    none, a warning says at which step the evidence ran out.

    Examples
    --------
    >>> som.tl.network(mdata)  # doctest: +SKIP
    >>> som.get.network(mdata, root="Ikzf1", depth=1)  # doctest: +SKIP
    """
    check_choice("method", method, ["covariation", "motif"])
    if not 0 <= min_fraction <= 1:
        raise ValueError(f"min_fraction must be from 0 to 1, not {min_fraction!r}.")
    stored_links(mdata, key, mod)  # so that the earliest missing step is the one that is named
    scans, drafts = stored_scans(mdata, mod), []
    for enrichment in stored_enrichments(mdata, MOTIFS, key, groupby=LINKED, mod=mod):
        scan = scans[enrichment.label["mod"]]
        (links,) = stored_links(mdata, key, scan.mod, enrichment.label["target_mod"])
        genes = links.target.map
        motifs = scan.motifs if motif_to_tf is None else read_motifs(scan.motifs, motif_to_tf=motif_to_tf)
        named = factor_genes(motifs, gene_identifiers(genes.adata, gene_symbols))
        used_trait = trait or _only_trait(mdata, links)
        with threads(n_jobs):
            summary = genes.summary()
            factors = named[summary.feature_nonzero[named["source"]] >= max(1, min_fraction * genes.adata.n_obs)]
            edges = motif_edges(enrichment, links, scan, factors, keep_lookalikes)
            if method == "covariation" and len(edges):
                edges = weigh_edges(mdata, edges, links, summary, used_trait)
        reason = ""
        if edges.empty:
            cause = why_empty(enrichment, scan, motifs, named, factors)
            warn(reason := f"The network is empty for {describe(scan.mod)}: {cause}")
        params = {"method": method, "trait": used_trait, "min_fraction": min_fraction}
        params |= {"keep_lookalikes": keep_lookalikes, "gene_symbols": gene_symbols}
        drafts.append(network_draft(links, enrichment.result, edges, factors["source"].unique(), reason, params))
    mdata = copied(mdata) if copy else mdata
    store(mdata, drafts)
    return mdata if copy else None


def _only_trait(mdata: MuData, links: StoredLinks) -> str | None:
    traits = set.intersection(*(set(tested_traits(mdata, links.result.key, mod)) for mod in links.label.values()))
    return traits.pop() if len(traits) == 1 else None
