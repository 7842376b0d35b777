"""The code on the pages of the manual runs as it stands."""

import re
from pathlib import Path

import numpy as np
import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_decoupler_scores_cells_with_the_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "scverse.md").read_text(encoding="utf-8")
    variables = {}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, flags=re.DOTALL | re.MULTILINE)), variables)
    # Ikzf1 is switched on over time, and its own mRNA does not show it.
    assert np.corrcoef(variables["ikzf1"], variables["rna"].obs["hours"])[0, 1] > 0.5
