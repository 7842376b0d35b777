import mudata
import numpy as np
import pandas as pd
import pytest

import somics as som
from support.linked import GENES, REGIONS, clustered, features, give_metaclusters, small, tss_table


def linked(mdata, *args, **kwargs):
    som.tl.link(mdata, *args, **({"rule": "nearest"} if args else {}) | kwargs)
    return [tuple(row) for row in som.get.links(mdata, correlation=False)[["source", "target"]].to_numpy()]


def test_nearest_gene_with_signed_distance_and_linked_metacluster():
    links = som.get.links(som.tl.link(small(), GENES, rule="nearest", copy=True))
    assert links[["source", "target", "distance", "linked_metacluster"]].to_numpy().tolist() == [
        [REGIONS[0], "A", -900, "atac_0|rna_0"],
        [REGIONS[1], "A", 2100, "atac_1|rna_0"],
        [REGIONS[2], "B", -1100, "atac_0|rna_1"],
        [REGIONS[4], "D", -9980, "atac_0|rna_0"],
    ]


@pytest.mark.parametrize(
    "evidence",
    [{"annotation": GENES, "rule": "nearest"}, {"pairs": pd.DataFrame({"source": [REGIONS[0]], "target": ["A"]})}],
    ids=["annotation", "pairs"],
)
@pytest.mark.filterwarnings("ignore:var_names are not unique")
def test_target_mod_chooses_among_modalities_of_genes(evidence):
    mdata = clustered(rna="ABCD", nascent="ABCD", atac=REGIONS)
    both = som.tl.link(mdata, **evidence, copy=True)
    som.tl.link(mdata, **evidence, target_mod="nascent")
    for table in (som.get.links, som.get.linked_metaclusters):
        assert set(table(both)["target_mod"]) == {"rna", "nascent"}
        assert set(table(mdata)["target_mod"]) == {"nascent"}
        pd.testing.assert_frame_equal(table(both, target_mod="nascent"), table(mdata))


def test_every_candidate_is_scored_by_the_model_and_the_best_is_in_a_linked_metacluster():
    mdata = som.tl.link(small(), GENES, copy=True)
    links = som.get.links(mdata)
    assert links.groupby("source", sort=False)["target"].sum().tolist() == ["ABC", "ABC", "BCA", "CBA", "D"]

    distance = links["distance"].abs()
    n_open = (mdata["atac"].to_df() > 0).sum()[links["source"]].to_numpy()
    contact = (n_open / (distance + 5_000)).groupby(links["target"]).sum()
    competition = (contact / contact.median())[links["target"]].to_numpy()
    rank = distance.groupby(links["source"]).rank()
    odds = np.exp(8.65) * (distance + 1_000) ** -0.85 * rank**-1.05 * competition**-1.55
    np.testing.assert_allclose(links["score"], odds / (1 + odds), rtol=1e-5)

    # The fourth region's best gene is off the map.
    members = links.dropna(subset="linked_metacluster")
    assert members.index.tolist() == links.groupby("source", sort=False)["score"].idxmax().drop(REGIONS[3]).tolist()
    assert som.get.linked_metaclusters(mdata)["n_links"].sum() == len(members)


def test_scores_of_pairs_are_kept_and_choose_a_regions_link_but_not_a_mirnas():
    pairs = pd.DataFrame({"source": REGIONS[0], "target": ["A", "B"], "score": [-0.2, 7.5]})
    links = som.get.links(som.tl.link(small(), pairs=pairs, copy=True))
    assert links["score"].tolist() == [-0.2, 7.5]
    assert links["linked_metacluster"].notna().tolist() == [False, True]
    mdata = clustered(rna="AB", mirna=["miR-21", "let-7a"])
    som.tl.link(mdata, pairs=pairs.assign(source="miR-21"))
    assert som.get.links(mdata)["linked_metacluster"].notna().all()


@pytest.mark.parametrize(("biotype", "expected"), [("protein_coding", []), ("lncRNA", [(REGIONS[1], "A")])])
def test_absent_genes_compete_only_if_coding(biotype, expected):
    genes = tss_table(("A", "1", 9_000, "+"), ("X", "1", 12_000, "+"), ("Y", "9", 5, "+"))
    genes["gene_type"] = ["lncRNA", biotype, "protein_coding"]
    assert linked(clustered(rna="A", atac=REGIONS[:2]), genes)[1:] == expected


def test_one_symbol_on_two_chromosomes_keeps_both_loci():
    genes = tss_table(("A", "1", 9_000, "+"), ("A", "1", 9_500, "+"), ("A", "2", 50, "+"))
    found = linked(clustered(rna="A", atac=[REGIONS[0], REGIONS[4]]), genes, rule="two_nearest")
    assert found == [(REGIONS[0], "A"), (REGIONS[4], "A")]


def test_ids_tell_apart_genes_with_one_symbol():
    genes = tss_table(("TBCE", "1", 9_000, "+"), ("TBCE", "2", 50, "+")).assign(gene_id=["ENSG02.4", "ENSG01.1"])
    mdata = clustered(rna=features(["TBCE", "TBCE-1"], gene_ids=["ENSG01", "ENSG02"]), atac=[REGIONS[0], REGIONS[4]])
    assert linked(mdata, genes) == [(REGIONS[0], "TBCE-1"), (REGIONS[4], "TBCE")]
    with pytest.warns(UserWarning, match="'TBCE', 'TBCE-1'"):
        som.tl.link(mdata, genes.drop(columns="gene_id"))


@pytest.mark.parametrize(
    ("name", "columns"), [("rna:A", {}), ("a", {}), ("ENSG01", {}), ("ENSG01.9", {}), ("x", {"mine": ["A"]})]
)
def test_gene_spellings(name, columns):
    mdata = clustered(rna=features([name], **columns), atac=REGIONS[:1])
    found = linked(mdata, GENES[:1].assign(gene_id="ENSG01.2"), gene_symbols=next(iter(columns), None))
    assert found == [(REGIONS[0], name)]


@pytest.mark.filterwarnings("ignore:3 of 4 genes are not in the annotation")
def test_contig_aliases():
    genes = GENES[:1].assign(chrom="NC_000001.11")
    with pytest.raises(ValueError, match=r"'chr1'.*'NC_000001\.11'"):
        som.tl.link(small(), genes)
    assert len(linked(small(), genes, contig_aliases={"NC_000001.11": "1"})) == 3


def test_each_pair_of_modalities_is_kept():
    mdata = clustered(expr="AB", dnase=REGIONS, met=["chr1_10500"])
    som.tl.link(mdata, GENES)
    som.tl.link(mdata, GENES, source_mod="dnase", max_distance=1_000)
    assert som.get.links(mdata, linked_only=True)["source_mod"].tolist() == ["dnase", "met"]
    assert som.get.links(mdata, source_mod="met", linked_only=True)["linked_metacluster"].tolist() == ["met_0|expr_0"]


def test_pairs_match_other_spellings_and_wider_intervals(tmp_path):
    (tmp_path / "pairs.csv").write_text("Contacts\nPeak;Gene\n1-9000-9200;b\nchr1:50000-60000;d\nchr9:1-5;a\nnone;a\n")
    assert linked(small(), pairs=tmp_path / "pairs.csv") == [(REGIONS[0], "B"), (REGIONS[2], "D")]


def test_pairs_between_modalities_without_coordinates():
    mdata = clustered(rna="AB", mirna=["miR-21", "let-7a"])
    assert linked(mdata, pairs=pd.DataFrame({"source": ["miR-21"] * 2, "target": "B"})) == [("miR-21", "B")]
    assert som.get.links(mdata)["distance"].isna().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either"),
        ({"annotation": GENES, "rule": "closest"}, "rule must be"),
        ({"annotation": GENES, "max_distance": -1}, "max_distance"),
        ({"annotation": GENES, "max_distance": 5}, "No region"),
        ({"annotation": GENES, "source_mod": "rna"}, "not regions"),
        ({"annotation": GENES.assign(gene_name=list("WXYZ"))}, "No gene of modality 'rna'"),
        ({"pairs": GENES, "max_distance": 5}, "taken as it is"),
        ({"annotation": GENES, "columns": {"source": "a"}}, "goes with `pairs`"),
        ({"pairs": pd.DataFrame({"source": ["x"], "target": ["A"]})}, "No pair"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(arguments, message):
    mdata = small()
    with pytest.raises(ValueError, match=message):
        som.tl.link(mdata, **arguments)
    assert not mdata.uns


def test_missing_metaclusters_are_named():
    mdata = give_metaclusters(mudata.MuData({"rna": features("A"), "atac": features(REGIONS)}), "rna")
    with pytest.raises(KeyError, match=r"'atac'.*som\.tl\."):
        som.tl.link(mdata, GENES)


def test_new_metaclusters_drop_the_links():
    mdata = som.tl.link(small(), GENES, copy=True)
    give_metaclusters(mdata, "rna", [0, 0, 0, 1])
    with pytest.raises(KeyError, match=r"som\.tl\.link"):
        som.get.links(mdata)


@pytest.mark.filterwarnings("error::UserWarning")
def test_regions_that_avoid_promoters_suggest_the_wrong_assembly():
    tss = np.random.default_rng(0).choice(10**8, 500)
    genes = pd.DataFrame(
        {"gene_name": [f"g{number}" for number in range(500)], "chrom": "1", "tss": tss, "strand": "+"}
    )
    mdata = clustered(rna=genes["gene_name"], atac=[f"1:{start}-{start + 200}" for start in tss])
    som.tl.link(mdata, genes)
    with pytest.warns(UserWarning, match="wrong genome assembly"):
        som.tl.link(mdata, genes.assign(tss=tss + 12_345))
