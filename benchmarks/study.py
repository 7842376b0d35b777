"""A usual large study through the command line, against scanpy's PCA alone; and its annotation without gene lines."""

import resource
import shutil
import subprocess
import sys

import mudata as md
import psutil
import scanpy as sc

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, ratio, row, table
from benchmarks.study_files import PLANTED_TFS, write_study

# As sparse as a 10x Multiome run: about 1,700 genes and 4,300 peaks a cell.
SIZE = {"n_cells": 50_000, "n_genes": 30_000, "n_regions": 300_000, "genes_per_cell": 2_000, "regions_per_cell": 4_500}


def command_line(folder):
    command = [sys.executable, "-m", "somics", "run", "study.h5mu", "-o", "out", "--trait", "cell_type"]
    command += ["--annotation", "genes.gtf", "--genome", workloads.GENOME, "--motifs", "motifs.meme"]
    cost, done = measure(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True))
    cost.gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9  # Linux counts in KiB
    n_first = sum(f"  {tf} cells: {tf}" in done.stdout for tf in PLANTED_TFS)
    return cost, n_first, done.stderr


def pca(folder):
    """Also return the memory of a process that has read the input, and that of the matrices alone."""
    mdata = md.read_h5mu(folder / "study.h5mu")
    held = psutil.Process().memory_info().rss / 1e9
    matrices = sum(adata.X.data.nbytes + adata.X.indices.nbytes for adata in mdata.mod.values()) / 1e9
    workloads.log_normalized(mdata)
    return measure(lambda: [sc.pp.pca(adata, n_comps=50) for adata in mdata.mod.values()])[0], held, matrices


def annotation(path):
    return measure(lambda: som.io.read_genes(path))[0]


def main(scratch):
    folder = scratch / "study"
    folder.mkdir()
    isolated(write_study, folder, *SIZE.values())
    cost, n_first, stages = isolated(command_line, folder)
    baseline, held, matrices = isolated(pca, folder)
    table("A large study, from files to the report", "somics run", "Planted TFs first", "PCA", "Faster by")
    row(cost, f"{n_first} of {len(PLANTED_TFS)}", baseline, ratio(baseline, cost))
    print(
        f"\nThat is the whole process. One that has read the input holds {held:.2f} GB; the matrices, {matrices:.2f}."
    )
    print(f"\n```\n{stages}```")

    with (folder / "genes.gtf").open() as lines, (folder / "exons.gtf").open("w") as file:
        file.writelines(line for line in lines if "\tgene\t" not in line)
    table("A GTF of 2.8 million lines", "With gene lines", "Without")
    row(*(isolated(annotation, folder / name) for name in ("genes.gtf", "exons.gtf")))
    shutil.rmtree(folder)
