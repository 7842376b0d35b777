"""Scanning real sequence for JASPAR's motifs."""

import anndata as ad
import pandas as pd
import pyfaidx

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, ratio, row, table
from benchmarks.motifs_peer import scan_with_memelite

WIDTH = 500


def case(tool, n_regions):
    genome = pyfaidx.Fasta(workloads.GENOME, build_index=False, rebuild=False)
    letters, motifs = str(genome["20"][1_000_000 : 1_000_000 + n_regions * WIDTH]), som.io.read_motifs(workloads.JASPAR)
    starts = range(0, len(letters), WIDTH)
    adata = ad.AnnData(var=pd.DataFrame(index=[f"20:{start}-{start + WIDTH}" for start in starts]))
    sequences = [letters[start : start + WIDTH] for start in starts]

    with_pseudocounts = {m.id: (m.probabilities * m.n_sites + 0.025) / (m.n_sites + 0.1) for m in motifs}  # as in FIMO

    def scan():
        if tool == "memelite":
            return scan_with_memelite(sequences, with_pseudocounts)
        som.tl.scan_motifs(adata, {"20": letters}, motifs, background="uniform")
        return len(som.get.motif_sites(adata))

    scan()
    return measure(scan)


def main(_):
    table(
        "Scan for 879 motifs, to a table of sites with p-values",
        "Regions",
        "somics",
        "Sites",
        "memelite",
        "Sites",
        "Faster by",
    )
    for n_regions in 2_000, 20_000:
        ours, theirs = (isolated(case, tool, n_regions) for tool in ("somics", "memelite"))
        row(
            f"{n_regions:,} × {WIDTH} bp",
            ours[0],
            f"{ours[1]:,}",
            theirs[0],
            f"{theirs[1]:,}",
            ratio(theirs[0], ours[0]),
        )
