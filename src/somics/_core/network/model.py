"""The network: TF → region by a model of binding, and region → gene by links.

    score = P(the TF binds at all) · P(this site is bound) · P(the region regulates this gene)

`library`, `binding` and `genome.link_scores` have the three terms. No term depends on a seed or on a metacluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.genome.link_scores import with_evidence
from somics._core.motifs.scores import ScoreMatrix
from somics._core.motifs.sites import best_offsets
from somics._core.network.axes import Modality, Pairing, SharedLoadings, feature_loadings, loadings_through_links
from somics._core.network.binding import MotifFit, calling_threshold, fit_motif, log_openness
from somics._core.network.chance import ChanceSites, chance_sites
from somics._core.network.library import LibraryPrior
from somics._core.network.response import Response
from somics._core.network.rivals import beaten_by, covered_by_rival
from somics._core.network.targets import best_genes, with_genes
from somics._core.parallel import progress, thread_map

MIN_BINDS = 0.4  # a little under even, as the library's prior puts many real TFs near one half
_DOUBT = 0.05  # how far its gene must pull a site under the threshold to remove it
_FAR = 1_000_000  # bp; stands for the distance of a region that has no gene


@dataclass(frozen=True)
class MotifScan:
    """The sites of a library in all regions, and what it takes to scan shuffled regions in the same way."""

    best: sp.csr_matrix  # regions × motifs: -log10 p of the best site
    packed_sites: sp.csr_matrix  # as in `Scan.sites`
    dinucleotides: np.ndarray  # regions × 16; zeros for a region that was not scanned
    widths: np.ndarray  # of the regions, unknown bases included
    matrices: Sequence[ScoreMatrix]
    background: np.ndarray
    threshold: float


def infer_network(
    scan: MotifScan,
    candidates: pd.DataFrame,
    links: pd.DataFrame,
    regions: Modality,
    genes: Modality,
    pairing: Pairing,
    *,
    one_gene_per_site: bool,
    keep_lookalikes: bool,
) -> pd.DataFrame:
    """Return the edges: `tf`, `region`, `gene`, `motif`, `link`, `score`, `sign` and `correlation`.

    `candidates` pairs each `motif` with a `tf`, a position among the genes. `links` has `region`, `gene`, `distance`
    and `score`, and `link` is a row of it.
    """
    # From here on, a motif is a position among those that have a TF.
    motifs, motif_of_candidate = np.unique(candidates["motif"], return_inverse=True)
    candidates = pd.DataFrame({"motif": motif_of_candidate, "tf": candidates["tf"].to_numpy()})
    matrices = [scan.matrices[motif] for motif in motifs]

    # Which sites are bound?
    loadings, shared = feature_loadings(regions, genes, pairing)
    chance = chance_sites(scan.dinucleotides, matrices, scan.background, scan.threshold)
    best = sp.csc_array(scan.best[:, motifs])
    fits = _fit_motifs(best, chance, loadings)
    openness = _openness(scan, links, regions.summary.feature_nonzero)
    sites = _plausible_sites(scan, motifs, best, fits, openness)
    sites = sites.merge(candidates.reset_index(names="candidate"), on="motif")

    # By which TF?
    n_detected = genes.summary.feature_nonzero
    response = _response(shared, fits, genes)
    if keep_lookalikes:
        sites["covered"] = False
    elif pairing.is_paired:
        sites["covered"] = _covered(sites, candidates, fits, response, n_detected)
    else:  # a TF's mRNA cannot be compared with its regions cell by cell, but it can with their genes
        through_links = loadings_through_links(genes, best_genes(links, len(loadings)))
        sites["covered"] = _covered(sites, candidates, fits, _response(through_links, fits, genes), n_detected)
    sites["binds"] = _binds(sites, candidates, fits)
    sites = sites[(sites["bound"] >= sites["threshold"]) & (sites["binds"] >= MIN_BINDS)]
    best_first = np.argsort(-(sites["bound"] * sites["binds"]).to_numpy(), kind="stable")
    sites = sites.iloc[best_first].drop_duplicates(["tf", "region"])

    # For which gene, and in which direction?
    edges = with_genes(sites, links, response, n_detected, one_gene_per_site=one_gene_per_site)
    if edges.empty:
        return edges
    gene = edges["gene"].to_numpy()
    motif = edges["motif"].to_numpy()
    bound = with_evidence(edges["bound"].to_numpy(), response.for_the_site(gene, motif))
    edges = edges.assign(
        score=edges["binds"] * bound * edges["regulates"],
        sign=response.sign(gene, motif),
        correlation=response.correlation(gene, motif),
        motif=motifs[motif],
    )
    return edges[bound >= edges["threshold"] - _DOUBT]


def _fit_motifs(best: sp.csc_array, chance: ChanceSites, loadings: np.ndarray) -> list[MotifFit]:
    def fit(motif: int) -> MotifFit:
        entries = slice(best.indptr[motif], best.indptr[motif + 1])
        region = best.indices[entries]
        return fit_motif(motif, region, best.data[entries], chance, loadings)

    n_motifs = best.shape[1]
    return list(progress(thread_map(fit, range(n_motifs)), "Fitting motifs", n_motifs))


def _response(shared: SharedLoadings, fits: list[MotifFit], genes: Modality) -> Response:
    activity = np.array([fit.contrast.activity(shared.regions) for fit in fits])
    return Response.of(shared.genes, activity, n_cells=genes.whitened.shape[0])


def _openness(scan: MotifScan, links: pd.DataFrame, n_open: np.ndarray) -> np.ndarray:
    """Return `log_openness`, with the marks of promoters and strong enhancers as covariates."""
    length = scan.dinucleotides.sum(axis=1)
    pairs = scan.dinucleotides.reshape(-1, 4, 4)  # by first and second base: A, C, G, T
    gc = pairs[:, 1:3].sum(axis=(1, 2)) / np.maximum(length, 1)
    cpg = pairs[:, 1, 2]
    nearest = links["distance"].abs().groupby(links["region"]).min()
    nearest = nearest.reindex(range(len(length))).fillna(_FAR)
    covariates = np.column_stack([gc, np.log1p(cpg), np.log(scan.widths), np.log(nearest + 1_000)])
    return log_openness(n_open, covariates, scanned=length > 0)


def _plausible_sites(
    scan: MotifScan, motifs: np.ndarray, best: sp.csc_array, fits: list[MotifFit], openness: np.ndarray
) -> pd.DataFrame:
    """Return, sorted by region, the sites that are likely to be bound or that count as evidence for their motif."""
    regions_by_motif = np.split(best.indices, best.indptr[1:-1])
    by_motif = [fit.bound_probability(openness[region]) for fit, region in zip(fits, regions_by_motif, strict=True)]
    bound = np.concatenate(by_motif)
    thresholds = [calling_threshold(probability) for probability in by_motif]
    threshold = np.repeat(thresholds, np.diff(best.indptr))
    log_ratio = np.concatenate([fit.log_ratio for fit in fits])

    kept = np.flatnonzero((bound >= threshold) | (log_ratio > 0))
    kept = kept[np.argsort(best.indices[kept], kind="stable")]
    region = best.indices[kept]
    motif = np.searchsorted(best.indptr, kept, side="right") - 1
    start = best_offsets(scan.packed_sites, len(scan.matrices), region, motifs[motif])
    widths = np.array([scan.matrices[code].width for code in motifs])
    confidence = np.concatenate([fit.confidence for fit in fits])
    return pd.DataFrame(
        {
            "region": region,
            "motif": motif,
            "start": start,
            "end": start + widths[motif],
            "bound": bound[kept],
            "threshold": threshold[kept],
            "confidence": confidence[kept],
        }
    )


def _covered(
    sites: pd.DataFrame, candidates: pd.DataFrame, fits: list[MotifFit], response: Response, n_detected: np.ndarray
) -> np.ndarray:
    """Whether a better candidate has a site at the same place."""
    motif = candidates["motif"].to_numpy()
    tf = candidates["tf"].to_numpy()
    # A z-score grows with the root of the counts, so this is about the change of log mRNA per unit of activity.
    slope_error = 1 / np.sqrt(n_detected[tf])
    slope = response.projection[tf, motif] * slope_error
    surplus = np.array([fit.surplus for fit in fits])
    columns = (sites[name].to_numpy(np.int64) for name in ("region", "start", "end", "motif", "candidate"))
    return covered_by_rival(*columns, beaten_by(motif, surplus, slope, slope_error))


def _binds(sites: pd.DataFrame, candidates: pd.DataFrame, fits: list[MotifFit]) -> np.ndarray:
    """Return, for each site, the probability that its TF binds. A covered site is judged as if the TF had no other."""
    observed, expected, error = np.array([(fit.observed, fit.expected, fit.error) for fit in fits]).T
    prior = LibraryPrior.fit(np.log(observed / expected), error)

    motif = candidates["motif"].to_numpy()
    covered = np.bincount(sites["candidate"], sites["confidence"] * sites["covered"], len(candidates))
    without_surplus = np.minimum(observed, expected)[motif]
    own = np.maximum(observed[motif] - covered, without_surplus)
    on_own_sites = prior.binds(np.log(own / expected[motif]), error[motif])
    on_covered_sites = prior.binds(np.log(without_surplus / expected[motif]), error[motif])
    return np.where(sites["covered"], on_covered_sites[sites["candidate"]], on_own_sites[sites["candidate"]])
