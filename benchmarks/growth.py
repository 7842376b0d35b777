"""Every public function on a small and a large input, and with ten times the cells, the features and the motifs."""

import shutil
import subprocess
import sys

import matplotlib.pyplot as plt
import mudata as md
import numpy as np
import pandas as pd

import somics as som
from benchmarks import analysis, workloads
from benchmarks.measure import isolated, measure, row, table

BASE = {"n_cells": 2_000, "n_genes": 2_000, "n_regions": 10_000, "n_motifs": 88, "rna_mean": 0.2, "atac_mean": 0.05}
SIZES = {
    "small": BASE,
    "10× cells": BASE | {"n_cells": 20_000},
    "10× features": BASE | {"n_genes": 20_000, "n_regions": 100_000},
    "10× motifs": BASE | {"n_motifs": 879},
    "large": analysis.SIZE,
}


def write_inputs(mdata, folder):
    """Write what the readers and the command line take, and return gene sets, ChIP peaks and methylation."""
    rng, rna, truth = np.random.default_rng(0), mdata["rna"], mdata.uns["simulation"]
    sets = {f"set{i}": rng.choice(rna.var_names, 50, replace=False) for i in range(2000)}
    (folder / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    rna[: rna.n_obs // 20].to_df().T.to_csv(folder / "somatic.matrix", sep="\t", header=False)
    md.MuData(dict(mdata.mod)).write(folder / "input.h5mu")
    (folder / "cells").mkdir(exist_ok=True)
    for cell in range(rna.n_obs // 100):
        sites = np.sort(rng.choice(50 * mdata.n_vars, mdata.n_vars, replace=False)) + 1
        calls = rng.integers(2, size=len(sites))
        columns = {"chrom": "chr1", "start": sites, "end": sites, "rate": 100 * calls, "yes": calls, "no": 1 - calls}
        pd.DataFrame(columns).to_csv(folder / f"cells/cell{cell}.cov", sep="\t", header=False, index=False)
    cres = truth["network"].astype({"cre": str}).groupby("source")["cre"]
    return {tf: names.str.split("-", expand=True).set_axis(["chrom", "start", "end"], axis=1) for tf, names in cres}


def calls(mdata, motifs, folder):
    truth, peaks = mdata.uns["simulation"], write_inputs(mdata, folder)
    cells = sorted((folder / "cells").iterdir())
    methylation = som.io.read_methylation(cells)
    arguments = {
        "io.read_genes": [folder / "genes.gtf"],
        "io.read_motifs": [workloads.JASPAR],
        "io.read_gene_sets": [folder / "sets.gmt"],
        "io.read_methylation": [cells],
        "io.read_somatic": [folder / "somatic.matrix"],
        "pp.bin_sites": [methylation],
    }
    on_data = {
        **{name: [] for name in ("pp.detected_features", "tl.train", "tl.metacluster", "tl.stability")},
        "tl.associate": ["time"],
        "tl.link": [folder / "genes.gtf"],
        "tl.scan_motifs": [folder / "genome.fa", motifs],
        "tl.enrich_motifs": [],
        "tl.enrich_regions": [peaks],
        "tl.enrich_gene_sets": [folder / "sets.gmt"],
        "tl.regulators": ["time"],
        "tl.network": [],
        "tl.validate_network": [],
        "tl.tensor": [],
        "tl.tensor_select": ["time"],
        **{f"get.{name}": [] for name in som.get.__all__},
        **{f"pl.{name}": [] for name in som.pl.__all__},
        "pl.metacluster": ["rna_1"],
        "pl.locus": [str(truth["network"]["target"].iloc[0])],
        "pl.motif": ["Ikzf1"],
        "io.write_links": [folder / "links.bedpe"],
        "io.write_network": [folder / "network.graphml"],
        "io.write_regions": [folder / "regions"],
        "io.write_report": [folder / "report.html"],
    }
    options = {
        "pp.detected_features": {"min_fraction": 0},
        "tl.validate_network": {"chip": peaks, "known": truth["network"]},
        "get.weights": {"mod": "atac", "space": "data", "groupby": "time"},
        "get.tensor_loadings": {"mod": "rna"},
        "get.tensor_imputed": {"mod": "rna", "features": mdata["rna"].var_names[:1000]},
        "pl.network": {"root": "Ikzf1"},
    }
    mdata.obsm["X_umap"] = np.random.default_rng(0).normal(size=(mdata.n_obs, 2))
    for name, given in (arguments | {name: [mdata, *rest] for name, rest in on_data.items()}).items():
        module, function = name.split(".")
        keywords = options.get(name, {}) | ({"show": False} if module == "pl" else {})
        yield name, lambda: finish(getattr(getattr(som, module), function)(*given, **keywords))  # noqa: B023
    yield "pp.signed_methylation", lambda: som.pp.signed_methylation(methylation, copy=True)
    yield "write .h5mu", lambda: mdata.write(folder / "result.h5mu")
    yield "read .h5mu", lambda: md.read_h5mu(folder / "result.h5mu")
    yield "somics run", lambda: command_line(folder)


def finish(_):
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def command_line(folder):
    inputs = "input.h5mu -o out --trait time --annotation genes.gtf --genome genome.fa --motifs motifs.meme"
    subprocess.run(
        [sys.executable, "-m", "somics", "run", *inputs.split()], cwd=folder, check=True, capture_output=True
    )
    shutil.rmtree(folder / "out")


def case(size, scratch):
    plt.switch_backend("agg")
    for name, sizes in ("warm-up", BASE | {"n_cells": 300, "n_regions": 2000}), (size, SIZES[size]):
        folder = scratch / f"{name} for {size}"
        steps = calls(*workloads.simulated(**sizes, directory=folder), folder)
        costs = {step: measure(call, budget=0)[0] for step, call in steps}
    costs["report size"] = f"{(folder / 'report.html').stat().st_size / 1e6:.1f} MB"
    shutil.rmtree(folder)
    return costs


def main(scratch):
    costs = {size: isolated(case, size, scratch) for size in SIZES}
    table("Every function", "Function", *SIZES)
    for name in costs["small"]:
        row(name, *(by_name[name] for by_name in costs.values()))
