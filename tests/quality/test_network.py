"""Recovery of planted networks by the whole analysis. Run with -s to see the figures."""

import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import somics as som
from support.networks import accuracy, enrich, with_real_motifs

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:There is little structure")]

JASPAR, HOCOMOCO = "JASPAR2024_CORE_vertebrates.jaspar", "HOCOMOCOv11_core_HUMAN_mono_meme_format.meme"
CASES = {
    "time course": {"n_twins": 0},
    "larger": {"n_twins": 0, "n_cells": 2000, "n_genes": 1600, "n_regions": 7000, "n_tfs": 12, "n_decoys": 80},
    "few deep cells": {"n_twins": 0, "n_cells": 300, "n_tfs": 5, "n_times": 4, "rna_mean": 3, "atac_mean": 0.3},
    "twins": {},
    "JASPAR": {"library": JASPAR, "max_likeness": 0.7, "n_decoys": 150},
    "HOCOMOCO": {"library": HOCOMOCO, "max_likeness": 0.7, "n_decoys": 150},
    "paralogues": {"library": HOCOMOCO, "n_decoys": 400},
}


def correlation_alone(mdata, tfs):
    rna = sc.pp.log1p(sc.pp.normalize_total(mdata["rna"], copy=True), copy=True).to_df()
    rna = rna.loc[:, rna.std() > 0]
    scaled = (rna - rna.mean()) / rna.std()
    scores = (scaled.loc[:, scaled.columns.isin(tfs)].T @ scaled).abs().rename_axis(index="source", columns="target")
    return scores.stack().rename("score").reset_index().query("source != target")


def motif_alone(mdata, factors):
    """Any site of a detected factor in a linked region, by its p-value."""
    sites = som.get.motif_sites(mdata).groupby(["region", "motif"], as_index=False)["pval"].min()
    links = som.get.links(mdata, linked_only=True, correlation=False).rename(columns={"source": "region"})
    edges = sites.merge(factors, on="motif").merge(links, on="region")
    return (-np.log10(edges.groupby(["source", "target"])["pval"].min())).rename("score").reset_index()


def compare(mdata):
    """Return the default's accuracy, and the average precision of each baseline."""
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    som.tl.associate(mdata, "time")
    som.tl.network(enrich(mdata))
    truth, rna = mdata.uns["simulation"], mdata["rna"]
    detected = {gene.upper(): gene for gene in rna.var_names[rna.X.getnnz(axis=0) > 0]}
    named = [(motif.id, detected.get(tf.upper())) for motif in som.io.read_motifs(truth["motifs"]) for tf in motif.tfs]
    factors = pd.DataFrame(named, columns=["motif", "source"]).dropna()
    found = accuracy(som.get.network(mdata), truth["network"])
    som.tl.enrich_motifs(mdata, method="zscore")
    som.tl.network(mdata, method="motif")
    baselines = {
        "correlation": correlation_alone(mdata, factors["source"]),
        "motif": motif_alone(mdata, factors),
        "published": som.get.network(mdata),
    }
    # The most that any ranking of the published network's edges gives.
    found["published recall"] = accuracy(baselines["published"], truth["network"])["recall"]
    return found | {baseline: accuracy(edges, truth["network"])["ap"] for baseline, edges in baselines.items()}


@pytest.fixture(scope="module", params=CASES)
def figures(request):
    """The means over two paired and two unpaired data sets."""
    options = dict(CASES[request.param])
    if library := options.pop("library", None):
        motifs = som.io.read_motifs(request.getfixturevalue("data_dir") / "motifs" / library)
    runs = {}
    for number, paired in enumerate([True, False] * 2):
        seed = 700 + 10 * list(CASES).index(request.param) + number
        if library:
            runs[seed] = compare(with_real_motifs(motifs, seed=seed, paired=paired, **options))
        else:
            runs[seed] = compare(som.datasets.simulate(rng=seed, paired=paired, **options))
    table = pd.DataFrame(runs).T
    print(f"\n{request.param}\n{pd.concat([table, table.agg(['mean'])]).round(3)}")
    return table.mean().rename(request.param)


def test_precision(figures):
    assert figures["ap"] > 0.9 * figures["recall"]  # whatever is false ranks low
    assert figures["precision"] >= (0.85 if figures.name == "paralogues" else 0.9)


def test_recall(figures):
    assert figures["recall"] >= 0.7


@pytest.mark.parametrize("baseline", ["correlation", "motif", "published"])
def test_average_precision_beats(figures, baseline, request):
    if (figures.name, baseline) == ("few deep cells", "published"):
        request.applymarker(pytest.mark.xfail(reason="the default gives up recall for precision", strict=True))
    assert figures["ap"] > figures[baseline]
