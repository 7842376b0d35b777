"""Each cell's motif activity in four real cell lines, against pychromvar on the same sites."""

import sys
from unittest.mock import patch

import anndata as ad
import numpy as np
from mudata import MuData

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, ratio, row, table

N_VARIABLE = 50


class _TakesDtype(ad.AnnData):
    """pychromvar passes `dtype=` to AnnData, which no longer takes it."""

    def __init__(self, values, dtype):
        super().__init__(values)


def with_somics(atac):
    return som.get.activity(atac).X


def with_pychromvar(atac):
    import pychromvar

    atac = atac.copy()
    atac.var["gc_bias"] = atac.varm["motif_regions"]["gc"]
    atac.varm["motif_match"] = (atac.varm["motifs"] > 0).toarray().astype(np.uint8)
    atac.uns["motif_name"] = list(atac.uns["motifs"]["motifs"]["id"])
    pychromvar.get_bg_peaks(atac)
    with patch.object(sys.modules["pychromvar.compute_deviations"], "AnnData", _TakesDtype):
        return pychromvar.compute_deviations(MuData({"atac": atac}), n_jobs=1).X


def case(tool):
    atac = workloads.cellmix()["atac"]
    som.tl.scan_motifs(atac, workloads.CELLMIX / "peaks.fa.gz", workloads.JASPAR)
    atac = atac[:, atac.var["motifs_scanned"] & (atac.X.getnnz(axis=0) > 0)].copy()
    if tool is with_somics:
        tool(atac)  # compiles
    return measure(lambda: tool(atac))


def main(_):
    table("Motif activity of 1,047 cells", "somics", "pychromvar", "Faster by", "Median correlation", "Lowest")
    our_cost, ours = isolated(case, with_somics)
    their_cost, theirs = isolated(case, with_pychromvar)
    variable = np.argsort(-theirs.std(axis=0))[:N_VARIABLE]
    correlations = [np.corrcoef(ours[:, motif], theirs[:, motif])[0, 1] for motif in variable]
    row(our_cost, their_cost, ratio(their_cost, our_cost), f"{np.median(correlations):.3f}", f"{min(correlations):.3f}")
