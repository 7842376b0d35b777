"""Run the Python blocks of docs/published.md as they stand, but for fewer epochs and trials."""

import re
from pathlib import Path

import numpy as np
import pytest

import somics as som

PAGE = Path(__file__).parents[1] / "docs/published.md"
MAPS, TENSOR = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def run(block):
    variables = {}
    exec(re.sub(r"\b(n_epochs|n_trials)=\d+", r"\1=2", block), variables)
    return variables


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_coverage_files(met, folder):
    """Write a Bismark coverage file for each cell, with one read at each observed site."""
    folder.mkdir()
    sites = met.var_names.str.extract(r"(?P<chrom>.+)_(?P<start>\d+)").eval("end = start")
    for cell, calls in zip(met.obs_names, met.X.toarray(), strict=True):
        table = sites.assign(percent=100 * (calls > 0), methylated=1 * (calls > 0), unmethylated=1 * (calls < 0))
        table[calls != 0].to_csv(folder / f"{cell}.cov.gz", sep="\t", header=False, index=False)


@pytest.mark.filterwarnings("ignore:In modality")  # the diagnostics of maps that had two epochs
def test_linked_maps(tmp_path):
    simulated = som.datasets.simulate(n_cells=200, n_times=2, rna_mean=4, atac_mean=1, paired=False, directory=tmp_path)
    planted = simulated.uns["simulation"]["network"].query("source == 'Ikzf1'")
    for name, adata in simulated.mod.items():
        adata.write_h5ad(f"{name}.h5ad")
    for time, rpkm in {"0h": 2, "24h": 5}.items():
        track = planted["cre"].str.split("-", expand=True).assign(rpkm=rpkm)
        track.to_csv(f"ikaros_{time}.bedGraph", sep="\t", header=False, index=False)

    result = run(MAPS)

    mdata = result["mdata"]
    assert 20 <= mdata["rna"].var["som_metacluster"].nunique() <= 50
    assert 80 <= mdata["atac"].var["som_metacluster"].nunique() <= 120
    assert result["targets"]["target"].isin(planted["target"]).mean() > 0.5
    chip = som.get.validation(mdata)
    assert (chip["fold"] > 2).all()
    assert chip["n_up"].tolist() == chip["n_supported"].tolist()


def test_tensor(tmp_path):
    simulated, other = (som.datasets.simulate(n_cells=100, rna_mean=4, methylation=True, rng=seed) for seed in (0, 1))
    rna = simulated["rna"]
    rna.obs["stage"] = rna.obs["time"]
    rna[10:].write_h5ad("rna.h5ad")  # as in the second data set, some cells lack RNA
    other["met"].obs_names = simulated["met"].obs_names
    write_coverage_files(simulated["met"], tmp_path / "cpg")
    write_coverage_files(other["met"], tmp_path / "gpc")

    result = run(TENSOR)

    factors = result["mdata"].obsm["X_tensor"]
    np.testing.assert_allclose(factors.T @ factors, np.eye(30), atol=1e-4)
    assert np.isfinite(result["mdata"].obsm["X_umap"]).all()
    assert len(result["genes"]) > 0
