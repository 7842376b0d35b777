import numpy as np
import pytest

from somics._formats.somatic_files import read_traits


def read(tmp_path, text):
    (tmp_path / "traits.csv").write_text(text)
    return read_traits(tmp_path / "traits.csv", ["a", "b", "c"])


@pytest.mark.parametrize(
    "text",
    [
        "cell;dose\na;1,5\nb;2,5\nc;\n",
        "dose,cell\n1.5,a\n2.5,b\nn/a,c\n",
        ",cell,dose\n,a,1.5\n,b,2.5\n,c,#N/A\n",
    ],
)
def test_spreadsheet_forms_give_the_same_numbers(tmp_path, text):
    traits = read(tmp_path, text)
    assert (list(traits.index), list(traits.columns)) == (["a", "b", "c"], ["dose"])
    np.testing.assert_array_equal(traits["dose"], [1.5, 2.5, np.nan])


def test_text_among_numbers_is_named(tmp_path):
    with pytest.warns(UserWarning, match="line 3: '#DIV/0!' is not a number"):
        assert read(tmp_path, "cell,dose\na,1.5\nb,#DIV/0!\nc,2\n")["dose"].dtype == "category"


def test_numbered_clusters_are_groups_and_sizes_are_numbers(tmp_path):
    traits = read(tmp_path, ",seurat_clusters,cluster_size\na,0,0\nb,10,10\nc,2,2\n")
    assert traits["seurat_clusters"].cat.categories.tolist() == ["0", "2", "10"]
    assert traits["cluster_size"].tolist() == [0, 10, 2]


def test_barcodes_that_differ_by_a_suffix(tmp_path):
    with pytest.raises(ValueError, match="differ only by a prefix or suffix, as 'a' and 'a-1'"):
        read(tmp_path, "cell,dose\na-1,1\nb-1,2\n")
