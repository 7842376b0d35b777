"""The report's script is run, and has to give the same results."""

import runpy
from pathlib import Path

import mudata
import numpy as np
import pytest

import somics as som
from support import reports
from support.analysis import ACCESSORS, assert_same_table, simulation, steps

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # advice on small maps


def script_of(data, **options):
    return reports.content(reports.written(data, **options))["script"]


def run(script, folder, **inputs):
    """Return the script's variables."""
    (folder / "analysis.py").write_text(script, encoding="utf-8")
    return runpy.run_path(folder / "analysis.py", init_globals=inputs)


@pytest.mark.slow
def test_files_masks_seeds_and_order_are_repeated(tmp_path):
    mdata = simulation(directory=tmp_path)
    mdata["rna"].var["chosen"] = np.arange(160) % 4 > 0
    mdata.write(tmp_path / "raw.h5mu")
    some_regions = np.arange(500) % 5 < 2
    som.tl.scan_motifs(mdata["atac"], tmp_path / "genome.fa", str(tmp_path / "motifs.meme"), threshold=np.float64(2e-4))
    som.tl.train(mdata, shape=(6, 6), mask_var={"rna": "chosen"}, rng=np.random.default_rng(), n_jobs=1)
    som.tl.train(mdata, mod="atac", shape=(4, 7), mask_var=some_regions, use_rep="rna:X_som_basis", rng=None)
    som.tl.metacluster(mdata, n_clusters=range(3, 6))
    som.tl.associate(mdata, "time", reference="0h")
    som.tl.link(mdata, tmp_path / "genes.gtf", max_distance=200_000)
    som.tl.network(mdata)
    som.tl.tensor(mdata, n_comps=3, mask_var={"atac": ~some_regions})
    som.tl.tensor_select(mdata, "time")
    mdata["rna"].var["chosen"] = True

    again = run(script_of(mdata, data_path=tmp_path / "raw.h5mu"), tmp_path)["mdata"]
    for name in "features", "associations", "links", "motif_sites", "network", "tensor_features":
        assert_same_table(ACCESSORS[name](again), ACCESSORS[name](mdata))


@pytest.mark.slow
def test_every_step_with_inputs_that_were_in_memory(tmp_path):
    mdata = simulation()
    mdata.write(tmp_path / "raw.h5mu")
    truth = mdata.uns["simulation"]
    for step in steps(truth).values():
        step(mdata)
    script = script_of(mdata, data_path=tmp_path / "raw.h5mu")
    assert "# annotation = ...  # annotation of som.tl.link: 'DataFrame of length 160'" in script
    with pytest.raises(NameError, match="annotation"):
        run(script, tmp_path)

    again = run(script, tmp_path, **inputs_of(truth))["mdata"]
    for accessor in ACCESSORS.values():
        assert_same_table(accessor(again), accessor(mdata))


def inputs_of(truth):
    edges = truth["network"].astype({"source": str, "target": str, "cre": str})
    peaks = {tf: reports.peaks(cres) for tf, cres in edges.groupby("source")["cre"]}
    return {
        "annotation": truth["genes"],
        "genome": truth["genome"],
        "motifs": truth["motifs"],
        "regions": peaks,
        "gene_sets": edges[["source", "target"]],
        "chip": peaks,
        "known": edges,
    }


@pytest.mark.slow
def test_results_of_format_1_give_a_script_that_runs(tmp_path):
    path = Path(__file__).parents[1] / "store/format_1.h5mu"
    mdata = mudata.read_h5mu(path)
    script = script_of(mdata, data_path=path)
    assert "rebuilt from their settings" in script
    inputs = inputs_of(mdata.uns["simulation"])
    again = run(script, tmp_path, **inputs, gene_sets_2=inputs["gene_sets"])["mdata"]
    assert reports.content(reports.written(again))["script"].count("rebuilt") == 0  # every result is new
    assert som.get.metaclusters(again)["metacluster"].equals(som.get.metaclusters(mdata)["metacluster"])


def test_names_stay_text(tmp_path):
    code = "'\"\nraise SystemExit  # \r\\"
    rna = simulation()["rna"].copy()
    rna.var_names = [code, *rna.var_names[1:]]
    rna.obs["'); raise SystemExit  # \n"] = rna.obs["time"]
    path = tmp_path / "it's\nraise SystemExit.h5ad"
    rna.write(path)
    som.tl.train(rna, shape=(4, 5), mask_var=np.arange(160) < 70)
    som.tl.metacluster(rna, n_clusters=3)
    som.tl.associate(rna, rna.obs.columns[-1])

    again = run(script_of(rna, data_path=path), tmp_path)["adata"]
    assert code in som.get.features(again).index
    assert_same_table(som.get.associations(again), som.get.associations(rna))


def test_maps_of_different_masks_have_different_pages():
    rna = simulation()["rna"].copy()
    for n_genes in 49, 99:
        som.tl.train(rna, shape=(4, 5), mask_var=np.arange(160) < n_genes)
        content = reports.content(reports.written(rna))
        assert f"# {n_genes} of 160 features" in content["script"]
        assert ["features", f"{n_genes} of 160"] in content["settings"][0]["settings"]
