import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from somics._core.stats.contrasts import contrast_tests
from somics._core.stats.design import build_design


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"group": rng.choice(list("abc"), 240, p=[0.5, 0.3, 0.2]), "age": rng.normal(50, 9, 240)})
    frame["batch"] = rng.choice(list("xy"), 240)
    frame["donor"] = np.arange(240) // 30
    frame["sick"] = frame["donor"] % 2 == 1
    frame["y"] = rng.normal(size=240) + 0.02 * frame["age"] + 0.4 * (frame["group"] == "c") + 0.3 * frame["sick"]
    return frame


def run(cells, trait, **options):
    design = build_design(cells[trait], **options)
    return design, contrast_tests(design, cells[["y"]].to_numpy(), np.ones(len(cells)), np.zeros(1), np.zeros(1))


def test_contrasts_with_covariates_match_least_squares(cells):
    design, tests = run(cells, "group", covariates=cells[["age", "batch"]], reference="b")
    model = smf.ols("y ~ C(group, Treatment('b')) + age + batch", cells)
    plain, robust = model.fit(), model.fit(cov_type="HC2", use_t=True)
    assert design.groups == ["a", "c"]
    assert design.residual_df == plain.df_resid
    np.testing.assert_allclose(tests.difference[:, 0], plain.params.iloc[1:3])
    np.testing.assert_allclose(tests.effect[:, 0], plain.params.iloc[1:3] / np.sqrt(plain.scale))
    np.testing.assert_allclose(tests.pval[:, 0], np.maximum(plain.pvalues, robust.pvalues).iloc[1:3], rtol=0.15)


def test_without_a_reference_each_group_meets_the_rest(cells):
    design, tests = run(cells, "group")
    for row, group in enumerate(design.groups):
        rest, inside = cells.groupby(cells["group"] == group)["y"].mean()
        assert (tests.baseline[row, 0], tests.difference[row, 0]) == pytest.approx((rest, inside - rest))


def test_a_numeric_trait_is_measured_over_two_standard_deviations(cells):
    design, tests = run(cells, "age")
    assert design.groups == ["age"]
    slope = stats.linregress(cells["age"], cells["y"]).slope
    assert tests.difference.item() == pytest.approx(slope * 2 * cells["age"].std(ddof=0))


def test_replicates_give_the_t_test_of_their_means(cells):
    _, tests = run(cells, "sick", samples=cells["donor"])
    means = cells.groupby("donor")["y"].mean()
    assert tests.pval.item() == pytest.approx(stats.ttest_ind(means[1::2], means[::2]).pvalue)
    assert tests.effect.item() == pytest.approx(run(cells, "sick")[1].effect.item(), rel=0.05)


def test_a_trait_inside_samples_gives_the_paired_test(cells):
    cells["late"] = np.arange(240) % 2 == 1
    _, tests = run(cells, "late", samples=cells["donor"])
    means = cells.pivot_table("y", "donor", "late")
    assert tests.pval.item() == pytest.approx(stats.ttest_rel(means[True], means[False]).pvalue)
    assert run(cells, "age", samples=cells["donor"])[0].residual_df == 7


@pytest.mark.parametrize("size", [1, 2, 5, 20, 200])
@pytest.mark.parametrize("shape", ["lognormal", "rare type", "shallow group"])
def test_the_far_tail_is_calibrated(size, shape):
    rng = np.random.default_rng(size)
    inside, coverage = np.arange(1000) < size, np.full(1000, 200)
    if shape == "lognormal":
        values = rng.lognormal(0, 1.3, (1000, 3000))
    elif shape == "rare type":
        values = rng.poisson(np.where(rng.random((1000, 3000)) < 0.05, 30, 1))
    else:
        coverage = rng.poisson(np.where(inside, 10, 200)) + 1
        values = rng.binomial(coverage[:, None], 0.02, (1000, 3000)) / coverage[:, None]
    pvalues = contrast_tests(
        build_design(pd.Series(inside)), values, coverage, values.mean(axis=0), np.zeros(3000)
    ).pval
    assert (pvalues < 0.002).sum() <= stats.binom.ppf(0.999, 3000, 0.002)


def test_constant_values_show_no_effect(cells):
    cells["y"] = 0.1
    _, tests = run(cells, "group")
    assert (tests.effect == 0).all()
    assert (tests.pval == 1).all()


def test_cells_with_anything_missing_are_left_out(cells):
    cells.loc[:9, "group"], cells.loc[10:19, "age"] = None, np.inf
    _, tests = run(cells, "group", covariates=cells[["age"]], usable=cells.index >= 5)
    np.testing.assert_allclose(tests.pval, run(cells[20:], "group", covariates=cells[20:][["age"]])[1].pval)


def test_untestable_designs_say_why(cells):
    with pytest.raises(ValueError, match="'batch' is constant"):
        run(cells[cells["batch"] == "x"], "batch")
    with pytest.raises(ValueError, match="cannot be told apart"):
        run(cells, "sick", covariates=cells[["donor"]].astype(str))
    with pytest.raises(ValueError, match="2 samples leave no replicates"):
        run(cells, "sick", samples=cells["sick"])
    with pytest.raises(ValueError, match="'z' is not a group"):
        run(cells, "group", reference="z")
    with pytest.raises(ValueError, match="is numeric"):
        run(cells, "age", reference=1)
    with pytest.raises(ValueError, match="over the limit"):
        build_design(pd.Series(np.arange(20_000)).astype(str))
