"""A million multiome cells, from disk and on Dask. The input is written here, so the system is likely to cache it."""

import shutil

import anndata as ad
import h5py
import mudata as md
import psutil

import somics as som
from benchmarks.measure import isolated, measure, row, table
from benchmarks.study_files import PLANTED_TFS, write_study
from benchmarks.workloads import GENOME, JASPAR

SIZE = {"n_cells": 1_000_000, "n_genes": 20_000, "n_regions": 200_000, "genes_per_cell": 430, "regions_per_cell": 700}


def backed(path):
    return md.read_h5mu(path, backed="r")


def lazy(path):
    """Return Dask arrays, which are computed by Dask's threads in this process."""
    file = h5py.File(path)
    modalities = {}
    for mod, group in file["mod"].items():
        obs, var = (ad.io.read_elem(group[name]) for name in ("obs", "var"))
        modalities[mod] = ad.AnnData(ad.experimental.read_elem_lazy(group["X"], chunks=(4096, -1)), obs=obs, var=var)
    return md.MuData(modalities)


def case(read, folder):
    path = folder / "study.h5mu"
    mdata, process = read(path), psutil.Process()
    steps = {
        "train": [],
        "metacluster": [],
        "link": [som.io.read_genes(folder / "genes.gtf")],
        "scan_motifs": [GENOME, JASPAR],
        "network": [],
        "regulators": ["cell_type"],
    }
    rows = []
    for name, arguments in steps.items():
        held, n_read = process.memory_info().rss / 1e9, process.io_counters().read_chars
        cost, _ = measure(lambda: getattr(som.tl, name)(mdata, *arguments), budget=0)  # noqa: B023
        passes = (process.io_counters().read_chars - n_read) / path.stat().st_size
        rows.append((name, f"{cost.seconds:.1f} s", f"{held + cost.gigabytes:.2f} GB", f"{passes:.1f}"))
    ranked = som.get.regulators(mdata)
    ranked["first"] = ranked.groupby("group")["tf"].transform("first")
    return rows, ranked[ranked["tf"] + " cells" == ranked["group"]]


def main(scratch):
    folder = scratch / "million"
    folder.mkdir()
    isolated(write_study, folder, *SIZE.values())
    gigabytes = (folder / "study.h5mu").stat().st_size / 1e9
    for name, read in {"backed": backed, "on Dask": lazy}.items():
        title = f"A million cells in a file of {gigabytes:.1f} GB, {name}"
        table(title, "Step", "Time", "Peak memory of the process", "Times that the file is read")
        rows, planted = isolated(case, read, folder)
        for cells in rows:
            row(*cells)
        missed = planted[planted["tf"] != planted["first"]]
        print(f"\nThe planted TF comes first in {len(planted) - len(missed)} of {len(PLANTED_TFS)} cell types. Not:")
        print(missed[["tf", "first", "family", "effect", "padj", "expression", "log2_fold_change"]].to_string())
    shutil.rmtree(folder)
