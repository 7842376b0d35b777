import re
from pathlib import Path

import matplotlib.pyplot as plt
import mudata as md
import pytest

import somics as som


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_the_example_runs(tmp_path, monkeypatch):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})
    plt.close("all")
    assert len(som.get.network(md.read_h5mu("result.h5mu"), root="Ikzf1")) > 50
