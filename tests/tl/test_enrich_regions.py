import anndata as ad
import numpy as np
import pytest

import somics as som
from support.motifs import library, random_dna, regions


def test_overlap_is_called_but_not_where_length_explains_it(tmp_path):
    rng = np.random.default_rng(0)
    lengths = rng.integers(100, 2000, 2000)
    names = [f"chr1:{3000 * i}-{3000 * i + length}" for i, length in enumerate(lengths)]
    adata = regions(names, part=np.where(lengths > 1700, "long", np.where(np.arange(2000) < 200, "bound", "rest")))
    bound = [f"1:{3000 * i}-{3000 * i + 10}" for i in np.flatnonzero(adata.var["part"] == "bound")]
    (tmp_path / "anywhere.bed").write_text("".join(f"1\t{at}\t{at + 1}\n" for at in rng.integers(6_000_000, size=2000)))
    som.tl.enrich_regions(adata, {"ChIP/a": bound}, groupby="part")
    som.tl.enrich_regions(adata, tmp_path / "anywhere.bed", groupby="part")
    adata.write(tmp_path / "result.h5ad")

    table = som.get.region_enrichment(ad.read_h5ad(tmp_path / "result.h5ad"))
    assert set(table["term"]) == {"ChIP/a", "anywhere"}
    assert table.query("significant")[["group", "term", "count"]].to_numpy().tolist() == [
        ["bound", "ChIP/a", len(bound)]
    ]


@pytest.mark.parametrize("sequence_from", [None, "genome", "scan"])
def test_gc_is_matched_where_the_sequence_is_known(sequence_from):
    rng = np.random.default_rng(0)
    gc = rng.uniform(0.2, 0.8, 600)
    sequences = {f"chr1:{500 * i}-{500 * i + 400}": random_dna(rng, 400, share) for i, share in enumerate(gc)}
    adata = regions(sequences, rich=gc > 0.65)
    if sequence_from == "scan":
        som.tl.scan_motifs(adata, sequences, library())
    islands = {"islands": adata.var_names[rng.random(600) < gc**2]}
    som.tl.enrich_regions(adata, islands, groupby="rich", genome=sequences if sequence_from == "genome" else None)
    assert som.get.region_enrichment(adata)["significant"].item() == (sequence_from is None)


def test_a_set_on_other_contigs_is_named():
    with pytest.raises(ValueError, match="the set 'ChIP'"):
        som.tl.enrich_regions(regions(["chr1:100-200"], part=["a"]), {"ChIP": ["NC_000001.11:1-5"]}, groupby="part")
