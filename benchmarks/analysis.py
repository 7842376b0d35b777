"""The whole analysis, from counts and files to the network, against scanpy's PCA alone."""

import scanpy as sc

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, ratio, row, table

# At these means the matrices are as sparse as a 10x Multiome run: about 1,500 genes and 4,000 peaks a cell.
SIZE = {"n_cells": 10_000, "n_genes": 15_000, "n_regions": 100_000, "rna_mean": 0.15, "atac_mean": 0.05}


def to_network(mdata, motifs, folder):
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    som.tl.associate(mdata, "time")
    som.tl.link(mdata, folder / "genes.gtf")
    som.tl.scan_motifs(mdata, folder / "genome.fa", motifs)
    som.tl.enrich_motifs(mdata)
    som.tl.network(mdata)
    return som.get.network(mdata)


def ours(scratch):
    to_network(*workloads.simulated(600, 400, 2000, directory=scratch), scratch)
    mdata, motifs = workloads.simulated(**SIZE, directory=scratch)
    cost, edges = measure(lambda: to_network(mdata, motifs, scratch))
    found, planted = (
        set(zip(e["source"], e["target"], strict=True)) for e in (edges, mdata.uns["simulation"]["network"])
    )
    return cost, f"{len(found & planted) / len(found):.2f}", f"{len(found & planted) / len(planted):.2f}"


def pca():
    mdata = workloads.log_normalized(workloads.simulated(**SIZE)[0])
    return measure(lambda: [sc.pp.pca(adata, n_comps=50) for adata in mdata.mod.values()])[0]


def main(scratch):
    table(
        "10,000 cells, 15,000 genes, 100,000 regions, 879 motifs",
        "To the network",
        "Precision",
        "Recall",
        "PCA",
        "Faster by",
    )
    (cost, *quality), baseline = isolated(ours, scratch), isolated(pca)
    row(cost, *quality, baseline, ratio(baseline, cost))
