"""Every public function on two real data sets, and on ten times their cells."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anndata as ad
import matplotlib.pyplot as plt
import mudata as md
import numpy as np
import pandas as pd

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, row, table
from benchmarks.workloads import CELLMIX, JASPAR, SHARED

TRAIT = "cell_type"
INPUTS = {"Cell lines": ("lines", 1), "× 10": ("lines", 10), "Cortex": ("cortex", 1), "× 10 ": ("cortex", 10)}


@dataclass
class Study:
    mdata: md.MuData
    annotation: Path
    gene_sets: Path
    genome: Path | None = None  # the cortex has no sequence


def load(name, n_copies):
    if name == "lines":
        mdata, build, species, genome = workloads.cellmix(), "hg38", "human", CELLMIX / "peaks.fa.gz"
    else:
        mdata, build, species, genome = workloads.cortex(), "mm10", "mouse", None
    annotation = SHARED / f"data/annotation/GREATv4.genes.{build}.tsv.gz"
    gene_sets = SHARED / f"data/genesets/GO_BP_{species}.gmt.gz"
    return Study(mdata if n_copies == 1 else multiplied(mdata, n_copies), annotation, gene_sets, genome)


def multiplied(mdata, n_copies):
    """Repeat the cells. Each copy loses a random fifth of its reads, so that no two are alike."""
    rng = np.random.default_rng(0)
    modalities = {
        mod: ad.concat([adata] * n_copies, index_unique="_", merge="same") for mod, adata in mdata.mod.items()
    }
    for adata in modalities.values():
        adata.X.data = rng.binomial(adata.X.data.astype(int), 0.8).astype(np.float32)
        adata.X.eliminate_zeros()
    repeated = md.MuData(modalities)
    repeated.obs[TRAIT] = pd.concat([mdata.obs.get(TRAIT, mdata["rna"].obs.get(TRAIT))] * n_copies).array
    return repeated


def readers(study, folder):
    """Yield the calls that read files. Methylation is made up: a file of 100,000 sites for each thousand cells."""
    rng, rna = np.random.default_rng(0), study.mdata["rna"]
    rna[: rna.n_obs // 20].to_df().T.to_csv(folder / "somatic.matrix", sep="\t", header=False)
    cells = [folder / f"cell{cell}.cov" for cell in range(rna.n_obs // 1000 + 1)]
    for path in cells:
        sites, calls = np.sort(rng.choice(5_000_000, 100_000, replace=False)) + 1, rng.integers(2, size=100_000)
        columns = {"chrom": "chr1", "start": sites, "end": sites, "rate": 100 * calls, "yes": calls, "no": 1 - calls}
        pd.DataFrame(columns).to_csv(path, sep="\t", header=False, index=False)
    yield "io.read_genes", [study.annotation], {}
    yield "io.read_motifs", [JASPAR], {}
    yield "io.read_gene_sets", [study.gene_sets], {}
    yield "io.read_somatic", [folder / "somatic.matrix"], {}
    yield "io.read_methylation", [cells], {}
    methylation = som.io.read_methylation(cells)
    yield "pp.bin_sites", [methylation], {}
    yield "pp.signed_methylation", [methylation], {"copy": True}


def steps(study):
    """Yield the steps in order. Each must have run before the next is asked for."""
    mdata = study.mdata
    peaks = {"GATA1": _some_regions(mdata["atac"])}
    yield "pp.detected_features", [mdata], {"min_fraction": 0}
    yield "tl.train", [mdata], {}
    yield "tl.metacluster", [mdata], {}
    yield "tl.stability", [mdata], {}
    yield "tl.associate", [mdata, TRAIT], {}
    yield "tl.link", [mdata, study.annotation], {}
    yield "tl.enrich_gene_sets", [mdata, study.gene_sets], {}
    yield "tl.enrich_regions", [mdata, peaks], {}
    yield "tl.tensor", [mdata], {}
    yield "tl.tensor_select", [mdata, TRAIT], {}
    if study.genome:
        yield "tl.scan_motifs", [mdata, study.genome, JASPAR], {}
        yield "tl.enrich_motifs", [mdata], {}
        yield "tl.regulators", [mdata, TRAIT], {}
        yield "tl.network", [mdata], {}
        yield "tl.validate_network", [mdata], {"chip": peaks, "known": som.get.network(mdata).head(1000)}


def _some_regions(atac):
    places = atac.var_names[::10].str.extract(r"(?P<chrom>.+)[-:_](?P<start>\d+)[-_](?P<end>\d+)")
    return places.astype({"start": int, "end": int})


def results(study, folder):
    """Yield all accessors, plots and writers."""
    mdata = study.mdata
    mdata.obsm["X_umap"] = np.random.default_rng(0).normal(size=(mdata.n_obs, 2))
    arguments = {
        "pl.metacluster": ["rna_1"],
        "pl.locus": [som.get.links(mdata, linked_only=True, correlation=False)["target"].iloc[0]],
        "pl.motif": ["GATA1"],
        "io.write_links": [folder / "links.bedpe"],
        "io.write_network": [folder / "network.graphml"],
        "io.write_regions": [folder / "regions"],
        "io.write_report": [folder / "report.html"],
    }
    options = {
        "get.weights": {"mod": "atac", "space": "data", "groupby": TRAIT},
        "get.tensor_loadings": {"mod": "rna"},
        "get.tensor_imputed": {"mod": "rna", "features": mdata["rna"].var_names[:1000]},
    }
    names = [f"{module}.{name}" for module in ("get", "pl") for name in getattr(som, module).__all__]
    for name in dict.fromkeys([*names, *arguments]):
        needs_sequence = any(word in name for word in ("motif", "network", "regulators", "activity", "validation"))
        if study.genome or not needs_sequence:
            shown = {"show": False} if name.startswith("pl.") else {}
            yield name, [mdata, *arguments.get(name, [])], options.get(name, {}) | shown


def call(name, arguments, options):
    module, function = name.split(".")
    getattr(getattr(som, module), function)(*arguments, **options)
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def command_line(study, folder):
    command = ["run", "input.h5mu", "-o", "out", "--trait", TRAIT, "--annotation", study.annotation]
    command += [
        "--gene-sets",
        study.gene_sets,
        *(["--genome", study.genome, "--motifs", JASPAR] if study.genome else []),
    ]
    subprocess.run([sys.executable, "-m", "somics", *command], cwd=folder, check=True, capture_output=True)


def case(name, n_copies, folder):
    plt.switch_backend("agg")
    som.pl.summary(som.datasets.analysed(), show=False)  # loads the kernels and the libraries
    folder.mkdir()
    study = load(name, n_copies)
    study.mdata.write(folder / "input.h5mu")
    costs = {}
    for calls in readers(study, folder), steps(study), results(study, folder):
        for function, arguments, options in calls:
            costs[function] = measure(partial(call, function, arguments, options), budget=0)[0]
    costs["write .h5mu"] = measure(lambda: study.mdata.write(folder / "result.h5mu"), budget=0)[0]
    costs["read .h5mu"] = measure(lambda: md.read_h5mu(folder / "result.h5mu"), budget=0)[0]
    costs["somics run"] = f"{measure(lambda: command_line(study, folder), budget=0)[0].seconds:.3g} s"
    shutil.rmtree(folder)
    return costs


def main(scratch):
    costs = [isolated(case, *chosen, scratch / "growth") for chosen in INPUTS.values()]
    table("Every function", "Function", *INPUTS)
    for name in costs[0]:
        row(name, *(of_input.get(name, "") for of_input in costs))
