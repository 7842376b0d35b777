import gzip
import os
import re
import runpy
import shutil
import signal
import tempfile
import time
from pathlib import Path

import anndata as ad
import h5py
import mudata as md
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from Bio import SeqIO

import somics as som
from somics.cli import _output, _run, main
from somics.cli._cell_ranger import read_cell_ranger
from support import reports
from support.analysis import assert_same_table
from support.downloads import publish
from support.samples import two_bit

pytestmark = pytest.mark.filterwarnings("always::UserWarning")  # the commands print them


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
    types = np.repeat(["Gene Expression", "Peaks"], [mdata["rna"].n_vars, mdata["atac"].n_vars])
    var = pd.DataFrame({"feature_types": types}, index=mdata.var_names)
    ad.AnnData(sp.hstack([adata.X for adata in mdata.mod.values()], format="csr"), mdata.obs, var).write(
        folder / "mixed.h5ad"
    )
    mdata["rna"][:, :0].copy().write(folder / "empty.h5ad")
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
    printed = capsys.readouterr().out
    precision, recall = re.search(r"all TFs: .* precision (\S+), recall (\S+)", printed).groups()
    assert "Ikzf1" in printed.partition("Regulators of time")[2].partition("planted")[0]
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
    assert len(tables) == 12
    assert (tmp_path / "out/links.bedpe").stat().st_size
    assert all(map(len, tables.values()))
    assert (files / "both.h5mu").read_bytes() == before

    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<title>both.h5mu</title>" in page
    (tmp_path / "analysis.py").write_text(reports.content(page)["script"], encoding="utf-8")
    again = runpy.run_path(tmp_path / "analysis.py")["mdata"]
    for accessor in som.get.network, som.get.gene_set_enrichment, som.get.regulators, som.get.tensor_features:
        assert_same_table(accessor(again), accessor(result))


def test_run_passes_the_design_on(files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(files)
    steps = "--trait time --reference 0h --test-cells --values counts --genome genome.fa --motifs motifs.meme"
    assert run(f"both.h5mu {steps} --shape 6x6 --n-clusters 5 --title B<3", tmp_path / "out") == 0
    assert "<title>B&lt;3</title>" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Regulators of time" in capsys.readouterr().out
    for name in "associations", "regulators":
        assert set(pd.read_table(tmp_path / f"out/{name}.tsv")["group"]) == {"4h", "8h", "12h", "16h", "20h"}
    (stored,) = md.read_h5mu(tmp_path / "out/result.h5mu").uns["motifs"]["steps"].values()
    assert stored["params"]["sample_key"] is None


@pytest.mark.parametrize("inputs", ["rna.h5ad atac.h5ad", "matrix", "matrix.h5", "mixed.h5ad"])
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
        ("both.h5mu --genome hg38 --motifs jaspar", "--build hg38"),
        ("both.h5mu --annotation GRCm38", "som.datasets.annotation('mm10')"),
        ("empty.h5ad atac.h5ad", "'rna' has no features"),
        ("matrix.h5 --trait cell_type", "--traits FILE"),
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


def test_from_cell_rangers_folder_and_a_build_to_the_report(files, tmp_path, monkeypatch, served):
    monkeypatch.chdir(tmp_path)
    clustering = Path("outs/analysis/clustering/gex/graphclust")
    clustering.mkdir(parents=True)
    shutil.copyfile(files / "matrix.h5", "outs/filtered_feature_bc_matrix.h5")
    Path("outs/raw_feature_bc_matrix.h5").write_text("not the cells")
    mdata = md.read_h5mu(files / "both.h5mu")
    (mdata.obs["time"].cat.codes + 1).rename("Cluster").to_csv(clustering / "clusters.csv", index_label="Barcode")
    contigs = {record.id: str(record.seq) for record in SeqIO.parse(files / "genome.fa", "fasta")}
    publish(served / "mm10/bigZips/mm10.2bit", two_bit(contigs), "md5sum.txt")
    genes = gzip.compress((files / "genes.gtf").read_bytes())
    publish(served / "Gencode_mouse/release_M25/gencode.vM25.annotation.gtf.gz", genes, "MD5SUMS")

    given = f"--motifs {files / 'motifs.meme'} --gene-sets {files / 'sets.gmt'} --no-tensor"
    assert main(f"run outs --build mm10 --trait gex_graphclust {given}".split()) == 0
    found = pd.read_table("somics-result/network.tsv")
    assert len(found.merge(mdata.uns["simulation"]["network"], on=["source", "target"])) > len(found) / 2
    assert pd.read_table("somics-result/associations.tsv")["group"].nunique() == mdata.obs["time"].nunique()
    assert Path("somics-result/report.html").exists()


@pytest.mark.parametrize(
    ("name", "text", "feature"),
    [
        ("peaks.bed", "chr1\t100\t600\nchr1\t700\t900\n", "chr1:700-900"),
        ("features.tsv", "E1\tA\tGene Expression\nE2\tA\tGene Expression\n", "A-1"),
        ("GSM1_genes.tsv.gz", "E1\tA\nE2\tNA\n", "NA"),
    ],
)
def test_matrix_folders_of_each_pipeline_and_of_geo(tmp_path, name, text, feature):
    prefix, suffix = re.fullmatch(r"(GSM1_)?\w+\.\w+(\.gz)?", name).groups("")
    matrix = "%%MatrixMarket matrix coordinate integer general\n2 3 1\n2 3 7\n"
    texts = {name: text, f"{prefix}barcodes.tsv{suffix}": "a\nb\nc\n", f"{prefix}matrix.mtx{suffix}": matrix}
    for file, content in texts.items():
        (tmp_path / file).write_bytes(gzip.compress(content.encode()) if suffix else content.encode())
    counts = read_cell_ranger(tmp_path).to_df()
    assert counts.loc["c", feature] == counts.to_numpy().sum() == 7


def test_the_h5_file_of_cell_ranger_2(tmp_path):
    with h5py.File(tmp_path / "filtered_gene_bc_matrices_h5.h5", "w") as file:
        parts = {"data": [7], "indices": [1], "indptr": [0, 1], "shape": [2, 1]}
        for name, values in (parts | {"barcodes": [b"a"], "genes": [b"E1", b"E2"], "gene_names": [b"A", b"B"]}).items():
            file[f"mm10/{name}"] = np.array(values)
    assert read_cell_ranger(tmp_path).to_df().to_dict() == {"A": {"a": 0}, "B": {"a": 7}}


@pytest.fixture
def untrained(files, tmp_path, monkeypatch):
    """Run in an empty folder without the analysis, and return the arguments that it was given."""
    calls = []
    monkeypatch.setattr(_run, "_analyse", lambda inputs, *_: calls.append(inputs))
    monkeypatch.setattr(_output, "_write_report_and_tables", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    return calls


def test_file_names_in_a_sample_sheet_are_not_tested(files, untrained, capsys):
    sheet = md.read_h5mu(files / "both.h5mu").obs[["sample", "time"]].drop_duplicates()
    sheet.assign(fastq=sheet["sample"].astype(str) + ".fq.gz").to_csv("sheet.csv", index=False)
    assert run(f"{files / 'both.h5mu'} --traits sheet.csv --sample-key sample", "out") == 0
    assert untrained[0].traits == ["time"]
    assert "'fastq' cannot be tested" in capsys.readouterr().err


def test_barcodes_that_differ_by_a_suffix_are_named(files, untrained, capsys):
    atac = ad.read_h5ad(files / "atac.h5ad")
    atac.obs_names += "-1"
    atac.write("atac.h5ad")
    assert run(f"{files / 'rna.h5ad'} atac.h5ad", "out") == 0
    assert "differ only by a prefix or suffix" in capsys.readouterr().err


def test_an_empty_folder_stays_the_same_folder(files, untrained):
    Path("lost+found").mkdir()
    assert run(str(files / "rna.h5ad"), ".") == 0
    assert sorted(path.name for path in Path().iterdir()) == ["lost+found", "result.h5mu"]  # through the shell's folder


def test_a_crash_of_hdf5_is_one_line_and_the_result_goes_elsewhere(files, untrained, tmp_path, monkeypatch, capsys):
    write = md.MuData.write

    def crash_in_out(mdata, path):
        write(mdata, path)
        if "out" in path.parts:
            os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(md.MuData, "write", crash_in_out)
    monkeypatch.setattr(_output, "_write_report_and_tables", lambda _, folder, __: (folder / "report.html").touch())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run(str(files / "rna.h5ad"), "out") == 1
    saved = re.fullmatch(
        r"somics: error: .*disk is full.* saved as (\S+) instead.", capsys.readouterr().err.splitlines()[-1]
    )
    assert md.read_h5mu(saved[1]).n_obs == 360
    assert not Path("out").exists()


def test_a_failed_report_leaves_the_result(files, untrained, monkeypatch, capsys):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(_output, "_write_report_and_tables", fail)
    assert run(str(files / "rna.h5ad"), "out") == 1
    assert "The analysis is in" in capsys.readouterr().err
    assert md.read_h5mu("out/result.h5mu").n_obs == 360


def test_sigterm_while_writing_leaves_nothing(files, untrained, monkeypatch):
    test_process = os.getpid()

    def terminate(mdata, path):
        path.write_text("half")
        os.kill(test_process, signal.SIGTERM)
        time.sleep(60)

    monkeypatch.setattr(md.MuData, "write", terminate)
    assert run(str(files / "rna.h5ad"), "out") == 128 + signal.SIGTERM
    assert not list(Path().iterdir())
