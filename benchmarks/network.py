"""From the counts of four real cell lines to the network and the regulators, against Pando and SCENIC."""

import runpy

import pandas as pd

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, ratio, row, table
from benchmarks.network_peers import with_pando, with_scenic
from benchmarks.workloads import CELLMIX, JASPAR, SHARED


def with_somics(mdata):
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    som.tl.link(mdata, SHARED / "data/annotation/GREATv4.genes.hg38.tsv.gz")
    som.tl.scan_motifs(mdata, CELLMIX / "peaks.fa.gz", JASPAR)
    som.tl.network(mdata)
    som.tl.regulators(mdata, "cell_type")
    return som.get.network(mdata, level="cre")


def case(tool):
    if tool is with_somics:
        tool(workloads.cellmix())  # compiles
    fresh = [workloads.cellmix() for _ in range(5)]
    cost, edges = measure(lambda: tool(fresh.pop()), budget=10)
    if "region" not in edges:
        return cost, "", ""
    chip = pd.read_csv(CELLMIX / "chip.tsv.gz", sep="\t", index_col=0)
    scores = runpy.run_path(SHARED / "real.py")["binding_scores"](edges, chip, workloads.cellmix()["rna"])
    return cost, f"{scores['f01'].mean():.2f}", f"{scores['precision'][scores['n'] > 0].mean():.2f}"


def main(_):
    table("Four cell lines, from counts to the network", "Tool", "Cost", "F0.1 against ChIP", "Precision", "Slower by")
    ours = isolated(case, with_somics)
    row("somics, with regulators", *ours, "")
    for name, tool in {"pypando": with_pando, "rustscenic, RNA stage only": with_scenic}.items():
        theirs = isolated(case, tool)
        row(name, *theirs, ratio(theirs[0], ours[0]))
