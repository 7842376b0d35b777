"""The tensor's accuracy beside its peers: `python -m benchmarks.tensor_quality [neighbours] [imputation]`."""

import io
import sys
from contextlib import redirect_stdout

import mudata as md
import muon
import numpy as np
import scanpy as sc
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import kneighbors_graph

import somics as som
from benchmarks import workloads
from benchmarks.measure import row, table

SCMT = "scmt_mesc/scmt_mesc_mm10.h5mu"
LABELLED = {
    "snare_cellmix/snare_cellmix_hg38.h5mu": "cell_type",
    "scicar_a549/scicar_a549_hg19.h5mu": "Time",
    "snare_cortex/snare_cortex_mm10.h5mu": "cell_type",
    SCMT: "culture",
    "multiome_pbmc40/pbmc40_hg38.h5mu": "cell_type",
}
N_NEIGHBOURS = 15


def read(path):
    return md.read_h5mu(workloads.SHARED / "data" / path)


def vote(graph, labels):
    """Return the balanced accuracy of a vote among each cell's neighbours."""
    codes = np.unique(labels.to_numpy(str), return_inverse=True)[1]
    votes = graph.astype(bool) @ np.eye(codes.max() + 1)[codes]
    return balanced_accuracy_score(codes, votes.argmax(axis=1))


def neighbours():
    """Give muon's WNN the same components of each modality, so that only the joining differs."""
    table("Vote of 15 neighbours", "Data", "Tensor", "Best modality", "WNN")
    for path, trait in LABELLED.items():
        mdata = read(path)
        muon.pp.intersect_obs(mdata)  # so that all are judged on the same cells
        labels = mdata.obs[trait]
        alone = []
        for adata in mdata.mod.values():
            som.tl.tensor(adata)
            sc.pp.neighbors(adata, use_rep="X_tensor", n_neighbors=N_NEIGHBOURS, transformer="sklearn")
            alone.append(vote(kneighbors_graph(adata.obsm["X_tensor"], N_NEIGHBOURS), labels[adata.obs_names]))
        n_candidates = min(200, mdata.n_obs // 2)  # muon's default, where there are enough cells
        muon.pp.neighbors(
            mdata,
            n_neighbors=N_NEIGHBOURS,
            n_multineighbors=n_candidates,
            n_bandwidth_neighbors=min(20, n_candidates - 1),
        )
        som.tl.tensor(mdata)
        joint = vote(kneighbors_graph(mdata.obsm["X_tensor"], N_NEIGHBOURS), labels)
        wnn = vote(mdata.obsp["distances"], labels)
        row(path.split("/")[0], *(f"{accuracy:.3f}" for accuracy in (joint, max(alone), wnn)))


def mofa_imputed(views, n_factors=10):
    """Return MOFA+'s fit to frames of the same cells, with NaN where unobserved."""
    from mofapy2.run.entry_point import entry_point

    with redirect_stdout(io.StringIO()):
        model = entry_point()
        model.set_data_options()
        model.set_data_matrix([[view.to_numpy(float, copy=True)] for view in views], ["gaussian"] * len(views))
        model.set_model_options(factors=n_factors)
        model.set_train_options(seed=0)
        model.build()
        model.run()
    nodes = model.model.getExpectations()
    return [nodes["Z"]["E"] @ w["E"].T + view.mean().to_numpy() for w, view in zip(nodes["W"], views, strict=True)]


def imputation():
    """Hide a fifth of the observed calls before anything is fitted."""
    mdata = read(SCMT)
    rng = np.random.default_rng(0)
    truth = {}
    for name in ("met_enhancers", "met_cgi", "met_promoters"):
        hidden = rng.random(mdata[name].shape) < 0.2
        truth[name] = mdata[name].to_df().where(hidden).reindex(mdata.obs_names)
        mdata[name].X = np.where(hidden, np.nan, mdata[name].X)
    views = {name: adata.to_df().reindex(mdata.obs_names) for name, adata in mdata.mod.items()}
    mofa = dict(zip(views, mofa_imputed(list(views.values())), strict=True))
    som.tl.tensor(mdata)
    table("Error (RMSE) of hidden methylation calls", "Sites", "Tensor", "Site's mean", "MOFA+")
    for name, hidden in truth.items():
        means = views[name].mean()
        hidden = hidden.where(np.broadcast_to(means.notna(), hidden.shape))  # the others need a site to be seen
        guesses = som.get.tensor_imputed(mdata, mod=name).X, means.to_numpy(), mofa[name].clip(0, 1)
        row(name, *(f"{np.sqrt(np.nanmean((hidden - guess) ** 2)):.3f}" for guess in guesses))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["neighbours", "imputation"]:
        {"neighbours": neighbours, "imputation": imputation}[part]()
