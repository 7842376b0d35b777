import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import somics as som
from somics._results.maps import stored_metaclusters
from support.samples import SOMATIC, tabbed, write_somatic


@pytest.fixture
def read(tmp_path):
    return lambda metric="euclidean", **changed: som.io.read_somatic(
        **write_somatic(tmp_path, **changed), metric=metric
    )


@pytest.fixture(scope="module")
def run(data_dir):
    folder = data_dir / "somatic_run"
    names = {"samples": "sample.list", "traits": "traits.tsv", "som": "b3.som", "metaclusters": "MetaClusters"}
    return folder, som.io.read_somatic(folder / "b3.matrix", **{key: folder / name for key, name in names.items()})


def test_all_files(read):
    adata = read()
    assert adata.to_df()["steep"].to_dict() == {"s1": 0, "s2": 5, "s3": 10, "s4": 15}
    assert adata.obs.loc["s2"].tolist() == [False, 0.5, "a"]
    assert adata.varm["som"]["unit"].tolist() == [0, 1, 2, 3, 2]
    assert adata.var["som_metacluster"].tolist() == ["1", "0", "0", "1", "0"]


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_other_metrics(read, tmp_path, metric):
    adata = read(metric)
    expected = cdist(adata.X.T[:4], np.loadtxt(tmp_path / "som"), metric).argmin(axis=1)
    assert adata.varm["som"]["unit"].tolist() == [*expected, -1]


@pytest.mark.parametrize(
    "changed",
    [
        {"traits": SOMATIC["traits"].lstrip("\t")},
        {"traits": "\tDesign\tDesign\tCells\n" + SOMATIC["traits"]},
        {"traits": "My traits\n\nSample" + SOMATIC["traits"].replace("\t", ";").replace(".", ",")},
        {"traits": SOMATIC["traits"].replace("s2", "other\t1\t1\tc\ns2")},
        {"matrix": "gene,s1,s2,s3,s4\n" + SOMATIC["matrix"].replace("\t", ","), "samples": None},
        {"matrix": SOMATIC["matrix"].replace("\n", "\t\r\n")},
        {"som": tabbed("0|0|0|1|2|3.5", "0|1|8|8|7|8", "1|0|3|2|1|0.5", "1|1|0|5|9|12")},
    ],
)
def test_other_forms_give_the_same(read, changed):
    expected, adata = read(), read(**changed)
    for table in (anndata.AnnData.to_df, lambda data: data.obs, lambda data: data.varm["som"]):
        pd.testing.assert_frame_equal(table(adata), table(expected))


def test_partial_traits_can_be_saved(read, tmp_path):
    with pytest.warns(UserWarning, match="'s3', 's4'|replaced '/'"):
        read(traits=tabbed("|on/off", "s1|0", "s2|1")).write(tmp_path / "saved.h5ad")
    assert anndata.read_h5ad(tmp_path / "saved.h5ad").obs["on_off"].tolist() == [False, True, pd.NA, pd.NA]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"matrix": SOMATIC["matrix"] + "cut\t1\n"}, "matrix, line 6: this row has 1 numbers"),
        ({"matrix": SOMATIC["matrix"].replace("15", "x")}, "matrix, line 4: .*'x'"),
        ({"samples": "s1\n"}, "samples lists 1 samples"),
        ({"traits": SOMATIC["traits"].replace("s", "t")}, "traits has none of the samples"),
        ({"som": SOMATIC["som"].replace("2 cols", "3 cols")}, "som has 4 units"),
        ({"metaclusters": SOMATIC["metaclusters"] + "0\t0\t1\n"}, "metaclusters, line 6"),
        ({"som": None}, "`som=`"),
    ],
)
def test_errors_name_the_file(read, changed, message):
    with pytest.raises(ValueError, match=message):
        read(**changed)


def test_each_feature_lands_where_somatic_put_it(run):
    folder, adata = run
    expected = {}
    for row, col, metacluster in np.loadtxt(folder / "MetaClusters", dtype=int):
        for line in (folder / f"units/unit_{row}_{col}.unit").read_text().splitlines():
            expected[line.split()[0]] = (row * 8 + col, str(metacluster))
    found = zip(adata.varm["som"]["unit"], adata.var["som_metacluster"], strict=True)
    assert dict(zip(adata.var_names, found, strict=True)) == expected
    np.testing.assert_allclose(som.get.weights(adata).T, np.loadtxt(folder / "b3.som"), rtol=1e-6)


def test_somatics_metaclusters_are_in_one_piece_on_our_lattice(run):
    stored = stored_metaclusters(run[1], "som")[""]
    for code in range(len(stored.names)):
        units = np.flatnonzero(stored.of_unit == code)
        assert connected_components(stored.map.lattice.adjacency[units][:, units])[0] == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_later_steps_work_after_saving(run, tmp_path):
    run[1].write(tmp_path / "saved.h5ad")
    adata = anndata.read_h5ad(tmp_path / "saved.h5ad")
    som.tl.associate(adata, "Ikaros")
    assert (som.get.associations(adata)["padj"] < 0.05).any()
    som.tl.enrich_gene_sets(adata, {"planted": adata.var_names[adata.var["som_metacluster"] == "3"]})
    assert som.get.gene_set_enrichment(adata)["group"][0] == "3"
    som.tl.stability(adata, n_runs=1)
    som.tl.metacluster(adata, n_clusters=5)
    assert som.get.scores(adata).shape == (36, 5)
