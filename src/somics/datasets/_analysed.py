"""Simulated data with the results of a whole analysis, to try accessors and plots on."""

from functools import lru_cache

from mudata import MuData

from somics import tl
from somics._resolve.arguments import Seed, seed
from somics.datasets._simulate import simulate


def analysed(*, rng: Seed = 0) -> MuData:
    """Return the data of :func:`simulate`, with methylation, after the usual steps. The examples start from it.

    The modalities ``"rna"`` and ``"atac"`` have maps, links, motifs and a network, and all three are in the tensor. The
    trait is ``"time"``, and the gene sets are the planted programs. The first call takes a few seconds.

    Parameters
    ----------
    rng
        The seed of the simulation.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> list(mdata.mod)
    ['rna', 'atac', 'met']
    """
    return _analysed(seed(rng)).copy()


@lru_cache(maxsize=1)
def _analysed(rng: int) -> MuData:
    mdata = simulate(methylation=True, rng=rng)
    truth = mdata.uns["simulation"]
    genes_by_tf = truth["network"].groupby("source", observed=True)["target"]

    tl.train(mdata, mod=["rna", "atac"])
    tl.metacluster(mdata)
    tl.associate(mdata, "time")
    tl.link(mdata, truth["genes"])
    tl.enrich_gene_sets(mdata, {f"{tf} targets": list(genes) for tf, genes in genes_by_tf}, library="planted")
    tl.scan_motifs(mdata, truth["genome"], truth["motifs"], mod="atac")
    tl.enrich_motifs(mdata)
    tl.network(mdata)
    tl.regulators(mdata, "time", reference="0h")
    tl.tensor(mdata)
    tl.tensor_select(mdata, "time")
    return mdata
