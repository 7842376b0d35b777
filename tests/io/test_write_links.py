import pandas as pd
import pytest

import somics as som
from support.linked import GENES, REGIONS, small


def test_bedpe_runs_from_regions_to_the_tss(tmp_path):
    mdata = som.tl.link(small(), GENES, copy=True)
    som.io.write_links(mdata, tmp_path / "links.bedpe", min_score=0.2)
    rows = pd.read_csv(tmp_path / "links.bedpe", sep="\t", header=None)
    links = som.get.links(mdata).query("score >= 0.2")
    assert len(rows) == len(links) < len(som.get.links(mdata))
    assert rows.iloc[0].tolist() == [
        "chr1",
        9000,
        9200,
        "chr1",
        10_000,
        10_001,
        "A",
        round(links["score"][0], 4),
        ".",
        "+",
    ]


def test_pairs_have_no_tss(tmp_path):
    mdata = som.tl.link(small(), pairs=pd.DataFrame({"source": REGIONS[:1], "target": "A"}), copy=True)
    with pytest.raises(ValueError, match="no TSS"):
        som.io.write_links(mdata, tmp_path / "links.bedpe")
    assert not list(tmp_path.iterdir())
