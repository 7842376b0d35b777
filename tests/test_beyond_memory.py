"""Whole analyses from disk and on a cluster agree with those in memory."""

import anndata as ad
import mudata as md
import pytest
import zarr
from dask.distributed import Client, LocalCluster

import somics as som
from support.analysis import ACCESSORS, assert_same_table, simulation, steps

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STEPS = ["train", "metacluster", "associate", "link", "scan_motifs", "enrich_motifs", "network", "tensor"]
TABLES = ["features", "scores", "associations", "network", "tensor_factors"]


def results(mdata):
    for name in STEPS:
        steps(mdata.uns["simulation"])[name](mdata)
    som.tl.train(mdata, mod="atac", use_rep="rna:X_som_basis", key_added="lent")
    return [*(ACCESSORS[name](mdata) for name in TABLES), mdata["atac"].varm["lent"]]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder, mdata = (
        tmp_path_factory.mktemp("stored"),
        simulation(n_cells=300),
    )  # more cells than genes, fewer than regions
    mdata.write(folder / "data.h5mu")
    mdata.write_zarr(folder / "data.zarr")
    return folder, results(mdata)


def assert_same_results(mdata, expected):
    for found, wanted in zip(results(mdata), expected, strict=True):
        assert len(found)
        assert_same_table(found, wanted)


def test_backed_h5mu(stored):
    folder, expected = stored
    assert_same_results(md.read_h5mu(folder / "data.h5mu", backed="r"), expected)


@pytest.mark.slow
def test_dask_on_two_worker_processes(stored):
    folder, expected = stored
    mdata = md.read_h5mu(folder / "data.h5mu")
    for mod, adata in mdata.mod.items():
        adata.X = ad.experimental.read_elem_lazy(zarr.open(folder / "data.zarr")[f"mod/{mod}/X"], chunks=(100, -1))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        assert_same_results(mdata, expected)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
