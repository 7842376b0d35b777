import gzip
import re

import h5py
import mudata as md
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

import somics as som
from somics.cli import main


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    mdata = som.datasets.simulate(n_cells=360, n_genes=400, n_regions=1600, n_tfs=4, directory=folder)
    mdata.write(folder / "both.h5mu")
    for mod, adata in mdata.mod.items():
        adata.write(folder / f"{mod}.h5ad")
    programs = mdata["rna"].var.groupby("program").groups
    (folder / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in programs.items()))
    (folder / "human.gmt").write_text("set\t\tTP53\tMYC\n")
    (folder / "broken.h5mu").write_text("not HDF5")
    mdata.obs[["hours"]].rename(columns={"hours": "age"}).to_csv(folder / "cells.csv")
    (folder / "pairs.csv").write_text("source,target\nchr1:100-600,TP53\n")
    write_10x(mdata, folder)
    return folder


def write_10x(mdata, folder):
    counts = sp.hstack([adata.X for adata in mdata.mod.values()], format="csr").astype(np.int32)
    names = [*mdata["rna"].var_names, *mdata["atac"].var_names]
    kinds = ["Gene Expression"] * mdata["rna"].n_vars + ["Peaks"] * mdata["atac"].n_vars
    (folder / "matrix").mkdir()
    with gzip.open(folder / "matrix/matrix.mtx.gz", "wb") as handle:
        scipy.io.mmwrite(handle, counts.T)
    for name, rows in {"features": zip(names, names, kinds, strict=True), "barcodes": mdata.obs_names}.items():
        pd.DataFrame(rows).to_csv(folder / f"matrix/{name}.tsv.gz", sep="\t", header=False, index=False)
    with h5py.File(folder / "matrix.h5", "w") as file:
        parts = {"data": counts.data, "indices": counts.indices, "indptr": counts.indptr, "shape": counts.shape[::-1]}
        texts = {"id": names, "name": names, "feature_type": kinds, "genome": ["sim"] * len(names)}
        texts = {f"features/{name}": values for name, values in texts.items()} | {"barcodes": mdata.obs_names}
        for name, values in (parts | {name: np.array(values, dtype="S") for name, values in texts.items()}).items():
            file[f"matrix/{name}"] = values


def run(arguments, output):
    return main(["run", *arguments.split(), "--output", str(output)])


def test_demo_finds_the_planted_network(tmp_path, capsys):
    assert main(["demo", "--output", str(tmp_path)]) == 0
    precision, recall = re.search(r"all factors .* precision (\S+), recall (\S+)", capsys.readouterr().out).groups()
    assert float(precision) >= 0.9
    assert float(recall) >= 0.7
    assert {"maps.png", "network.png", "report.html"} <= {path.name for path in tmp_path.iterdir()}
    assert len(som.get.network(md.read_h5mu(tmp_path / "result.h5mu"))) == len(pd.read_table(tmp_path / "network.tsv"))


def test_demo_spares_other_results(tmp_path):
    (tmp_path / "result.h5mu").write_text("mine")
    assert main(["demo", "--output", str(tmp_path)]) == 1
    assert (tmp_path / "result.h5mu").read_text() == "mine"


def test_run_does_every_step_that_it_has_inputs_for(files, tmp_path, monkeypatch):
    monkeypatch.chdir(files)
    before = (files / "both.h5mu").read_bytes()
    steps = "--trait time --annotation genes.gtf --genome genome.fa --motifs motifs.meme --gene-sets sets.gmt"
    assert run(f"both.h5mu {steps} --shape rna=8x10 --n-clusters 4-9", tmp_path / "out") == 0

    result = md.read_h5mu(tmp_path / "out/result.h5mu")
    assert result["rna"].uns["som"]["params"]["shape"].tolist() == [8, 10]
    tables = {path.stem: pd.read_table(path) for path in (tmp_path / "out").glob("*.tsv")}
    assert len(tables) == 10
    assert all(map(len, tables.values()))
    assert (files / "both.h5mu").read_bytes() == before


@pytest.mark.parametrize("inputs", ["rna.h5ad atac.h5ad", "matrix", "matrix.h5"])
def test_every_kind_of_input_gives_the_same_map(files, tmp_path, monkeypatch, inputs):
    monkeypatch.chdir(files)
    assert run(f"{inputs} --traits cells.csv --no-tensor", tmp_path / "out") == 0
    expected, result = som.tl.train(md.read_h5mu("both.h5mu"), copy=True), md.read_h5mu(tmp_path / "out/result.h5mu")
    for mod in "rna", "atac":
        np.testing.assert_array_equal(result[mod].varm["som"]["unit"], expected[mod].varm["som"]["unit"])
    assert set(som.get.associations(result)["trait"]) == {"age"}


def test_somatic_files(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(data_dir / "somatic_run")
    assert run("b3.matrix --samples sample.list --traits traits.tsv --shape 6x8", tmp_path / "out") == 0
    assert (pd.read_table(tmp_path / "out/associations.tsv").query("trait == 'Ikaros'")["padj"] < 0.05).any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.h5mu", "does not exist"),
        ("broken.h5mu", "cannot be read"),
        ("rna.h5ad rna.h5ad", "Name them"),
        ("both.h5mu --trait colour", "No column 'colour'"),
        ("both.h5mu --annotation absent.gtf", "absent.gtf"),
        ("both.h5mu --gene-sets human.gmt", "Check the species"),
        ("both.h5mu --genome genome.fa", "go together"),
        ("both.h5mu --genome genome.fa --motifs genes.gtf", "genes.gtf"),
        ("both.h5mu --shape dna=4x4", "No modality 'dna'"),
        ("both.h5mu --pairs pairs.csv", "No target of pairs.csv"),
        ("both.h5mu --shape 2x2 --n-clusters 9", "1 to 4 metaclusters"),
        ("both.h5mu --layer counts", "No layer 'counts'"),
        ("both.h5mu --covariate hours", "need a trait"),
    ],
)
def test_bad_input_is_one_line_before_training(files, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(files)
    assert run(arguments, tmp_path / "out") == 1
    printed = capsys.readouterr().err
    assert cause in printed.splitlines()[-1]
    assert "Training" not in printed
    assert not list(tmp_path.iterdir())


def test_a_sample_sheet_replaces_the_old_trait_in_every_step(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mdata = md.read_h5mu(files / "both.h5mu")
    hours = mdata.obs["hours"].copy()
    mdata.obs[["hours", "sample"]].drop_duplicates().to_csv("samples.csv", index=False)
    for holder in mdata, *mdata.mod.values():
        holder.obs["hours"] = 1.0
    mdata.write("old.h5mu")
    assert run("old.h5mu --traits samples.csv --sample-key sample --shape 3x4 --topology plane", "out") == 0
    result = md.read_h5mu("out/result.h5mu")
    assert result["rna"].obs["hours"].tolist() == hours.tolist()
    assert som.get.tensor_factors(result, trait="hours")["selected"].any()


def test_an_existing_result_is_never_replaced(files, tmp_path):
    (tmp_path / "result.h5mu").write_text("mine")
    assert run(str(files / "both.h5mu"), tmp_path) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
