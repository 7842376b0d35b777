"""Results stay aligned with their cells and features, whatever happens to the object between steps."""

import muon as mu
import numpy as np
import pytest

import somics as som
from somics import MissingStepError
from somics._store import results
from somics._store.steps import STEPS
from support.analysis import ACCESSORS, analysed, assert_same_table, simulation, steps, through_h5mu, through_zarr

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def complete():
    return analysed()


def tables(mdata):
    """Return each accessor's table, or None where it names a step to run."""
    found = {}
    for name, accessor in ACCESSORS.items():
        try:
            found[name] = accessor(mdata)
        except MissingStepError as error:
            assert "som.tl." in str(error)
            found[name] = None
    return found


def assert_same_tables(left, right):
    for name in ACCESSORS:
        assert (left[name] is None) == (right[name] is None), name
        if left[name] is not None:
            assert_same_table(left[name], right[name])


@pytest.mark.slow
@pytest.mark.parametrize("save", [through_h5mu, through_zarr])
def test_saving_after_each_step_changes_nothing(complete, save, tmp_path):
    mdata = simulation()
    for step in steps(mdata.uns["simulation"]).values():
        step(mdata)
        mdata = save(mdata, tmp_path)
    assert all(len(table) for table in tables(mdata).values())
    assert_same_tables(tables(mdata), tables(complete))


def most(rng, n):
    return rng.permutation(n) > n // 30


def subset_cells(mdata, rng):
    return mdata[most(rng, mdata.n_obs)].copy()


def subset_features(mdata, rng):
    return mdata[:, most(rng, mdata.n_vars)].copy()


def filter_cells(mdata, rng):
    mu.pp.filter_obs(mdata["atac"], most(rng, mdata["atac"].n_obs))
    mdata.update()
    return mdata


def filter_features(mdata, rng):
    mu.pp.filter_var(mdata, most(rng, mdata.n_vars))
    return mdata


def shuffle(mdata, rng):
    for mod, adata in dict(mdata.mod).items():
        mdata.mod[mod] = adata[rng.permutation(adata.n_obs), rng.permutation(adata.n_vars)].copy()
    mdata.update()
    return mdata


def rename(mdata, _):
    mdata["rna"].var_names = mdata["rna"].var_names.str.swapcase()
    mdata.update()
    return mdata


CHANGES = [subset_cells, subset_features, filter_cells, filter_features, shuffle, rename]


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_each_step_works_on_a_changed_object(change, tmp_path):
    mdata, rng = simulation(), np.random.default_rng(0)
    for step in steps(mdata.uns["simulation"]).values():
        step(mdata)
        mdata = change(mdata, rng)
    assert all(len(table) for table in tables(through_h5mu(mdata, tmp_path)).values())


# accessor: the columns that name features, and those that must stay with them
FACTS = {
    "features": (["feature"], ["metacluster", "unit", "strength"]),
    "links": (["source", "target"], ["distance", "linked_metacluster"]),
    "motif_sites": (["region"], ["motif", "start", "strand"]),
    "network": (["source", "region", "target"], ["motif", "sign"]),
    "tensor_features": (["feature"], ["score", "selected"]),
}


def assert_only_trimmed(before, after, mdata):
    """Exactly the rows of the remaining features are left, under their present names."""
    names = [name for adata in mdata.mod.values() for name in adata.var_names]
    present = {name.lower(): name for name in names}
    for accessor, (features, values) in FACTS.items():
        assert (before[accessor] is None) == (after[accessor] is None), accessor
        if before[accessor] is not None:
            renamed = {column: before[accessor][column].str.lower().map(present) for column in features}
            expected = before[accessor].assign(**renamed).dropna(subset=features)
            rows = (sorted(table[features + values].itertuples(index=False)) for table in (expected, after[accessor]))
            assert next(rows) == next(rows), accessor
    for accessor in "weights", "scores":
        if before[accessor] is not None:
            now, then = after[accessor], before[accessor].loc[after[accessor].index]
            np.testing.assert_allclose(now, then.where(now.notna()), atol=1e-6)


DROPS = {
    "metacluster": {"stability", "associations", "links", "linked_metaclusters", "motif_enrichment", "network"},
    "link": {"motif_enrichment", "network", "validation"},
    "scan_motifs": {"motif_enrichment", "network", "validation", "regulators"},
    "network": {"validation"},
    "tensor": {"tensor_features"},
}
DROPS["train"] = DROPS["metacluster"] | {"features", "scores", "gene_set_enrichment", "region_enrichment"}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
def test_random_histories(complete, seed, tmp_path):
    mdata, rng = complete.copy(), np.random.default_rng(seed)
    all_steps, after = steps(mdata.uns["simulation"]), tables(mdata)
    for _ in range(14):
        before, kind = after, rng.choice(["step", "change", "save"], p=[0.5, 0.4, 0.1])
        if kind == "save":
            mdata = (through_zarr if rng.random() < 0.3 else through_h5mu)(mdata, tmp_path)
            assert_same_tables(before, after := tables(mdata))
        elif kind == "change":
            mdata = rng.choice(CHANGES)(mdata, rng)
            assert_only_trimmed(before, after := tables(mdata), mdata)
        else:
            name = rng.choice(list(all_steps))
            try:
                all_steps[name](mdata)
            except MissingStepError:
                assert_same_tables(before, tables(mdata))
            else:
                after = tables(mdata)
                assert all(after[dropped] is None for dropped in DROPS.get(name, ())), name
    assert_same_tables(after, tables(through_h5mu(mdata, tmp_path)))


def test_results_of_a_modality_that_was_trained_alone_are_refused(complete):
    mdata = complete.copy()
    som.tl.train(mdata["rna"], rng=1)
    som.tl.metacluster(mdata["rna"])
    found = tables(mdata)
    assert found["links"] is found["network"] is found["motif_enrichment"] is None
    assert_same_table(found["motif_sites"], som.get.motif_sites(complete))


@pytest.mark.parametrize("name", [step.name for step in STEPS])
def test_an_interrupted_step_leaves_the_object_as_it_was(complete, name, monkeypatch):
    def write_then_stop(*arguments, write=results._write):
        write(*arguments)
        raise KeyboardInterrupt

    mdata = complete.copy()
    monkeypatch.setattr(results, "_write", write_then_stop)
    with pytest.raises(KeyboardInterrupt):
        steps(mdata.uns["simulation"])[name](mdata)
    assert_same_tables(tables(mdata), tables(complete))
    assert all(mdata[mod].var.equals(complete[mod].var) for mod in mdata.mod)


def test_a_modality_keeps_its_own_results_outside_the_mudata(complete):
    mdata = complete.copy()
    som.tl.enrich_motifs(mdata["atac"])
    som.tl.enrich_motifs(mdata, groupby="metacluster")
    alone, inside = som.get.motif_enrichment(mdata["atac"]), som.get.motif_enrichment(mdata, groupby="metacluster")
    assert_same_table(alone.assign(mod="atac"), inside)
    for name in "features", "associations", "stability", "region_enrichment", "motif_sites":
        assert len(ACCESSORS[name](mdata["atac"]))


def test_data_without_structure_reach_a_network_of_sequence_alone():
    mdata = simulation()
    for adata in mdata.mod.values():
        adata.X = np.random.default_rng(0).poisson(0.5, adata.shape)
    all_steps = steps(mdata.uns["simulation"])
    for name in "train", "metacluster", "associate", "link", "scan_motifs", "enrich_motifs", "enrich_regions":
        all_steps[name](mdata)
    som.tl.network(mdata)
    assert (som.get.network(mdata)["sign"] != 0).mean() < 0.1
    assert som.get.motif_enrichment(mdata).empty
    assert not som.get.linked_metaclusters(mdata)["dynamic"].any()


def test_a_trait_that_chose_the_features_is_called_circular(complete):
    mdata = complete.copy()
    som.tl.train(mdata, mod="rna", mask_var="tensor_selected")
    som.tl.metacluster(mdata, mod="rna")
    with pytest.warns(UserWarning, match="circular"):
        som.tl.associate(mdata, "time", mod="rna")


def test_two_keys_sit_side_by_side(complete):
    mdata = complete.copy()
    som.tl.train(mdata, metric="euclidean", key_added="plain")
    som.tl.metacluster(mdata, key="plain", n_clusters=2)
    assert som.get.features(mdata, key="plain", mod="rna")["metacluster"].nunique() == 2
    assert_same_tables(tables(mdata), tables(complete))


def test_a_key_that_holds_something_else_is_refused(complete):
    for key in "tensor", "motifs":
        with pytest.raises(ValueError, match="holds something else"):
            som.tl.train(complete.copy(), key_added=key)
