"""Quality of the default maps and metaclusters. Run with -s to see the figures."""

import anndata as ad
import mudata as md
import numpy as np
import pytest
import scanpy as sc
import scipy.sparse as sp
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score

import somics as som
from support import reproducibility
from support.programs import programs, recovery

WORKLOADS = {"droplet": (15_000, 3_000, 30, 0.06), "paper RNA": (11_702, 127, 30, 0.6)}


def n_metaclusters(adata):
    return len(adata.var["som_metacluster"].cat.categories)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [11, 12, 13])
@pytest.mark.parametrize(("workload", "target"), [("droplet", 0.90), ("paper RNA", 0.70)])
def test_planted_programs_are_recovered(planted, workload, target, seed):
    adata = planted(*WORKLOADS[workload], seed=seed)
    for layer in None, "counts":
        som.tl.train(adata, layer=layer)
        som.tl.metacluster(adata)
        auc = roc_auc_score(adata.var["program"] >= 0, adata.varm["som"]["strength"])
        print(workload, layer, f"ARI {recovery(adata):.3f}, k {n_metaclusters(adata)}, strength AUC {auc:.3f}")
        assert recovery(adata) >= target
        assert auc > 0.9


def test_sparse_programs_are_recovered_among_features_without_one():
    adata = programs(6000, 1500, 20, mean_count=0.05, n_without=2000)
    som.tl.train(adata)
    som.tl.metacluster(adata)
    is_noise = adata.var["som_metacluster"].isin(som.get.metaclusters(adata).query("noise")["metacluster"])
    assert recovery(adata) > 0.9
    assert 20 < n_metaclusters(adata) <= 25
    assert is_noise[adata.var["program"] < 0].mean() > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("n_programs", [8, 30, 60])
def test_k_follows_the_number_of_programs(planted, n_programs):
    adata = planted(15_000, 3_000, n_programs, 0.06, seed=14)
    for shape in None, (40, 60):
        som.tl.train(adata, shape=shape)
        som.tl.metacluster(adata)
        print(f"{n_programs} programs, shape {shape}: k {n_metaclusters(adata)}, ARI {recovery(adata):.3f}")
        assert 0.9 * n_programs <= n_metaclusters(adata) <= 1.25 * n_programs + 4


@pytest.mark.parametrize(
    "shape", [(127, 4000), *(pytest.param(shape, marks=pytest.mark.slow) for shape in [(1000, 3000), (3000, 15_000)])]
)
@pytest.mark.parametrize("overdispersed", [False, True])
@pytest.mark.parametrize("mean_count", [0.06, 0.6, 5, 50])
def test_noise_has_little_structure(mean_count, overdispersed, shape):
    rng = np.random.default_rng(15)
    means = np.outer(np.exp(rng.normal(0, 0.3, shape[0])), np.exp(rng.normal(np.log(mean_count), 1, shape[1])))
    adata = ad.AnnData(
        sp.csr_matrix(rng.poisson(means * rng.gamma(4, 0.25, shape) if overdispersed else means), dtype="f4")
    )
    adata.layers["counts"] = adata.X.copy()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    for layer in None, "counts":
        with pytest.warns(UserWarning, match="little structure"):
            som.tl.train(adata, layer=layer, shape=(4, 4))
        assert adata.uns["som"]["n_signal_components"] <= 1
        assert adata.uns["som"]["little_structure"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:In the data")
@pytest.mark.parametrize(("mod", "n_groups"), [("rna", 22), ("atac", 11)])
def test_metaclusters_come_back_from_other_seeds_and_cells(data_dir, mod, n_groups):
    """Coarse groups would agree more easily, so there must be as many as grouping the units gives on average."""
    adata = md.read_h5mu(data_dir / "snare_cortex/snare_cortex_mm10.h5mu")[mod]
    seeds = reproducibility.agreement(adata, [reproducibility.default], range(2), 1)
    subsets = reproducibility.agreement(adata, [reproducibility.default], range(5), 0.9)
    print(seeds, subsets, sep="\n")
    assert seeds.loc["default", "ari"] >= 0.9
    assert subsets.loc["default", "ari"] >= 0.72
    assert subsets.loc["default", "n_groups"] >= n_groups


def link_ami(mdata, annotation, **options):
    scores = []
    for seed in range(3):
        som.tl.train(mdata, rng=seed, **options)
        som.tl.metacluster(mdata, n_clusters=30)
        som.tl.link(mdata, annotation, rule="nearest")
        sides = som.get.links(mdata, linked_only=True, correlation=False)["linked_metacluster"].str.split(
            "|", expand=True
        )
        scores.append(adjusted_mutual_info_score(sides[0], sides[1]))
    return np.mean(scores)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:In modality")
def test_linked_peaks_and_genes_agree_in_the_cortex(data_dir):
    mdata = md.read_h5mu(data_dir / "snare_cortex/snare_cortex_mm10.h5mu")
    genes = som.io.read_genes(data_dir / "annotation/GREATv4.genes.mm10.tsv.gz")
    default = link_ami(mdata, genes)
    for adata in mdata.mod.values():
        sc.pp.normalize_total(adata)
        sc.pp.log1p(adata)
    euclidean = link_ami(mdata, genes, metric="euclidean")
    print(f"link AMI: default {default:.4f}, Euclidean {euclidean:.4f}")
    assert default >= 0.04
    assert default >= 3 * euclidean


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:In modality|There is little structure|.* genes are not in the annotation")
@pytest.mark.parametrize(
    ("file", "build", "trait"),
    [
        ("snare_cortex/snare_cortex_mm10.h5mu", "mm10", "cell_type"),
        ("scicar_a549/scicar_a549_hg19.h5mu", "hg19", "Time"),
        ("multiome_pbmc40/pbmc40_hg38.h5mu", "hg38", "cell_type"),
        ("snare_hesc/snare_hesc_hg38.h5mu", "hg38", None),
        ("stategra_b3/b3_timecourse_logratio_mm10.h5mu", "mm10", None),
    ],
)
def test_real_data_need_no_preparation(data_dir, tmp_path, file, build, trait):
    mdata = md.read_h5mu(data_dir / file)
    som.tl.train(mdata)
    som.tl.metacluster(mdata)
    if trait:
        som.tl.associate(mdata, trait)
    som.tl.link(mdata, data_dir / f"annotation/GREATv4.genes.{build}.tsv.gz")
    mdata.write(tmp_path / "result.h5mu")

    linked = som.get.linked_metaclusters(md.read_h5mu(tmp_path / "result.h5mu"))
    print(
        file, {name: n_metaclusters(adata) for name, adata in mdata.mod.items()}, len(linked), linked["dynamic"].sum()
    )
    assert len(som.get.links(mdata)) > 1000
    assert linked["dynamic"].any() == (trait is not None)
    for adata in mdata.mod.values():
        assert adata.var["som_metacluster"].value_counts(normalize=True).max() < 0.6
        assert np.isfinite(adata.obsm["som_scores"]).all(axis=None)
