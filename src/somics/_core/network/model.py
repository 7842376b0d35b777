"""The network: TF → region by a model of binding, and region → gene by links.

    score = P(the TF binds at all) · P(this site is bound) · P(the region regulates this gene)

`library`, `binding` and `genome.link_scores` have the three terms. No term depends on a seed or on a metacluster.
"""

import numpy as np
import pandas as pd

from somics._core.genome.link_scores import with_evidence
from somics._core.network.axes import MatrixWithAxes, Pairing, SharedLoadings, feature_loadings, loadings_through_links
from somics._core.network.binding import Evidence, log_openness
from somics._core.network.bound_sites import BoundSites, MotifScan, bound_sites
from somics._core.network.library import LibraryPrior
from somics._core.network.response import Response
from somics._core.network.rivals import Places, beaten_by
from somics._core.network.targets import best_genes, with_genes
from somics._core.parallel import slices, thread_map

MIN_BINDS = 0.4  # a little under even, as the library's prior puts many real TFs near one half
_DOUBT = 0.05  # how far its gene must pull a site under the threshold to remove it
_MOTIFS_PER_TASK = 64
_FAR = 1_000_000  # bp; stands for the distance of a region that has no gene


def infer_network(
    scan: MotifScan,
    candidates: pd.DataFrame,
    links: pd.DataFrame,
    regions: MatrixWithAxes,
    genes: MatrixWithAxes,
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

    # Which sites are bound?
    loadings, shared = feature_loadings(regions, genes, pairing)
    found = bound_sites(scan, motifs, loadings, _openness(scan, links, regions.summary.feature_nonzero))
    sites = found.sites.merge(candidates.reset_index(names="candidate").astype(np.int32), on="motif")

    # By which TF?
    n_detected = genes.summary.feature_nonzero
    response = _response(shared, found.evidence, genes)
    if keep_lookalikes:
        sites["covered"] = False
    elif pairing.is_paired:
        sites["covered"] = _covered(sites, candidates, found, response, n_detected)
    else:  # a TF's mRNA cannot be compared with its regions cell by cell, but it can with their genes
        through_links = _response(
            loadings_through_links(genes, best_genes(links, len(loadings))), found.evidence, genes
        )
        sites["covered"] = _covered(sites, candidates, found, through_links, n_detected)
    sites["binds"] = _binds(sites, candidates, found.evidence)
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


def _response(shared: SharedLoadings, evidence: list[Evidence], genes: MatrixWithAxes) -> Response:
    loadings = np.ascontiguousarray(shared.regions, dtype=np.float32)

    def activities(motifs: slice) -> list[np.ndarray]:
        return [of_motif.contrast.activity(loadings) for of_motif in evidence[motifs]]

    activity = np.concatenate(list(thread_map(activities, slices(len(evidence), _MOTIFS_PER_TASK))))
    return Response.of(shared.genes, activity, n_cells=genes.matrix.shape[0])


def _openness(scan: MotifScan, links: pd.DataFrame, n_open: np.ndarray) -> np.ndarray:
    """Return `log_openness`, with the marks of promoters and strong enhancers as covariates."""
    length = scan.dinucleotides.sum(axis=1)
    pairs = scan.dinucleotides.reshape(-1, 4, 4)  # by first and second base: A, C, G, T
    gc = pairs[:, 1:3].sum(axis=(1, 2)) / np.maximum(length, 1)
    cpg = pairs[:, 1, 2]
    nearest = np.full(len(length), np.inf)
    distance = np.abs(links["distance"].to_numpy(float, na_value=np.inf))
    np.minimum.at(nearest, links["region"].to_numpy(), distance)
    nearest[np.isinf(nearest)] = _FAR
    covariates = np.column_stack([gc, np.log1p(cpg), np.log(scan.widths), np.log(nearest + 1_000)])
    return log_openness(n_open, covariates, scanned=length > 0)


def _covered(
    sites: pd.DataFrame, candidates: pd.DataFrame, found: BoundSites, response: Response, n_detected: np.ndarray
) -> np.ndarray:
    """Whether a better candidate has a site at the same place."""
    motif = candidates["motif"].to_numpy()
    tf = candidates["tf"].to_numpy()
    # A z-score grows with the root of the counts, so this is about the change of log mRNA per unit of activity.
    slope_error = 1 / np.sqrt(n_detected[tf])
    slope = response.projection(tf, motif) * slope_error
    surplus = np.array([of_motif.surplus for of_motif in found.evidence], dtype=float)
    places = Places(*(sites[name].to_numpy(np.int32, copy=True) for name in ("region", "start", "end", "candidate")))
    return found.covered(places, beaten_by(motif, surplus, slope, slope_error))


def _binds(sites: pd.DataFrame, candidates: pd.DataFrame, evidence: list[Evidence]) -> np.ndarray:
    """Return, for each site, the probability that its TF binds. A covered site is judged as if the TF had no other."""
    observed, expected, error = np.array([(one.observed, one.expected, one.error) for one in evidence]).T
    prior = LibraryPrior.fit(np.log(observed / expected), error)

    motif = candidates["motif"].to_numpy()
    covered = np.bincount(sites["candidate"], sites["confidence"] * sites["covered"], len(candidates))
    without_surplus = np.minimum(observed, expected)[motif]
    own = np.maximum(observed[motif] - covered, without_surplus)
    on_own_sites = prior.binds(np.log(own / expected[motif]), error[motif])
    on_covered_sites = prior.binds(np.log(without_surplus / expected[motif]), error[motif])
    return np.where(sites["covered"], on_covered_sites[sites["candidate"]], on_own_sites[sites["candidate"]])
