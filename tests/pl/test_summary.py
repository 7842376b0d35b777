import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

import somics as som
from support.plots import overlapping, tick_names


def texts_of_row(ax, row):
    return [text.get_text() for text in ax.texts if text.xycoords != "axes fraction" and text.xy[1] == row]


def test_rows_hold_the_group_means_and_the_descriptions(analysed):
    ax = som.pl.summary(analysed, show=False)
    table = som.get.metaclusters(analysed, n_genes=4).set_index("metacluster")
    names = tick_names(ax.yaxis)
    assert set(names) == set(table.index[~table["noise"]])
    means = som.get.scores(analysed).to_df().groupby(analysed.obs["time"], observed=True).mean()
    assert tick_names(ax.xaxis) == list(means.index)
    np.testing.assert_allclose(ax.images[0].get_array(), zscore(means[names].to_numpy()).T, atol=1e-4)
    for row, name in enumerate(names):
        assert texts_of_row(ax, row) == list(table.loc[name, ["genes", "linked", "tfs", "terms"]])


def test_all_text_is_apart_and_inside_the_figure(analysed):
    ax = som.pl.summary(analysed, show=False)
    texts = [text for text in [*ax.texts, *ax.get_yticklabels(), *ax.get_xticklabels(), ax.title] if text.get_text()]
    assert not overlapping(texts)
    assert ax.figure.bbox.count_contains(ax.get_tightbbox().corners()) == 4


def test_rows_can_be_chosen(analysed):
    chosen = ["atac_2", "rna_3", "rna_0"]
    assert tick_names(som.pl.summary(analysed, metaclusters=chosen, show=False).yaxis) == chosen
    few = som.pl.summary(analysed, n_metaclusters=2, mod="rna", show=False).images[0].get_array()
    assert len(set(few.argmax(axis=1))) == len(few) == 2


def test_without_groups_it_shows_strength(analysed):
    rna = analysed["rna"].copy()
    rna.obs = pd.DataFrame(index=rna.obs_names)
    ax = som.pl.summary(rna, show=False)
    strength = som.get.metaclusters(rna).set_index("metacluster")["strength"]
    np.testing.assert_allclose(ax.images[0].get_array()[:, 0], strength[tick_names(ax.yaxis)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trait": "nothing"}, "No column 'nothing'"),
        ({"metaclusters": "rna_99"}, "No metacluster 'rna_99'"),
        ({"n_metaclusters": 0}, "at least 1"),
    ],
)
def test_bad_arguments(analysed, options, message):
    with pytest.raises((KeyError, ValueError), match=message):
        som.pl.summary(analysed, **options)
