import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, fisher_exact

import somics as som
from somics._results.gene_sets import stored_gene_sets
from support.linked import GENES, clustered, features, give_metaclusters, small

NAMES = np.array([f"Gene{number}" for number in range(200)])
CODES = np.arange(200) // 40 - 1
SETS = {
    "planted": NAMES[45:70],
    "a/b <i>": NAMES[::7],
    "upper": [*np.char.upper(NAMES[70:130]), "ABSENT"],
    "off the map": NAMES[:40],
}


@pytest.fixture
def adata():
    return give_metaclusters(features(NAMES), "", CODES)


def test_pvalues_are_fishers_against_the_genes_on_the_map(adata):
    som.tl.enrich_gene_sets(adata, SETS)
    table = som.get.gene_set_enrichment(adata, genes=True)
    assert len(table) == 4 * 3
    assert table.loc[0, ["group", "term"]].tolist() in (["0", "planted"], ["1", "upper"])
    for row in table.itertuples():
        in_group = (int(row.group) == CODES)[40:]
        in_set = np.isin(np.char.upper(NAMES), np.char.upper(SETS[row.term]))[40:]
        expected = fisher_exact(pd.crosstab(in_group, in_set), alternative="greater").pvalue
        assert row.pval == pytest.approx(expected, rel=1e-9, abs=0)
        assert row.fold == pytest.approx(in_set[in_group].mean() / in_set.mean())
        assert row.genes == ", ".join(NAMES[40:][in_group & in_set])
    np.testing.assert_allclose(table["padj"], false_discovery_control(table["pval"]))
    pd.testing.assert_frame_equal(
        som.get.gene_set_enrichment(adata, alpha=0.05, genes=True), table.query("padj < 0.05")
    )


def test_noise_is_left_out_but_stays_in_the_background():
    adata = give_metaclusters(features(NAMES), "", CODES, noise=[0])
    table = som.get.gene_set_enrichment(som.tl.enrich_gene_sets(adata, SETS, copy=True))
    assert set(table["group"]) == {"1", "2", "3"}
    assert set(table["background_size"]) == {160}
    som.tl.enrich_gene_sets(adata, SETS, include_noise=True)
    assert "0" in set(som.get.gene_set_enrichment(adata)["group"])


def test_boolean_column_needs_no_map():
    adata = features(NAMES, chosen=np.isin(NAMES, NAMES[40:70]))
    som.tl.enrich_gene_sets(adata, SETS, groupby="chosen", max_size=30)
    table = som.get.gene_set_enrichment(adata, genes=True)
    assert table[["term", "count", "background_size"]].to_numpy().tolist() == [
        ["planted", 25, 200],
        ["a/b <i>", 4, 200],
    ]


@pytest.mark.parametrize(
    ("groupby", "expected"),
    [
        ("metacluster", {"atac_0": (2, 3), "atac_1": (1, 1)}),
        ("linked", {"atac_0|rna_0": (2, 2), "atac_0|rna_1": (0, 1), "atac_1|rna_0": (1, 1)}),
        ("both", {"True": (1, 1)}),
    ],
)
def test_regions_count_each_linked_gene_once(groupby, expected):
    mdata = small()
    mdata["atac"].var["both"] = np.arange(6) < 2
    with pytest.raises(KeyError, match=r"som\.tl\.link"):
        som.tl.enrich_gene_sets(mdata, {"set": ["A", "C", "D"]}, groupby=groupby, mod="atac")
    som.tl.link(mdata, GENES)
    som.tl.enrich_gene_sets(mdata, {"set": ["A", "C", "D"]}, groupby=groupby)
    table = som.get.gene_set_enrichment(mdata, mod="atac").set_index("group")
    assert dict(zip(table.index, zip(table["count"], table["group_size"], strict=True), strict=True)) == expected
    assert set(table["background_size"]) == {3}


def test_results_are_kept_by_library_and_groupby_and_survive_saving(adata, tmp_path):
    for library, groupby in [("one", "metacluster"), ("one", "unit"), ("two", "unit"), ("two", "unit")]:
        som.tl.enrich_gene_sets(adata, SETS, library=library, groupby=groupby)
    adata.write_zarr(tmp_path / "saved.zarr")
    subset = anndata.read_zarr(tmp_path / "saved.zarr")[:, 60:0:-1].copy()
    table = som.get.gene_set_enrichment(subset)
    pd.testing.assert_frame_equal(table, som.get.gene_set_enrichment(adata))
    assert len(table) == 3 * 12
    (stored,) = stored_gene_sets(subset, "som", library="two")
    assert set(subset.var_names[stored.in_set("planted")]) == set(NAMES[45:61])


@pytest.mark.parametrize(
    ("sets", "options", "message"), [({"x": ["Other"]}, {}, "'Gene40'.*'Other'"), (SETS, {"min_size": 99}, "min_size")]
)
def test_nothing_to_test_is_an_error(adata, sets, options, message):
    with pytest.raises(ValueError, match=message):
        som.tl.enrich_gene_sets(adata, sets, **options)


def test_genes_with_many_regions_are_not_taken_for_enriched():
    targets = np.repeat(NAMES, np.where(np.arange(200) < 30, 20, 1))
    atac = features([f"chr1:{start}-{start + 1}" for start in range(len(targets))])
    atac.var["random"] = np.random.default_rng(0).integers(10, size=atac.n_vars)
    mdata = clustered(rna=NAMES, atac=atac)
    som.tl.link(mdata, pairs=pd.DataFrame({"source": atac.var_names, "target": targets}))
    som.tl.enrich_gene_sets(mdata, {"long genes": NAMES[:30]}, groupby="random")
    table = som.get.gene_set_enrichment(mdata)
    assert table["pval"].max() < 1e-8
    assert table["padj"].min() > 0.05
    som.tl.enrich_gene_sets(mdata, {"long genes": NAMES[:30]}, groupby="random", match_links=False)
    assert som.get.gene_set_enrichment(mdata)["padj"].max() < 1e-8


def test_only_noise_gives_an_empty_table():
    adata = give_metaclusters(features(NAMES), "", noise=[0])
    with pytest.warns(UserWarning, match="include_noise"):
        som.tl.enrich_gene_sets(adata, SETS)
    assert som.get.gene_set_enrichment(adata, genes=True).empty
