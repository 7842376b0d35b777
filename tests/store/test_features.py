import pandas as pd
import pytest
from anndata import AnnData
from mudata import MuData

from somics._resolve.features import gene_labels, gene_modalities, region_coordinates, region_modalities


def features(names, **columns):
    return AnnData(obs=pd.DataFrame(index=["cell"]), var=pd.DataFrame(columns, index=names))


@pytest.mark.parametrize(
    "adata",
    [
        features(["1:100-600"]),
        features(["atac:1:100-600"]),
        features(["peak_1"], interval=["1:100-600"]),
        features(["peak_1"], Chromosome=[1], Start=["100"], End=[600.0]),
    ],
)
def test_coordinates_from_names_or_columns(adata):
    assert region_coordinates(adata).to_dict("records") == [{"chrom": "1", "start": 100, "end": 600}]
    assert list(region_modalities(adata)) == [""]


def test_missing_coordinates_are_named():
    with pytest.raises(ValueError, match="'b'"):
        region_coordinates(features(["a", "b"], chrom=["1", "1"], start=[1, None], end=[5, 9]))


def test_genes_with_coordinates_are_still_genes():
    genes = features(["Actb"], interval=["chr5:10-11"], feature_types=["Gene Expression"])
    mdata = MuData({"first": genes, "second": features(["peak_1"], interval=["chr1:100-600"])})
    assert list(region_modalities(mdata)) == ["second"]
    assert list(gene_modalities(mdata)) == ["first"]


def test_no_regions_is_an_error():
    with pytest.raises(ValueError, match="not regions: 'gene_1'"):
        region_modalities(features(["gene_1"]))


def test_labels_replace_ensembl_ids_where_a_symbol_is_known():
    assert list(gene_labels(features(["ENSG01", "ENSG02"], gene_name=["A", ""]))) == ["A", "ENSG02"]
    assert list(gene_labels(features(["A-1"], gene_name=["A"]))) == ["A-1"]
    assert list(gene_labels(features(["x"], mine=["A"]), "mine")) == ["A"]


def test_genes_and_peaks_in_one_matrix_are_refused_with_the_way_to_split_them():
    adata = features(["Actb", "chr1:100-600"], feature_types=["Gene Expression", "Peaks"])
    for choose in (region_modalities, gene_modalities):
        with pytest.raises(ValueError, match=r"MuData\(adata\)"):
            choose(adata)
    assert list(region_modalities(MuData(adata))) == ["atac"]
