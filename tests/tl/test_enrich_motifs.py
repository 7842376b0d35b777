import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import somics as som
from support.linked import clustered, give_metaclusters
from support.motifs import library, records, regions


@pytest.fixture
def adata():
    planted = ["Alpha"] * 30 + [None] * 30 + ["Beta"] * 30 + [None] * 30 + (["Alpha"] + [None] * 7) * 30
    sequences = records(np.random.default_rng(0), planted)
    adata = regions(sequences, part=np.repeat(list("abcdef"), 60))
    som.tl.scan_motifs(adata, sequences, library())
    return adata


def calls(data, **options):
    return set(
        som.get.motif_enrichment(data, **options).query("significant")[["group", "motif"]].itertuples(False, None)
    )


def test_planted_motifs_are_called(adata):
    som.tl.enrich_motifs(adata, groupby="part")
    assert calls(adata) == {("a", "Alpha"), ("b", "Beta")}
    table = som.get.motif_enrichment(adata).set_index(["group", "motif"])
    assert table.loc[("a", "Alpha"), "count"] == adata.varm["motifs"][:60, 0].nnz


def test_unscanned_regions_take_no_part():
    sequences = records(np.random.default_rng(0), ["Alpha", None] * 50)
    wider = regions([*sequences, *(f"chr2:{i}-{i + 100}" for i in range(500))], chosen=np.arange(600) < 50)
    with pytest.warns(UserWarning, match="500 of 600"):
        som.tl.scan_motifs(wider, sequences, library())
    som.tl.enrich_motifs(wider, groupby="chosen")
    assert calls(wider) == set()


def test_zscore_is_the_published_calculation(adata):
    som.tl.enrich_motifs(adata, groupby="part", method="zscore")
    sites = som.get.motif_sites(adata, groupby="part").query("qval < 0.05")
    shares = sites.groupby(["group", "motif"])["region"].nunique().unstack(fill_value=0) / 60
    expected = pd.DataFrame(norm.sf((shares - shares.mean()) / shares.std()), shares.index, shares.columns)
    found = som.get.motif_enrichment(adata).pivot(index="group", columns="motif", values="pval")
    pd.testing.assert_frame_equal(found, expected)
    assert calls(adata) == {("a", "Alpha"), ("b", "Beta")}


def test_max_qval_decides_which_sites_count(adata):
    sites = som.get.motif_sites(adata, groupby="part")
    totals = []
    for max_qval in (0.05, 1e-12, 1.0):
        som.tl.enrich_motifs(adata, groupby="part", method="zscore", max_qval=max_qval)
        found = som.get.motif_enrichment(adata).set_index(["group", "motif"])["count"]
        expected = sites[sites["qval"] < max_qval].groupby(["group", "motif"], observed=True)["region"].nunique()
        assert found[found > 0].to_dict() == expected.to_dict()
        totals.append(found.sum())
    assert totals[1] < totals[0] <= totals[2]
    with pytest.raises(ValueError, match="max_qval goes with method='zscore'"):
        som.tl.enrich_motifs(adata, groupby="part", max_qval=0.1)


@pytest.mark.parametrize("method", ["matched", "zscore"])
def test_random_groups_are_a_control(adata, method):
    controls = []
    for n_jobs in (1, 2):
        som.tl.enrich_motifs(adata, groupby="part", method=method, n_random=10, n_jobs=n_jobs)
        controls.append(som.get.motif_enrichment(adata, control=True))
    pd.testing.assert_frame_equal(*controls)
    assert len(controls[0]) == 11
    assert controls[0]["n_significant"][0] == 2 > controls[0]["n_significant"][1:].mean()


def test_results_are_kept_per_grouping_until_the_next_scan(adata):
    adata.var["first"] = adata.var["part"] == "a"
    for groupby in ("part", "first"):
        som.tl.enrich_motifs(adata, groupby=groupby)
    assert set(som.get.motif_enrichment(adata)["groupby"]) == {"part", "first"}
    assert calls(adata, groupby="first") == {("True", "Alpha")}
    som.tl.scan_motifs(adata, dict.fromkeys(adata.var_names, "ACGT"), library())
    with pytest.raises(KeyError, match=r"som\.tl\.enrich_motifs"):
        som.get.motif_enrichment(adata)


def test_missing_steps_are_named(adata):
    with pytest.raises(KeyError, match=r"som\.tl\.train"):
        som.tl.enrich_motifs(adata)
    with pytest.raises(KeyError, match=r"som\.tl\.scan_motifs"):
        som.tl.enrich_motifs(regions(["chr1:1-100"], part=["a"]), groupby="part")


def test_without_links_metaclusters_are_tested_but_not_noise(adata):
    give_metaclusters(adata, "", np.repeat(np.arange(6), 60), noise=[1])
    som.tl.enrich_motifs(adata)
    assert calls(adata) == {("0", "Alpha")}
    som.tl.enrich_motifs(adata, include_noise=True)
    assert calls(adata) == {("0", "Alpha"), ("1", "Beta")}


def test_a_linked_metacluster_is_called_on_its_own_regions_only(tmp_path):
    rng = np.random.default_rng(0)
    # In the first program, Alpha fills the half that is linked to gene 0. In the second, Beta fills only a few regions,
    # and the program as a whole has no more of it than average.
    planted = ["Alpha"] * 150 + [None] * 150 + ["Beta"] * 12 + (["Beta"] + [None] * 7) * 36 + ["Beta", None, None] * 100
    targets = ["g0"] * 150 + ["g1"] * 150 + ["g0"] * 12 + ["g1"] * 288 + ["g2"] * 300
    sequences = records(rng, planted)
    mdata = clustered({"rna": [0, 1, 2], "atac": np.repeat([0, 1, 2], 300)}, rna=["g0", "g1", "g2"], atac=sequences)
    som.tl.link(mdata, pairs=pd.DataFrame({"source": list(sequences), "target": targets}))
    som.tl.scan_motifs(mdata, sequences, library())
    som.tl.enrich_motifs(mdata, n_random=2)
    mdata.write(tmp_path / "result.h5mu")

    linked = som.get.links(mdata).set_index("source")["linked_metacluster"].loc[list(sequences)]
    enriched, sibling, small = linked.iloc[[0, 150, 300]]
    found = calls(mudata.read_h5mu(tmp_path / "result.h5mu"))
    assert {(enriched.split("|")[0], "Alpha"), (enriched, "Alpha"), (small, "Beta")} <= found
    assert (small.split("|")[0], "Beta") not in found
    assert sibling not in {group for group, _ in found}
    assert set(som.get.motif_enrichment(mdata)["level"]) == {"metacluster", "linked"}
