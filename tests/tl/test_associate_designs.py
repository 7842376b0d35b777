"""`tl.associate` on trained maps and under the designs of real studies."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from anndata import AnnData
from mudata import MuData

import somics as som
from somics._core.stats.design import build_design
from somics._core.stats.trait_tests import trait_tests
from support.linked import give_metaclusters

N_CELLS = 1200
PROGRAM = np.arange(160) % 8
DONOR = np.arange(N_CELLS) % 12
TREATED = DONOR % 2 == 1


def cells(*folds, donor_sd=0.0, **obs):
    """Eight programs, of which the first follow `folds`."""
    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, 0.4, (N_CELLS, 8)) * rng.lognormal(0, donor_sd, (12, 8))[DONOR]
    for program, fold in enumerate(folds):
        activity[:, program] *= fold
    adata = AnnData(rng.poisson(activity[:, PROGRAM]).astype(np.float32))
    adata.obs = adata.obs.assign(**obs)
    return give_metaclusters(adata, "", PROGRAM)


def calls(data, trait, **options):
    som.tl.associate(data, trait, **options)
    return som.get.associations(data).query("padj < 0.01")


def test_programs_that_rise_leave_the_others_alone():
    fold = np.where(TREATED, 3, 1)
    found = calls(cells(fold, fold, fold, treated=TREATED), "treated")
    assert found["metacluster"].tolist() == ["0", "1", "2"]
    np.testing.assert_allclose(found["log2_fold_change"], np.log2(3), atol=0.15)


@pytest.mark.parametrize("flaw", ["two cells mislabelled", "a stray cell in each donor", "two donors in both arms"])
def test_partly_paired_designs_use_all_samples(flaw):
    label, who = TREATED.copy(), DONOR.copy()
    if flaw == "two donors in both arms":
        who[DONOR < 4] //= 2
    else:
        label[: 2 if flaw == "two cells mislabelled" else 12] ^= True
    found = calls(cells(np.where(TREATED, 2, 1), donor_sd=0.1, treated=label, patient_id=who), "treated")
    assert found["metacluster"].tolist() == ["0"]
    assert found["padj"].item() < 1e-3


@pytest.mark.parametrize("n_paired", [1, 4, 7])
def test_partly_paired_tests_are_calibrated_whatever_the_donor_effect(n_paired):
    rng = np.random.default_rng(0)
    donor = np.repeat(np.arange(8), 40)
    treated = np.where(donor < n_paired, np.arange(320) % 2, donor % 2) == 1
    values = rng.normal(size=(320, 2000)) + rng.normal(size=(8, 2000))[donor] * np.resize([0, 0.3, 2], 2000)
    table = trait_tests([build_design(pd.Series(treated), samples=pd.Series(donor))], values)
    assert (table["pval"] < 0.01).mean() < 0.017


def test_a_partly_paired_estimate_is_that_of_a_mixed_model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"donor": np.repeat(np.arange(20), 30)})
    frame["treated"] = np.where(frame["donor"] < 6, np.arange(600) % 2, frame["donor"] % 2) == 1
    frame["y"] = rng.normal(size=600) + rng.normal(0, 0.5, 20)[frame["donor"]] + frame["treated"]
    table = trait_tests([build_design(frame["treated"], samples=frame["donor"])], frame[["y"]].to_numpy())
    mixed = smf.mixedlm("y ~ treated", frame, groups="donor").fit()
    assert table["difference"].item() == pytest.approx(mixed.params.iloc[1], abs=mixed.bse.iloc[1] / 3)


def test_samples_are_found_only_where_the_trait_goes_with_them(caplog):
    adata = cells(donor_sd=0.3, treated=TREATED, kind=np.arange(N_CELLS) < 60, DonorID=DONOR, half=DONOR < 6)
    assert calls(adata, "treated").empty
    assert "'DonorID' are tested as replicates" in caplog.text
    caplog.clear()
    som.tl.associate(adata, "kind")
    assert not caplog.text
    adata.obs = adata.obs.drop(columns="DonorID").assign(sample=TREATED.astype(str))
    with pytest.warns(UserWarning, match="no replicates in 'sample'"):
        som.tl.associate(adata, "treated")


def test_a_condition_within_each_cell_type():
    kind = np.array(["B", "T", "rare"])[np.where(np.arange(N_CELLS) < 1, 2, np.arange(N_CELLS) // 12 % 2)]
    marker, response = np.where(kind == "B", 4, 1), np.where(TREATED & (kind == "T"), 2.5, 1)
    adata = cells(marker, response, donor_sd=0.1, treated=TREATED, kind=kind, donor=DONOR)
    with pytest.warns(UserWarning, match="left out: 'rare'"):
        found = calls(adata, "treated", within="kind")
    assert found[["metacluster", "within", "group"]].to_numpy().tolist() == [["1", "T", "True"]]
    alone = give_metaclusters(AnnData(adata.X[kind == "T"], obs=adata.obs[kind == "T"]), "", PROGRAM)
    assert found["pval"].item() == pytest.approx(calls(alone, "treated")["pval"].item())

    mapped = AnnData(adata.X[1:], obs=adata.obs[1:])
    som.tl.train(mapped)
    som.tl.metacluster(mapped, n_clusters=8)
    som.tl.associate(mapped, "treated", within="kind")
    rows = [label.get_text() for label in som.pl.associations(mapped, show=False).get_yticklabels()]
    assert rows == ["True in B", "True in T"]


@pytest.mark.parametrize("sample_key", [False, "donor"])
def test_an_interaction_is_more_than_two_effects_that_multiply(sample_key):
    late = np.arange(N_CELLS) // 12 % 2 == 1
    both = np.where(TREATED, 3, 1) * np.where(late, 3, 1)
    time = np.where(late, "late", "early")
    adata = cells(both, np.where(TREATED & late, 2, 1), treated=TREATED, time=time, donor=DONOR)
    found = calls(adata, "treated", interaction="time", sample_key=sample_key)
    assert found[["metacluster", "group"]].to_numpy().tolist() == [["1", "True × late"]]
    assert found["log2_fold_change"].item() == pytest.approx(1, abs=0.2)


def test_an_interaction_of_signed_values_is_that_of_least_squares():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.choice(list("xyz"), 300), "b": rng.choice(list("uvw"), 300), "y": rng.normal(size=300)}
    )
    table = trait_tests([build_design(frame["a"], interaction=frame["b"], reference="x")], frame[["y"]].to_numpy())
    fit = smf.ols("y ~ a * b", frame).fit()
    terms = [f"a[T.{group[0]}]:b[T.{group[-1]}]" for group in table["group"]]
    np.testing.assert_allclose(table["difference"], fit.params[terms])


def test_an_interaction_with_time_points_is_judged_by_the_replicates_alone():
    """It is the linear contrast of the analysis of variance, whatever the shape of the responses."""
    frame = pd.DataFrame({"treated": np.arange(36) % 2 == 1, "time": np.arange(36) // 6})
    noise = np.random.default_rng(0).normal(size=(36, 2000))
    design = build_design(frame["treated"], interaction=frame["time"])
    common_course = 9 * np.sin(2 * frame[["time"]].to_numpy())
    assert (trait_tests([design], noise + common_course)["pval"] < 0.05).mean() < 0.06

    frame["y"] = noise[:, 0] + common_course[:, 0] + 6 * (frame["treated"] & (frame["time"] > 0))
    found = trait_tests([design], frame[["y"]].to_numpy())
    slope = smf.ols("y ~ treated * time", frame).fit().params["treated[T.True]:time"]
    pure_error = smf.ols("y ~ treated * C(time)", frame).fit().scale
    assert found["effect"].item() == pytest.approx(slope * 2 * frame["time"].std(ddof=0) / np.sqrt(pure_error))
    assert found["pval"].item() < 0.01


@pytest.mark.parametrize("sample_key", [None, "donor"])
def test_a_spline_finds_a_pulse_that_a_slope_misses(sample_key):
    time = np.random.default_rng(1).random(N_CELLS)
    adata = cells(1 + 1.5 * np.exp(-(((time - 0.5) / 0.07) ** 2)), pseudotime=time, donor=DONOR)
    assert calls(adata, "pseudotime", sample_key=sample_key).empty
    found = calls(adata, "pseudotime", trend="spline", sample_key=sample_key)
    assert found["metacluster"].tolist() == ["0"]
    assert found["peak"].item() == pytest.approx(0.5, abs=0.1)


def test_a_spline_is_calibrated_when_each_donor_has_its_own_curve():
    rng = np.random.default_rng(0)
    time, donor = rng.random(600), np.arange(600) % 6
    values = rng.normal(size=(600, 1000)) + np.sin(6 * time)[:, None] * rng.normal(size=(6, 1000))[donor]
    table = trait_tests([build_design(pd.Series(time), samples=pd.Series(donor), spline=True)], values)
    assert (table["pval"] < 0.05).mean() < 0.065


def test_a_list_of_traits_equals_separate_calls():
    adata = cells(np.where(TREATED, 2, 1), treated=TREATED, size=np.arange(N_CELLS) / 7)
    together = som.get.associations(som.tl.associate(adata, ["treated", "size"], copy=True))
    for trait in "treated", "size":
        som.tl.associate(adata, trait)
    pd.testing.assert_frame_equal(together, som.get.associations(adata))


def test_integer_codes_are_groups(caplog):
    code = np.arange(N_CELLS) % 3
    follows_code = (code == 1) ^ (np.random.default_rng(0).random(N_CELLS) < 0.2)
    adata = cells(np.where(code == 1, 3, 1), code=code, day=code, follows_code=follows_code)
    assert calls(adata.copy(), "follows_code", covariates="code").empty
    assert "'code' are taken for groups" in caplog.text
    assert set(calls(adata.copy(), "code")["group"]) == {"0", "1", "2"}
    assert calls(adata.copy(), "code", trend="linear").empty
    assert calls(adata.copy(), "day").empty


def test_a_name_means_one_column():
    mdata = MuData({"rna": cells(np.where(TREATED, 2, 1), leiden=TREATED), "atac": cells(leiden=~TREATED)})
    mdata.obs = mdata.obs[[]]
    with pytest.raises(ValueError, match=r"'leiden' differs between .* in 1,200 cells.*'rna:leiden'"):
        som.tl.associate(mdata, "leiden")
    assert calls(mdata, "rna:leiden")["effect"].item() > 0
    del mdata["atac"].obs["leiden"]
    mdata.obs["leiden"] = TREATED.astype(str)
    som.tl.associate(mdata, "leiden")
    mdata.obs["leiden"] = DONOR < 6
    with pytest.raises(ValueError, match="between modality 'rna' and the MuData"):
        som.tl.associate(mdata, "leiden")


def test_arguments_that_cannot_apply_are_refused():
    adata = cells(treated=TREATED, arm=TREATED)
    with pytest.raises(ValueError, match="needs numbers"):
        som.tl.associate(adata, "treated", trend="spline")
    with pytest.raises(ValueError, match="different columns"):
        som.tl.associate(adata, "treated", within="treated")
    with pytest.raises(ValueError, match="No group of 'arm' can be tested"):
        som.tl.associate(adata, "treated", within="arm")
    with pytest.raises(ValueError, match="not every combination"):
        som.tl.associate(adata, "treated", interaction="arm")


@pytest.mark.filterwarnings("ignore:In the data")
def test_a_borrowed_basis_makes_no_association_out_of_noise():
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(N_CELLS, 5))
    basis[:, 0] += 5 * TREATED
    noise = rng.poisson(0.3, (N_CELLS, 1500))
    signal = rng.poisson(np.where(TREATED, 0.5, 0.3)[:, None], (N_CELLS, 200))

    def analysed(counts):
        adata = AnnData(counts, obsm={"X_other": basis})
        adata.obs["treated"] = TREATED
        som.tl.train(adata, use_rep="X_other", shape=(8, 10))
        som.tl.metacluster(adata, n_clusters=10)
        som.tl.associate(adata, "treated")
        return adata, som.get.associations(adata).set_index("metacluster").join(som.get.scores(adata).var["noise"])

    with pytest.warns(UserWarning, match="no more than they follow shuffled cells"):
        adata, table = analysed(noise)
    assert table["effect"].abs().max() > 0.4  # the members themselves do differ
    assert table["padj"].min() > 0.05
    assert table["noise"].all()
    assert (adata.varm["som"]["strength"] == 0).all()

    adata, table = analysed(np.hstack([signal, noise]))
    holder = adata.var["som_metacluster"][:200].mode().item()
    assert table.index[(table["padj"] < 0.05) & (table["effect"] > 0)].tolist() == [holder]
    assert not table["noise"][holder]
    assert table["noise"].mean() > 0.5


def test_replicates_that_are_numbered_within_each_condition_are_found(caplog):
    adata = cells(donor_sd=0.3, treatment=TREATED, replicate=DONOR // 2 + 1)
    assert len(calls(adata, "treatment", sample_key=False)) >= 4
    assert calls(adata, "treatment").empty
    assert "'replicate' are tested as replicates" in caplog.text


@pytest.mark.parametrize("pseudocount", [0.01, 0.5, 300])
@pytest.mark.parametrize("depth", [1, 500])
def test_log_cpm_has_a_reference_as_counts_have(pseudocount, depth):
    adata = cells(depth * np.where(TREATED, 4, 1), *[depth] * 7, treated=TREATED)
    adata.X = np.log2(1e3 * adata.X / adata.X.sum(axis=1, keepdims=True) + pseudocount) - 3
    found = calls(adata, "treated")
    assert found["metacluster"].tolist() == ["0"]
    if depth == 1 or pseudocount < 1:  # without a count of 0, nothing shows the pseudocount
        np.testing.assert_allclose(found["log2_fold_change"], 2, atol=0.2)


def selected_by_tensor(adata, values):
    mdata = MuData({"rna": AnnData(adata.X, obs=adata.obs[["treated"]])})
    som.tl.tensor(mdata)
    som.tl.tensor_select(mdata, "treated", values=values)
    return mdata["rna"].var["tensor_selected"]


def fpkm_with_a_rise(depth):
    adata = cells(depth * np.where(TREATED, 4, 1), *[depth] * 7, treated=TREATED)
    adata.X = 100 * adata.X / adata.X.sum(axis=1, keepdims=True) * np.geomspace(0.05, 20, adata.n_vars)
    return adata


@pytest.mark.parametrize(
    ("depth", "encode", "values"),
    [
        (1, lambda fpkm: np.log2(fpkm + 0.1), "auto"),
        (1, lambda fpkm: np.log10(fpkm + 0.1), "log10"),
        (50, lambda fpkm: np.log2(fpkm + 0.1), "auto"),
        (500, np.log2, "log2"),
        (500, lambda fpkm: np.where(np.random.default_rng(0).random(fpkm.shape) < 0.1, np.nan, np.log(fpkm)), "auto"),
    ],
    ids=["usual pseudocount", "declared base", "no zeros", "no pseudocount", "gaps"],
)
def test_logarithms_of_fpkm_have_a_reference(depth, encode, values):
    adata = fpkm_with_a_rise(depth)
    adata.X = encode(adata.X)
    assert calls(adata, "treated", values=values)["metacluster"].tolist() == ["0"]
    selected = selected_by_tensor(adata, values)
    assert selected[PROGRAM == 0].mean() > 0.9
    assert selected[PROGRAM > 0].mean() < 0.03


@pytest.mark.parametrize(("pseudocount", "values"), [(0.1, "auto"), (0.3, "log2")])
def test_genes_that_are_never_0_do_not_hide_the_floor(pseudocount, values):
    adata = cells(np.where(TREATED, 4, 1), treated=TREATED)
    adata.X[:, -40:] = cells(np.where(TREATED, 400, 100), *[100] * 7).X[:, -40:]
    lengths = np.random.default_rng(0).uniform(0.5, 3, adata.n_vars)
    adata.X = np.log2(1e4 * adata.X / adata.X.sum(axis=1, keepdims=True) / lengths + pseudocount)
    assert calls(adata, "treated", values=values)["metacluster"].tolist() == ["0"]


@pytest.mark.parametrize("values", ["auto", "signed"])
def test_methylated_sites_that_fall_are_called_and_no_others(values):
    """Three of the four programs with high M-values fall."""
    adata = cells(treated=TREATED)
    levels = np.where(PROGRAM < 4, 3, -3)
    adata.X = np.random.default_rng(0).normal(levels, 1, adata.shape) - np.outer(TREATED, PROGRAM < 3)
    assert calls(adata, "treated", values=values)["metacluster"].tolist() == ["0", "1", "2"]
    selected = selected_by_tensor(adata, values)
    assert selected[PROGRAM < 3].mean() > 0.9
    assert selected[PROGRAM >= 3].sum() < 0.1 * selected.sum()  # twice the false discovery rate


def test_a_floor_that_shows_no_base_is_refused_unless_counts_are_kept():
    adata = fpkm_with_a_rise(depth=1)
    adata.X = np.log10(adata.X + 0.1)  # −1 is also log2(0.5)
    with pytest.raises(ValueError, match="nothing shows their base"):
        calls(adata, "treated")
    adata.layers["counts"] = cells(np.where(TREATED, 4, 1)).X
    assert calls(adata, "treated")["metacluster"].tolist() == ["0"]


def test_values_that_never_had_a_depth_may_all_change():
    """Seven of eight sets of M-values fall. The eighth does not rise."""
    adata = cells(treated=TREATED)
    rng = np.random.default_rng(0)
    adata.X = rng.normal(rng.choice([-3, 3], adata.n_vars), 1, adata.shape) - np.outer(TREATED, PROGRAM > 0)
    assert "0" not in calls(adata, "treated")["metacluster"].tolist()
    assert calls(adata, "treated", values="signed")["metacluster"].tolist() == list("1234567")


def test_donors_of_one_condition_come_before_replicates_of_both(caplog):
    som.tl.associate(cells(treatment=TREATED, donor=DONOR, replicate=np.arange(N_CELLS) // 12 % 2), "treatment")
    assert "'donor' are tested as replicates" in caplog.text
