"""What holds for all plots, called with nothing but the data."""

import inspect

import joblib
import matplotlib.pyplot as plt
import mudata
import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.text import Text

import somics as som
from support.plots import analyse, small_simulation

PLOTS = sorted(som.pl.__all__)
OF_TENSOR = [name for name in PLOTS if name.startswith("tensor")]
OF_PAIRS = ["links", "locus", "network"]
ODD = r"$\nocommand{ <b>$"


def draw(name, data, **options):
    axes = np.ravel(getattr(som.pl, name)(data, show=False, **options))
    assert all(isinstance(ax, Axes) and ax.has_data() for ax in axes)
    return axes


def contents(mdata):
    holders = [mdata, *mdata.mod.values()]
    return joblib.hash(
        [(dict(one.uns), one.obs, one.var, dict(one.obsm)) for one in holders] + [one.X for one in holders[1:]]
    )


@pytest.fixture(scope="module")
def reloaded(analysed, tmp_path_factory):
    """Saved, read again, and cut down to two thirds of the features and half of the groups."""
    path = tmp_path_factory.mktemp("plots") / "analysed.h5mu"
    analysed.copy().write(path)
    mdata = mudata.read_h5mu(path)
    return mdata[mdata.obs["hours"].isin([0, 8, 20]).to_numpy(), np.arange(mdata.n_vars) % 3 > 0]


@pytest.fixture(scope="module")
def unpaired():
    return analyse(small_simulation(paired=False, methylation=True))


@pytest.fixture(scope="module")
def oddly_named():
    mdata = small_simulation()
    for holder in (mdata, *mdata.mod.values()):
        holder.obs[ODD] = holder.obs["time"].cat.rename_categories(lambda name: name + ODD)
    mdata["rna"].var["program"] = (
        mdata["rna"].var["program"].astype("category").cat.rename_categories(lambda name: name + ODD)
    )
    analyse(mdata, ODD)
    mdata["rna"].var_names = ODD[:-5] + "$" + mdata["rna"].var_names
    return mdata


@pytest.mark.parametrize("name", PLOTS)
def test_it_draws_on_the_given_axes_and_changes_nothing(analysed, name):
    before, (figure, ax) = contents(analysed), plt.subplots()
    options = {"embedding": {"color": "time"}, "motif": {"motif": "Tf1"}}.get(name, {})
    if "mod" in inspect.signature(getattr(som.pl, name)).parameters:
        options["mod"] = "atac"
    assert getattr(som.pl, name)(analysed, ax=ax, show=False, **options) is ax
    assert ax.has_data() and plt.get_fignums() == [figure.number]
    assert contents(analysed) == before


@pytest.mark.parametrize("name", PLOTS)
def test_it_draws_a_subset_of_a_saved_analysis(reloaded, name):
    draw(name, reloaded)


@pytest.mark.filterwarnings("ignore:The network is empty")  # single CpGs hold no motif
@pytest.mark.parametrize("name", sorted({*PLOTS} - {*OF_TENSOR}))
def test_it_draws_unpaired_cells_and_methylation(unpaired, name):
    draw(name, unpaired)


@pytest.mark.parametrize("name", sorted({*PLOTS} - {*OF_TENSOR, *OF_PAIRS, "motif", "regulators"}))
def test_it_draws_a_modality_alone(analysed, name):
    draw(name, analysed["rna"])


@pytest.mark.parametrize("name", sorted({*PLOTS} - {"aic", "training", "links", "motif"}))
@pytest.mark.filterwarnings("ignore:constrained_layout not applied")
def test_names_stay_text(oddly_named, name):
    options = {
        "map": {"color": ODD, "mark": oddly_named["rna"].var_names[0], "mod": "rna"},
        "enrichment": {"kind": "gene_sets"},
    }
    figure = draw(name, oddly_named, **options.get(name, {}))[0].figure
    figure.draw_without_rendering()  # fails on a formula with an unknown command
    assert any(r"$\nocommand" in text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("name", PLOTS)
def test_a_missing_step_is_named(name):
    with pytest.raises(KeyError, match=r"Run `som\.tl\.\w+`"):
        getattr(som.pl, name)(som.datasets.simulate(n_cells=20, n_genes=40, n_regions=40))
    assert not plt.get_fignums()


def test_by_default_the_figure_is_shown(analysed, monkeypatch):
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.gcf()))
    assert som.pl.aic(analysed) is None
    assert len(shown) == 1


@pytest.mark.parametrize("name", ["map", "summary", "associations", "links"])
def test_a_given_name_stays_text(analysed, name):
    mdata = analysed.copy()
    column = mdata["rna"].var["som_metacluster"]
    mdata["rna"].var["som_metacluster"] = column.cat.rename_categories(lambda old: old + ODD)
    figure = draw(name, mdata, **({"color": "metacluster"} if name == "map" else {}))[0].figure
    figure.draw_without_rendering()
    assert any(ODD in text.get_text() for text in figure.findobj(Text))
