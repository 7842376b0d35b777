import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from support import shared

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def count_pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def supply_cortex_files(folder):
    """Fill the download cache, so that the notebook needs no network."""
    data = shared.require("data")
    for path in [*(data / "snare_cortex/upstream").iterdir(), data / "annotation/GREATv4.genes.mm10.tsv.gz"]:
        shutil.copyfile(path, folder / path.name)
    (folder / "GO_BP_mouse.gmt.gz").symlink_to(data / "genesets/GO_BP_mouse.gmt.gz")


def supply_cell_line_files(folder):
    data = shared.require("data")
    shutil.copy(data / "annotation/GREATv4.genes.hg38.tsv.gz", folder)
    for path in (data / "snare_cellmix").iterdir():
        (folder / path.name).symlink_to(path)


@pytest.mark.slow
@every_notebook
def test_it_runs_and_draws_its_pictures(path, tmp_path, monkeypatch):
    if path.stem == "1_cortex":
        supply_cortex_files(tmp_path)
    if path.stem == "5_regulators":
        supply_cell_line_files(tmp_path)
    monkeypatch.setenv("SOMICS_DATA", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    n_pictures = count_pictures(notebook)

    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    assert count_pictures(notebook) == n_pictures


@every_notebook
def test_it_is_saved_small_and_with_clean_outputs(path):
    """The manual shows the saved outputs."""
    notebook = nbformat.read(path, as_version=4)
    assert count_pictures(notebook) > 0
    assert path.stat().st_size < 1_200_000
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
