import pandas as pd

from somics._core.genome.symbols import first_match, match_genes, names_before_made_unique


def test_looser_spellings_are_tried_in_turn():
    genes = pd.DataFrame({"name": ["rna:Actb", "dl", "Dl", "AC1.1", "MGI:5"], "id": ["ENSG01.5", None, "", None, None]})
    query = ["ACTB", "ENSG01", "ENSG01.7", "Dl", "AC1.2", "HGNC:5", "", None]
    assert first_match(query, genes).tolist() == [0, 0, 0, 2, -1, -1, -1, -1]


def test_a_name_finds_every_gene_that_has_it():
    assert match_genes(["A"], pd.DataFrame({"name": ["A", "B", "A"]}))["gene"].tolist() == [0, 2]


def test_exclusive_match_keeps_a_found_gene_from_other_cases():
    genes = pd.DataFrame({"name": ["Dl"]})
    assert match_genes(["dl", "Dl"], genes)["query"].tolist() == [0, 1]
    assert match_genes(["dl", "Dl"], genes, exclusive=True)["query"].tolist() == [1]


def test_only_names_made_unique_are_cut():
    assert names_before_made_unique(["TBCE", "TBCE-1", "NKX2-1"]) == [None, "TBCE", None]
