"""Two biological questions, answered with default arguments. docs/validation/case_studies.md has the answers."""

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy.stats import fisher_exact

import somics as som

pytestmark = pytest.mark.slow

INTERNEURONS = ["Pvalb", "Sst", "Npy", "CGE"]
TEXTBOOK_MARKERS = ["Gad1", "Gad2", "Slc6a1", "Erbb4", "Lhx6", "Sox6", "Pvalb", "Sst", "Npy", "Reln", "Vip", "Adarb2"]


def show(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}")


@pytest.fixture(scope="module")
def cortex(data_dir):
    mdata = mudata.read_h5mu(data_dir / "snare_cortex/snare_cortex_mm10.h5mu")
    mdata.obs["interneuron"] = mdata.obs["cell_type"].isin(INTERNEURONS)
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    som.tl.associate(mdata, "interneuron")
    som.tl.link(mdata, data_dir / "annotation/GREATv4.genes.mm10.tsv.gz")
    return mdata


@pytest.fixture(scope="module")
def markers(cortex):
    """The features of the metaclusters whose share is at least doubled in interneurons."""
    tests = som.get.associations(cortex).query("padj < 0.05 and log2_fold_change > 1").set_index("metacluster")
    features = som.get.features(cortex, metacluster=list(tests.index))
    members = features.groupby("metacluster")["feature"].agg(size="size", best=lambda names: " ".join(names[:6]))
    show("Metaclusters of interneurons", tests[["effect", "log2_fold_change"]].join(members))
    return features


def test_interneuron_genes(cortex, markers):
    rna = cortex["rna"].copy()
    rna.obs["interneuron"] = cortex.obs["interneuron"].astype(str).astype("category")
    sc.pp.normalize_total(rna)
    sc.pp.log1p(rna)
    sc.tl.rank_genes_groups(rna, "interneuron", groups=["True"], method="wilcoxon")
    ranked = sc.get.rank_genes_groups_df(rna, "True")["names"]
    genes = markers.query("mod == 'rna'").index
    agreed = ranked[:50].isin(genes)
    print(f"{len(genes)} genes hold {agreed.sum()} of scanpy's best 50, but not", *ranked[:50][~agreed])
    print("Textbook markers among as many of scanpy's best:", ranked[: len(genes)].isin(TEXTBOOK_MARKERS).sum())

    assert set(TEXTBOOK_MARKERS) <= set(genes)
    assert len(genes) < rna.n_vars / 4
    assert agreed.mean() > 0.5


def test_interneuron_regions_lie_at_interneuron_genes(cortex, markers):
    regions = markers.query("mod == 'atac' and linked_genes != ''")
    print("\nGenes of the strongest regions:", *regions["linked_genes"][:5])
    links = som.get.links(cortex, linked_only=True, correlation=False)
    at_marker, is_marker = links["target"].isin(markers.index), links["source"].isin(markers.index)
    show("Links to interneuron genes", at_marker.groupby(is_marker).agg(["size", "sum", "mean"]))
    test = fisher_exact(pd.crosstab(is_marker, at_marker), alternative="greater")
    print(f"odds ratio {test.statistic:.1f}, p = {test.pvalue:.0e}")

    assert test.statistic > 2
    assert test.pvalue < 1e-10


def test_ikaros_lowers_the_surrogate_light_chain_and_raises_foxp1(data_dir):
    adata = anndata.read_h5ad(data_dir / "stategra_b3/b3_bulk_rna_counts.h5ad")
    som.tl.train(adata)
    som.tl.metacluster(adata)
    som.tl.associate(adata, "IKAROS")
    tests = som.get.associations(adata).set_index("metacluster")
    features = som.get.features(adata)
    tests["size"] = features["metacluster"].value_counts()
    genes = features.set_index("symbol").loc[["Igll1", "Vpreb1", "Myc", "Foxp1", "Ikzf1"], ["metacluster", "feature"]]
    genes = genes.join(tests[["size", "log2_fold_change", "padj"]], on="metacluster")
    counts = adata.to_df()
    shares = counts.div(counts.sum(axis=1), axis=0).groupby(adata.obs["IKAROS"]).mean()[genes["feature"]]
    genes["own_log2_fold_change"] = np.log2(shares.loc[1] / shares.loc[0]).to_numpy()
    show(f"{(tests['padj'] < 0.05).sum()} of {len(tests)} metaclusters follow IKAROS", genes)

    expected = pd.Series({"Igll1": -1, "Vpreb1": -1, "Foxp1": 1})
    assert (np.sign(genes.loc[expected.index, "log2_fold_change"]) == expected).all()
    assert (genes.loc[expected.index, "padj"] < 0.05).all()


def test_myc_and_igll1_fall_with_time_under_ikaros(data_dir):
    adata = anndata.read_h5ad(data_dir / "stategra_b3/b3_bulk_rna_counts.h5ad")
    som.tl.train(adata)
    som.tl.metacluster(adata)
    som.tl.associate(adata, "IKAROS", interaction="TIME")
    tests = som.get.associations(adata).set_index("metacluster")
    genes = som.get.features(adata).set_index("symbol").loc[["Igll1", "Myc", "Foxp1"], ["metacluster"]]
    genes = genes.join(tests[["log2_fold_change", "padj"]], on="metacluster")
    show(f"{(tests['padj'] < 0.05).sum()} of {len(tests)} metaclusters follow IKAROS × TIME", genes)

    assert genes["metacluster"]["Myc"] == genes["metacluster"]["Igll1"]
    assert np.sign(genes["log2_fold_change"]).tolist() == [-1, -1, 1]
    assert (genes["padj"] < 0.05).all()


def test_ikaros_binds_falling_regions_more_than_rising_ones(data_dir):
    folder = data_dir / "stategra_b3"
    dnase = mudata.read_h5mu(folder / "b3_timecourse_logratio_mm10.h5mu")["dnase"].copy()
    peaks = {name: folder / f"ikaros_chip_peaks_{name}_10.csv.gz" for name in ("EG", "HA")}
    som.tl.train(dnase)
    som.tl.metacluster(dnase)
    som.tl.associate(dnase, "hours")
    tests = som.get.associations(dnase).set_index("metacluster")
    print(f"\nThe least padj of {len(tests)} metaclusters against time is {tests['padj'].min():.2g}")

    ratios, hours = dnase.to_df(), dnase.obs["hours"]
    metacluster = dnase.var["som_metacluster"].astype(str)
    directions = {
        "slope of the metacluster": metacluster.map(tests["effect"]),
        "its level from 12 h on": ratios[hours >= 12].mean().groupby(metacluster).transform("mean"),
        "its slope without 0 h": ratios[hours > 0].T.groupby(metacluster).transform("mean").T.corrwith(hours),
        "slope of the region, no map": ratios.corrwith(hours),
        "ratio of the region at 0 h, negated": -ratios[hours == 0].mean(),
    }
    overlaps = {}
    for name, direction in directions.items():
        dnase.var["direction"] = pd.Categorical(np.where(direction > 0, "rising", "falling"))
        som.tl.enrich_regions(dnase, peaks, groupby="direction")
        overlaps[name] = som.get.region_enrichment(dnase).set_index(["term", "group"]).sort_index()
    table = pd.concat(overlaps).eval("share = count / group_size")
    show("Overlap with Ikaros peaks", table[["group_size", "share", "fold", "padj"]])
    show("Spread of the ratios", ratios.std(axis=1))

    shares = table["share"].unstack()
    assert (shares["falling"] > shares["rising"]).loc[["slope of the metacluster", "its level from 12 h on"]].all()
