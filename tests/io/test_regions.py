import somics as som
from support.linked import GENES, REGIONS, features, small


def test_a_sorted_bed_file_for_each_linked_metacluster(tmp_path):
    paths = som.io.write_regions(som.tl.link(small(), GENES, copy=True), tmp_path / "beds", groupby="linked")
    assert [path.name for path in paths] == ["atac_0_rna_0.bed", "atac_0_rna_1.bed", "atac_1_rna_0.bed"]
    assert paths[0].read_text() == "chr1\t9000\t9200\tchr1:9000-9200\nchr2\t10\t30\tchr2:10-30\n"


def test_gene_modalities_are_passed_over(tmp_path):
    assert [path.name for path in som.io.write_regions(small(), tmp_path)] == ["atac_0.bed", "atac_1.bed"]


def test_any_group_name_gives_a_file_of_its_own_in_the_folder(tmp_path):
    adata = features(REGIONS, kind=["../a", "a/b", "a|b", "A_B", "é", "x" * 300])
    paths = som.io.write_regions(adata, tmp_path, groupby="kind")
    assert set(tmp_path.iterdir()) == set(paths)
    assert len({path.name.lower() for path in paths}) == 6
