"""Every step of the analysis and every accessor, on a small simulation."""

import mudata as md
import pandas as pd

import somics as som
from somics._store.steps import STEPS


def simulation(**options):
    sizes = {"n_cells": 180, "n_genes": 160, "n_regions": 500, "n_tfs": 3, "n_twins": 0, "n_decoys": 2}
    return som.datasets.simulate(rna_mean=2, atac_mean=0.5, **sizes | options)


def steps(truth):
    """Return the steps in order, by name. `truth` is `uns["simulation"]`."""
    edges = truth["network"].astype({"source": str, "target": str, "cre": str})
    peaks = {
        tf: cres.str.split("-", expand=True)
        .set_axis(["chrom", "start", "end"], axis=1)
        .astype({"start": int, "end": int})
        for tf, cres in edges.groupby("source")["cre"]
    }
    calls = {
        "train": som.tl.train,
        "metacluster": lambda mdata: som.tl.metacluster(mdata, n_clusters=range(3, 7)),
        "stability": lambda mdata: som.tl.stability(mdata, n_runs=1),
        "associate": lambda mdata: som.tl.associate(mdata, "time"),
        "link": lambda mdata: som.tl.link(mdata, truth["genes"]),
        "scan_motifs": lambda mdata: som.tl.scan_motifs(mdata, truth["genome"], truth["motifs"]),
        "enrich_motifs": lambda mdata: som.tl.enrich_motifs(mdata, groupby="linked"),
        "enrich_regions": lambda mdata: som.tl.enrich_regions(mdata, peaks, groupby="metacluster"),
        "enrich_gene_sets": lambda mdata: som.tl.enrich_gene_sets(mdata, edges[["source", "target"]]),
        "network": som.tl.network,
        "validate_network": lambda mdata: som.tl.validate_network(mdata, chip=peaks, known=edges),
        "regulators": lambda mdata: som.tl.regulators(mdata, "time"),
        "tensor": lambda mdata: som.tl.tensor(mdata, n_comps=4),
        "tensor_select": lambda mdata: som.tl.tensor_select(mdata, "time"),
    }
    return {step.name: calls[step.name] for step in STEPS}


ACCESSORS = {name: getattr(som.get, name) for step in STEPS for name in step.tables} | {
    "weights": lambda mdata: som.get.weights(mdata, mod="rna"),
    "scores": lambda mdata: som.get.scores(mdata).to_df(),
    "motif_sites": som.get.motif_sites,
    "network": lambda mdata: som.get.network(mdata, level="cre"),
}


def analysed(**options):
    mdata = simulation(**options)
    for step in steps(mdata.uns["simulation"]).values():
        step(mdata)
    return mdata


def through_h5mu(mdata, folder):
    mdata.write(folder / "saved.h5mu")
    return md.read_h5mu(folder / "saved.h5mu")


def through_zarr(mdata, folder):
    mdata._axis = int(mdata.axis)  # read_h5mu leaves a numpy integer here, which mudata cannot write to zarr
    mdata.write_zarr(folder / "saved.zarr")
    return md.read_zarr(folder / "saved.zarr")


def assert_same_table(left, right):
    options = {"check_dtype": False, "check_index_type": False, "check_column_type": False, "check_categorical": False}
    pd.testing.assert_frame_equal(left, right, **options)
