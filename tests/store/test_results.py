import numpy as np
import pytest

import somics as som
from somics._store.results import Draft, find, store
from support.analysis import simulation, through_h5mu


@pytest.fixture
def mdata():
    """Data whose RNA holds a result that is built on the regions' map and on the MuData's links."""
    mdata = simulation()
    som.tl.train(mdata)
    som.tl.metacluster(mdata, n_clusters=4, by="units")
    som.tl.link(mdata, mdata.uns["simulation"]["genes"])
    bases = [result for result in find(mdata) if result.step == "link" or result.holder == "atac"]
    obsm = {"mixed": np.ones((mdata.n_obs, 2))}
    store(mdata, [Draft(step="mixed", key="som", holder="rna", params={}, built_on=bases, obsm=obsm)])
    return mdata


def test_a_result_of_several_modalities_is_found_in_one(mdata, tmp_path):
    assert len(find(through_h5mu(mdata, tmp_path), "mixed")) == 1
    assert len(find(mdata["rna"], "mixed")) == 1


def test_it_is_dropped_with_what_it_was_built_on(mdata):
    som.tl.link(mdata, mdata.uns["simulation"]["genes"], rule="nearest")
    assert not find(mdata, "mixed")
    assert "mixed" not in mdata["rna"].obsm


def test_it_is_refused_if_another_modality_changed_out_of_sight(mdata):
    som.tl.train(mdata["atac"], rng=1)
    assert not find(mdata, "mixed")
