import numpy as np
import pandas as pd
import pytest

import somics as som
from support.plots import marked_cells, overlapping


def standard_factors(mdata):
    factors = pd.DataFrame(mdata.obsm["tensor_factors"], index=mdata.obs_names)
    return (factors - factors.mean()) / factors.std(ddof=0)


def test_group_means_with_the_factors_that_follow_the_trait(analysed):
    ax = som.pl.tensor_factors(analysed, show=False)
    np.testing.assert_allclose(
        ax.images[0].get_array(), standard_factors(analysed).groupby(analysed.obs["time"]).mean(), atol=1e-5
    )
    followers = som.get.tensor_factors(analysed).query("selected")["factor"]
    assert sorted(int(factor) for _, factor in marked_cells(ax)) == sorted(followers)


def test_boxes_span_the_quartiles(analysed):
    ax = som.pl.tensor_factors(analysed, kind="boxes", factors=1, show=False)
    quartiles = standard_factors(analysed)[1].groupby(analysed.obs["time"]).quantile([0.25, 0.75]).unstack()
    np.testing.assert_allclose([box.get_path().get_extents().intervaly for box in ax.patches], quartiles, atol=1e-5)


def test_shares_are_stacked_to_each_factors_variance(analysed):
    rna, atac = som.pl.tensor_factors(analysed, kind="shares", show=False).containers
    table = som.get.tensor_factors(analysed)
    np.testing.assert_allclose(rna.datavalues, 100 * table["variance_ratio"] * table["share_rna"], rtol=1e-5)
    np.testing.assert_allclose(
        [bar.get_y() + bar.get_height() for bar in atac], 100 * table["variance_ratio"], rtol=1e-5
    )


def test_the_core_marks_the_published_choice(analysed):
    mdata = som.tl.tensor_select(analysed, "time", method="core", copy=True)
    ax, weights = som.pl.tensor_core(mdata, show=False), np.abs(mdata.uns["tensor"]["core"]).sum(axis=2)
    np.testing.assert_allclose(ax.images[0].get_array(), weights)
    followers = som.get.tensor_factors(mdata).query("selected")["factor"]
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), followers)
    assert ax.lines[1].get_ydata()[0] == weights[:, followers].sum(axis=1).argmax()


def test_selected_features_stand_out_and_the_best_are_named(analysed):
    ax = som.pl.tensor_features(analysed, mod="atac", show=False)
    table = som.get.tensor_features(analysed, mod="atac", selected_only=True).set_index("feature")["score"]
    x, y = ax.collections[1].get_offsets().T
    np.testing.assert_array_equal(x, np.flatnonzero(analysed["atac"].var["tensor_selected"]))
    np.testing.assert_allclose(y, table[analysed["atac"].var_names[x.astype(int)]])
    assert [text.get_text() for text in ax.texts] == list(table.nlargest(5).index)
    assert not overlapping(ax.texts)


def test_a_factor_that_does_not_exist(analysed):
    with pytest.raises(ValueError, match="from 0 to 9"):
        som.pl.tensor_factors(analysed, factors=10)
