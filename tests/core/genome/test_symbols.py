import pandas as pd
import pytest

from somics._core.genome.symbols import first_match, match_annotation, match_genes, names_before_made_unique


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


@pytest.mark.parametrize(
    ("names", "genes", "found"),
    [
        (["dl"], ["Dl"], []),
        (["Dl", "Abd-B", "en"], ["dl", "Abd-B", "en"], ["Abd-B", "en"]),
        (["GATA1", "SPI1", "Arnt", "Nr2F6"], ["GATA1", "SPI1", "ARNT", "NR2F6"], ["GATA1", "SPI1", "ARNT", "NR2F6"]),
        (["GATA1", "Arnt", "Sox2"], ["Gata1", "Arnt", "Sox2"], ["Gata1", "Arnt", "Sox2"]),
        (["GATA1", "C1ORF112"], ["GATA1", "C1orf112"], ["GATA1", "C1orf112"]),
        (["GATA3", "Sox2"], ["gata3", "sox2"], ["gata3", "sox2"]),
        (["bxd", "en"], ["lncRNA:bxd", "en"], ["en"]),
        (["Abc", "Def"], ["rna:Abc", "rna:Def"], ["rna:Abc", "rna:Def"]),
        (["LOC_01", "NKX2-1"], ["LOC-01", "NKX2-1"], ["LOC-01", "NKX2-1"]),
        (["LOC_01", "LOC_02"], ["LOC-01", "LOC_02"], ["LOC_02"]),
    ],
)
def test_a_library_is_respelled_only_as_a_whole(names, genes, found):
    pairs = match_genes(names, pd.DataFrame({"name": genes}), as_library=True)
    assert [genes[gene] for gene in pairs["gene"]] == found


def test_seurats_dashes_are_undone_and_lost_genes_are_named():
    annotation = pd.DataFrame({"gene_id": ["Abc", "LOC_01"], "gene_name": ["Abc", "LOC_01"]})
    genes = pd.DataFrame({"name": ["Abc", "LOC-01", "Lost"], "id": None, "symbol": None, "original": None})
    with pytest.warns(UserWarning, match="1 of 3 genes are not in the annotation.*'Lost'"):
        assert match_annotation(annotation, genes)["gene"].tolist() == [0, 1]
