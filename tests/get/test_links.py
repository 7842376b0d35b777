import mudata
import numpy as np
import pandas as pd
import pytest

import somics as som
from somics._results.associations import association_draft
from somics._results.links import linked_genes, stored_links
from somics._results.maps import stored_metaclusters
from somics._store.results import store
from support.linked import GENES, REGIONS, clustered, features, small


@pytest.fixture
def mdata():
    return som.tl.link(small(), GENES, copy=True)


@pytest.mark.parametrize("unobserved", [0, 0.3])
def test_correlation_is_pearson_over_shared_cells_by_name(unobserved):
    rng = np.random.default_rng(0)
    rna, atac = features("ABCD", 300, seed=1), features(REGIONS, 280, seed=2)[::-1][10:].copy()
    rna.X[:, 1] = 0.1
    for adata in (rna, atac):
        adata.X[rng.random(adata.shape) < unobserved] = np.nan
    links = som.get.links(som.tl.link(clustered(rna=rna, atac=atac), GENES, rule="two_nearest", copy=True))
    expected = [
        0 if gene == "B" else atac.to_df()[region].corr(rna.to_df()[gene])
        for region, gene in zip(links["source"], links["target"], strict=True)
    ]
    np.testing.assert_allclose(links["correlation"], expected, atol=1e-9)


def test_unpaired_cells_have_no_correlation():
    rna = features("AB")
    rna.obs_names = "other_" + rna.obs_names
    assert "correlation" not in som.get.links(som.tl.link(clustered(rna=rna, atac=REGIONS), GENES, copy=True))


@pytest.mark.parametrize("name", ["saved.h5mu", "saved.zarr"])
def test_links_follow_saving_subsetting_and_renaming(mdata, tmp_path, name):
    before = som.get.links(mdata)
    write, read = (mdata.write, mudata.read_h5mu) if name.endswith("h5mu") else (mdata.write_zarr, mudata.read_zarr)
    write(tmp_path / name)
    mdata = read(tmp_path / name)
    pd.testing.assert_frame_equal(som.get.links(mdata), before)
    mdata.mod["rna"] = mdata["rna"][:, ["D", "A"]].copy()
    mdata["rna"].var_names = ["d", "a"]
    expected = before[before["target"] != "B"].assign(target=["a", "a", "d"]).reset_index(drop=True)
    pd.testing.assert_frame_equal(som.get.links(mdata), expected)
    assert som.get.linked_metaclusters(mdata)["linked_metacluster"].tolist() == ["atac_0|rna_0", "atac_1|rna_0"]
    assert linked_genes(mdata, "som", "atac").tolist() == ["a", "a", "", "", "d", ""]
    loci = stored_links(mdata, "som")[0].loci
    assert loci[["target", "chrom", "tss"]].to_numpy().tolist() == [[1, "chr1", 10_000], [0, "chr2", 10_000]]


def test_sizes_without_associations(mdata):
    table = som.get.linked_metaclusters(mdata)
    assert table[["n_links", "n_sources", "n_targets"]].to_numpy().tolist() == [[2, 2, 2], [1, 1, 1], [1, 1, 1]]
    assert table["dynamic"].isna().all()
    with pytest.raises(KeyError, match=r"som\.tl\.associate"):
        som.get.linked_metaclusters(mdata, trait="time")


def test_dynamic_needs_both_sides_for_one_trait(mdata):
    effects = {("atac", "time"): [1, 0], ("rna", "time"): [-1, 0.1], ("atac", "dose"): [0, 1], ("rna", "dose"): [0, 0]}
    for (mod, trait), effect in effects.items():
        table = pd.DataFrame({"metacluster": [0, 1], "group": "", "effect": effect, "padj": 0.01})
        store(mdata, [association_draft(stored_metaclusters(mdata, "som")[mod], {"trait": trait}, table, table[:0])])

    def dynamic(**arguments):
        return som.get.linked_metaclusters(mdata, **arguments).query("dynamic")["linked_metacluster"].tolist()

    assert dynamic() == dynamic(trait="time") == ["atac_0|rna_0"]
    assert dynamic(min_effect=0.05) == ["atac_0|rna_0", "atac_0|rna_1"]
    assert dynamic(trait="dose") == dynamic(alpha=0.001) == []
