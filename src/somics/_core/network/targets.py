"""From bound regions to the genes that they regulate."""

import numpy as np
import pandas as pd

from somics._core.genome.link_scores import is_best, with_evidence
from somics._core.network.response import RESPONSE_RATIO, Response

MIN_LINK = 0.002  # about the score of a candidate at the far end of 1 Mb
_SILENT = 0.1  # a gene that is seen this often, relative to the median gene, is as likely silent as not


def with_genes(
    sites: pd.DataFrame, links: pd.DataFrame, response: Response, n_detected: np.ndarray, *, one_gene_per_site: bool
) -> pd.DataFrame:
    """Join sites (`region`, `motif`) with their links to detected genes, and add `link`, `gene` and `regulates`.

    `regulates` is the link's score, lowered if the gene is all but silent and raised if it follows the activity.
    """
    # In shallow data the median gene is seen in a few cells, and a gene that is seen in none is not yet silent.
    half_silent = _SILENT * np.median(n_detected[n_detected > 0])
    expressed = (n_detected + 1) / (n_detected + 1 + half_silent)
    has_site = np.isin(links["region"], sites["region"], kind="table")
    links = links.loc[has_site, ["region", "gene", "score"]].reset_index(names="link")
    links["regulates"] = with_evidence(links.pop("score").to_numpy(), expressed[links["gene"]])
    if one_gene_per_site:
        # Most candidates could not pass the region's best whatever their response, and need not be joined.
        at_most = with_evidence(links["regulates"].to_numpy(), RESPONSE_RATIO)
        best = links.groupby("region")["regulates"].transform("max")
        links = links[(links["regulates"] >= MIN_LINK) & (at_most >= best)]

    edges = sites.reset_index(names="site").merge(links, on="region")
    evidence = response.for_the_gene(edges["gene"].to_numpy(), edges["motif"].to_numpy())
    edges["regulates"] = with_evidence(edges["regulates"].to_numpy(), evidence)
    if one_gene_per_site:
        edges = edges[is_best(edges["site"].to_numpy(), edges["regulates"].to_numpy())]
    return edges[n_detected[edges["gene"]] > 0]


def best_genes(links: pd.DataFrame, n_regions: int) -> np.ndarray:
    """Return the gene of each region's best link, or -1."""
    best = links[is_best(links["region"].to_numpy(), links["score"].to_numpy())]
    gene = np.full(n_regions, -1)
    gene[best["region"]] = best["gene"]
    return gene
