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
    return som.tl.link(small(), GENES, rule="nearest", copy=True)


@pytest.mark.parametrize("unobserved", [0, 0.3])
def test_correlation_is_pearson_over_shared_cells_by_name_given_their_depths(unobserved):
    rng = np.random.default_rng(0)
    rna, atac = features("ABCD", 300, seed=1), features(REGIONS, 280, seed=2)[::-1][10:].copy()
    rna.X[:, 1] = 0.1
    for adata in (rna, atac):
        adata.X[rng.random(adata.shape) < unobserved] = np.nan
    links = som.get.links(som.tl.link(clustered(rna=rna, atac=atac), GENES, rule="two_nearest", copy=True))
    values = pd.concat([atac.to_df(), rna.to_df()], axis=1, join="inner").astype(float)
    if not unobserved:  # values with gaps have no depth
        depths = np.column_stack([np.ones(len(values)), values[REGIONS].sum(axis=1), values[list("ABCD")].sum(axis=1)])
        values -= depths @ np.linalg.lstsq(depths, values)[0]
    expected = [
        0 if gene == "B" else values[region].corr(values[gene])
        for region, gene in zip(links["source"], links["target"], strict=True)
    ]
    np.testing.assert_allclose(links["correlation"], expected, atol=1e-6)


@pytest.mark.parametrize("log", [False, True])
def test_independent_features_do_not_correlate_through_depth(log):
    rng = np.random.default_rng(0)
    genes = pd.DataFrame({"gene_name": [f"g{n}" for n in range(300)], "chrom": "1", "tss": np.arange(300) * 10**4})
    mods = {"rna": features(genes["gene_name"], 500), "atac": features([f"1:{x}-{x + 99}" for x in genes["tss"]], 500)}
    depth = rng.lognormal(0, 0.7, (500, 1))
    for adata in mods.values():
        adata.X = rng.poisson(depth * rng.gamma(2, 0.3, 300)).astype(np.float32)
        if log:
            adata.X = np.log1p(1e4 * adata.X / adata.X.sum(axis=1, keepdims=True))
    links = som.get.links(som.tl.link(clustered(**mods), genes.assign(strand="+"), copy=True))
    assert mods["rna"].to_df().corrwith(mods["atac"].to_df().set_axis(genes["gene_name"], axis=1)).median() > 0.04
    assert abs(links["correlation"].median()) < 0.01


def test_a_groups_scores_follow_where_each_region_is_open():
    mdata = small()
    mdata.obs["dose"] = np.repeat([0.0, 3.0], 6)
    mdata["atac"].X = np.ones(mdata["atac"].shape, dtype=np.float32)
    mdata["atac"].X[:, :2] = np.repeat([[0, 8], [8, 0]], 6, axis=0)
    som.tl.link(mdata, GENES)
    overall = som.get.links(mdata)
    change = np.sign((som.get.links(mdata, trait="dose", group=3)["score"] - overall["score"]).round(6))
    assert change.groupby(overall["source"], sort=False).mean().tolist() == [1, -1, 0, 0, 0]
    for arguments, error in [({"trait": "dose"}, "needs `group=`"), ({"group": 3}, "needs `trait=`")]:
        with pytest.raises(ValueError, match=error):
            som.get.links(mdata, **arguments)
    with pytest.raises(KeyError, match=r"No group '5'.*'0', '3'"):
        som.get.links(mdata, trait="dose", group=5)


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
    pd.testing.assert_frame_equal(som.get.links(mdata, correlation=False), expected.drop(columns="correlation"))
    assert som.get.linked_metaclusters(mdata)["linked_metacluster"].tolist() == ["atac_0|rna_0", "atac_1|rna_0"]
    assert linked_genes(mdata, "som", "atac").tolist() == ["a", "a", "", "", "d", ""]
    loci = stored_links(mdata, "som")[0].loci
    assert loci[["target", "chrom", "tss"]].to_numpy().tolist() == [[1, "chr1", 10_000], [0, "chr2", 10_000]]


def test_sizes_without_associations(mdata):
    table = som.get.linked_metaclusters(mdata)
    assert table[["n_links", "n_sources", "n_targets"]].to_numpy().tolist() == [[2, 2, 2], [1, 1, 1], [1, 1, 1]]
    np.testing.assert_allclose(table["fold"], [2 / (3 * 3 / 4), 1 / (3 * 1 / 4), 1 / (1 * 3 / 4)])
    assert table["dynamic"].isna().all()
    with pytest.raises(KeyError, match=r"som\.tl\.associate"):
        som.get.linked_metaclusters(mdata, trait="time")


def test_dynamic_needs_both_sides_to_change_in_the_same_groups_and_several_links():
    regions = [f"chr1:{n}000-{n}100" for n in range(1, 17)]
    mdata = clustered({"atac": np.repeat([0, 1, 2, 3], [5, 5, 5, 1]), "rna": [0]}, rna="A", atac=regions)
    som.tl.link(mdata, pairs=pd.DataFrame({"source": regions, "target": "A"}))
    effects = {
        ("rna", "time"): [[-1, -0.3]],
        ("atac", "time"): [[1, 0], [0.3, 1], [0.1, 0], [1, 0]],
        ("rna", "dose"): [[0, 0]],
        ("atac", "dose"): [[0, 0], [1, 0], [0, 0], [0, 0]],
    }
    for (mod, trait), effect in effects.items():
        table = pd.DataFrame(effect, columns=["a", "b"]).rename_axis(index="column", columns="group")
        table = table.stack().rename("effect").reset_index().assign(padj=0.01)
        store(mdata, [association_draft(stored_metaclusters(mdata, "som")[mod], {"trait": trait}, table, table[:0])])

    def dynamic(**arguments):
        return som.get.linked_metaclusters(mdata, **arguments).query("dynamic")["linked_metacluster"].tolist()

    assert dynamic() == dynamic(trait="time") == ["atac_0|rna_0"]
    assert dynamic(min_effect=0.05) == ["atac_0|rna_0", "atac_2|rna_0"]
    assert dynamic(trait="dose") == dynamic(alpha=0.001) == []
