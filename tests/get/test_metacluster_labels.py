"""Labels of metaclusters, and names that the user gives them."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import somics as som
from support.analysis import analysed, simulation, steps, through_h5mu

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def complete():
    return analysed()


def renamed(mdata, **names):
    mdata = mdata.copy()
    for adata in mdata.mod.values():
        adata.var["som_metacluster"] = adata.var["som_metacluster"].cat.rename_categories(names)
    return mdata


def home_of(adata, program):
    return adata.var["som_metacluster"][adata.var["program"] == program].mode()[0]


def test_a_planted_program_is_described_by_its_truth(complete):
    table = som.get.metaclusters(complete).set_index("metacluster")
    rna = complete["rna"]
    for tf in "Tf1", "Tf2":
        row = table.loc[home_of(rna, tf)]
        means = rna.obsm["som_scores"][row.name].groupby(rna.obs["time"], observed=True).mean()
        genes = row["genes"].split(", ")
        groups = row["groups"].split(", ")
        assert means.idxmax() in groups and (means[groups] > means.mean()).all()
        assert genes == list(som.get.features(complete, row.name).index[:5])
        assert row["tfs"].split(", ")[0] == row["terms"].split("; ")[0] == tf
        assert row["linked"].split(", ")[0] == home_of(complete["atac"], tf)
        assert means.idxmax() in row["label"].partition(":")[0] and genes[0] in row["label"] and tf in row["label"]

        regions = table.loc[home_of(complete["atac"], tf)]
        assert regions["tfs"].split(", ")[0] == tf
        assert (rna.var.loc[regions["genes"].split(", "), "program"] == tf).mean() > 0.5


@pytest.mark.parametrize("last", ["enrich_motifs", "regulators"])
def test_tfs_are_named_without_a_network(last):
    mdata = simulation()
    calls = steps(mdata.uns["simulation"])
    for name in "train", "metacluster", "link", "scan_motifs":
        calls[name](mdata)
    bare = som.get.metaclusters(mdata)
    assert (bare[["groups", "tfs", "terms"]] == "").all(axis=None)
    assert bare["label"].is_unique
    calls[last](mdata)
    assert "Tf1" in som.get.metaclusters(mdata).set_index("metacluster").loc[home_of(mdata["atac"], "Tf1"), "tfs"]


def test_a_shuffled_trait_names_no_group_and_is_not_the_default(complete):
    rna = complete["rna"].copy()
    rna.obs["batch"] = np.random.default_rng(0).permutation(rna.obs["time"].to_numpy())
    before = som.get.metaclusters(rna)
    som.tl.associate(rna, "batch")
    assert (som.get.metaclusters(rna, trait="batch")["groups"] == "").all()
    pd.testing.assert_frame_equal(som.get.metaclusters(rna), before)


def test_labels_tell_a_course_or_a_dip():
    hours = np.repeat([0, 4, 8, 12, 16, 24], 40)
    courses = {
        "rises to hours 24": [0, 0, 0, 2.6, 2.8, 3.2],
        "falls from hours 0": [3.2, 2.8, 2.6, 0, 0, 0],
        "peaks at hours 8": [0, 0, 3.2, 2.8, 0, 0],
        "dips at hours 12": [3, 3, 3, 0, 3, 3],
        "hours 4": [0, 3, 0, 0, 0, 0],
    }
    means = np.repeat(np.array(list(courses.values())).T, 40, axis=0).repeat(30, axis=1)
    adata = AnnData(means - means.mean(axis=0) + np.random.default_rng(0).normal(0, 0.5, means.shape))
    adata.var["program"] = np.repeat(list(courses), 30)
    adata.obs["hours"] = hours
    adata.obs["kind"] = [f"type{hour}" for hour in hours]
    som.tl.train(adata, shape=(6, 6))
    som.tl.metacluster(adata, n_clusters=5)

    def beginning(trait, program):
        labels = som.get.metaclusters(adata, trait=trait).set_index("metacluster")["label"]
        return labels[home_of(adata, program)].partition(":")[0]

    assert [beginning("hours", program) for program in courses] == list(courses)
    assert beginning("kind", "dips at hours 12") == "low in type12"


def test_near_synonyms_are_collapsed(complete):
    rna = complete["rna"].copy()
    name = home_of(rna, "Tf1")
    genes = list(som.get.features(rna, name).index)
    sets = {"same, but longer": genes[:14], "first": genes[:14], "part": genes[:9], "other": genes[12:24]}
    som.tl.enrich_gene_sets(rna, sets, library="nested")
    options = {"library": "nested", "alpha": 0.05}
    assert set(som.get.gene_set_enrichment(rna, **options)["term"]) == set(sets)
    assert list(som.get.gene_set_enrichment(rna, collapse=True, **options)["term"]) == ["first", "other"]
    assert som.get.metaclusters(rna).set_index("metacluster").loc[name, "terms"].startswith("first; other")


def test_a_new_name_shows_in_the_tables(complete, tmp_path):
    genes, regions = (home_of(complete[mod], "Tf1") for mod in ("rna", "atac"))
    names = {genes: "early genes", regions: "early sites"}
    mdata = through_h5mu(renamed(complete, **names), tmp_path)
    columns = {
        som.get.features: "metacluster",
        som.get.metaclusters: "linked",
        som.get.associations: "metacluster",
        som.get.stability: "metacluster",
        som.get.links: "linked_metacluster",
        som.get.linked_metaclusters: "linked_metacluster",
        som.get.gene_set_enrichment: "group",
    }
    for accessor, column in columns.items():
        before = accessor(complete)[column]
        assert before.str.contains(genes).any()
        pd.testing.assert_series_equal(accessor(mdata)[column], before.replace(names, regex=True))
    np.testing.assert_array_equal(som.get.scores(mdata)[:, "early genes"].X, som.get.scores(complete)[:, genes].X)
    for accessor in som.get.motif_enrichment, som.get.region_enrichment:
        before = accessor(complete)["group"]
        assert before.str.contains(regions).any()
        pd.testing.assert_series_equal(accessor(mdata)["group"], before.replace(names, regex=True))
    assert som.get.metaclusters(mdata).set_index("metacluster").loc["early genes", "label"] == "early genes"
    assert som.get.features(mdata, genes).equals(som.get.features(mdata, "early genes"))


@pytest.mark.parametrize("groupby", ["metacluster", "linked"])
def test_gene_sets_tested_under_one_name_follow_the_next(complete, groupby):
    name = home_of(complete["rna"], "Tf1")
    mdata = renamed(complete, **{name: "first"})
    sets = {"set": list(som.get.features(mdata, "first").index)}
    som.tl.enrich_gene_sets(mdata, sets, groupby=groupby, library="own")
    groups = som.get.gene_set_enrichment(renamed(mdata, first="second"), library="own")["group"]
    assert groups.str.contains("second").any() and not groups.str.contains("first").any()


def test_names_outlast_sorting_and_subsetting(complete):
    rna = renamed(complete, rna_1="a", rna_2="b")["rna"]
    column = rna.var["som_metacluster"]
    rna.var["som_metacluster"] = column.cat.reorder_categories(column.cat.categories[::-1])
    rna = rna[:, column != "rna_0"].copy()
    members = som.get.features(rna)
    assert list(members["metacluster"]) == list(rna.var["som_metacluster"][members.index])
    del rna.var["som_metacluster"]
    assert list(som.get.metaclusters(rna)["metacluster"][:3]) == ["rna_0", "rna_1", "rna_2"]


def test_metaclusters_of_one_name_stay_apart(complete):
    mdata = renamed(complete, rna_0="glia", atac_1="glia")
    mdata["rna"].var["som_metacluster"] = mdata["rna"].var["som_metacluster"].astype(object).replace("rna_2", "glia")
    assert set(som.get.features(mdata, "glia")["metacluster"]) == {"glia (rna_0)", "glia (rna_2)", "glia (atac_1)"}
    assert som.get.linked_metaclusters(mdata)["dynamic"].equals(som.get.linked_metaclusters(complete)["dynamic"])


def test_bad_arguments(complete):
    with pytest.raises(KeyError, match="No column 'nothing' in obs"):
        som.get.metaclusters(complete, trait="nothing")
    with pytest.raises(KeyError, match="No column 'nothing' in var"):
        som.get.metaclusters(complete, gene_symbols="nothing")
    with pytest.raises(ValueError, match="n_genes must be at least 1"):
        som.get.metaclusters(complete, n_genes=0)
    with pytest.raises(ValueError, match="needs `alpha=`"):
        som.get.gene_set_enrichment(complete, collapse=True)
