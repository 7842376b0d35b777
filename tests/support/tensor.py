"""Inputs and plain calculations for the tests of methylation and the tensor."""

import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse as sp
from anndata import AnnData
from mudata import MuData
from scipy import stats
from scipy.special import expit
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier


def observed(adata):
    """A sparse matrix as a frame, with NaN where nothing is stored."""
    entries, dense = adata.X.tocoo(), np.full(adata.shape, np.nan)
    dense[entries.row, entries.col] = entries.data
    return pd.DataFrame(dense, index=list(adata.obs_names), columns=list(adata.var_names))


def two_traits(n_cells=600, *, seed=0, one_way=False):
    """RNA, ATAC and methylation (92 % NaN) in which independent traits each move 100 features.

    `var["trait"]` names the trait of a feature. `stage` has three groups and `dose` is numeric; `imprint` lives only in
    methylation, where as many sites go up as down. Another 100 features follow a program that is no trait.
    With `one_way`, all features of a trait move in the same direction, which shifts the others' shares.
    """
    rng = np.random.default_rng(seed)
    obs = pd.DataFrame(index=[f"cell{i}" for i in range(n_cells)])
    obs["stage"] = pd.Categorical(rng.choice(["early", "middle", "late"], n_cells))
    obs["dose"] = rng.normal(size=n_cells)
    obs["imprint"] = rng.random(n_cells) < 0.5

    def effects(n_features, traits):
        owner = np.full(n_features, "none", dtype=object)
        effect = np.zeros((n_cells, n_features))
        direction = np.resize([1] if one_way else [1, -1], 100)
        profiles = {
            "stage": 2 * (obs["stage"].cat.codes.to_numpy()[:, None] == rng.integers(3, size=100)) - 2 / 3,
            "dose": obs[["dose"]].to_numpy(),
            "imprint": 2 * obs[["imprint"]].to_numpy() - 1,
            "hidden": rng.normal(size=(n_cells, 1)),
        }
        for number, trait in enumerate([*traits, "hidden"]):
            columns = slice(100 * number, 100 * (number + 1))
            owner[columns], effect[:, columns] = trait, profiles[trait] * direction
        return owner, effect

    mods = {}
    for name, n_features, mean in [("rna", 1000, 1.0), ("atac", 2000, 0.2)]:
        owner, effect = effects(n_features, ["stage", "dose"])
        rate = mean * rng.lognormal(0, 0.8, n_features) * rng.lognormal(0, 0.3, (n_cells, 1)) * np.exp(0.5 * effect)
        mods[name] = sp.csr_matrix(rng.poisson(rate * rng.gamma(4, 0.25, rate.shape)), dtype=np.float32), owner
    owner, effect = effects(2000, ["stage", "dose", "imprint"])
    level = np.where(owner == "none", rng.normal(1, 2, len(owner)), 0)
    calls = rng.random(effect.shape) < expit(level + 1.8 * effect)
    seen = rng.random(effect.shape) < 0.075 * rng.lognormal(0, 0.3, (n_cells, 1))
    mods["met"] = np.where(seen, calls, np.nan).astype(np.float32), owner

    mdata = MuData(
        {
            name: AnnData(
                values, obs=obs[[]], var=pd.DataFrame({"trait": owner}, [f"{name}{i}" for i in range(len(owner))])
            )
            for name, (values, owner) in mods.items()
        }
    )
    mdata.obs = obs
    return mdata


def published(mdata, scaling, trait, *, n_comps=10, factor_alpha=0.05, power=1):
    """The formulas of Taguchi and Turki on dense arrays: cell factors, core, their p-values, and the genes' padj."""
    tensor, loadings = np.zeros((n_comps, mdata.n_obs, len(scaling))), {}
    for k, (name, how) in enumerate(scaling.items()):
        x = np.nan_to_num(mdata[name].to_df().to_numpy(np.float64)).T
        x = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1) if how == "standardize" else x / np.abs(x).sum(axis=0)
        squares, v = scipy.linalg.eigh(x.T @ x, subset_by_index=(x.shape[1] - n_comps, x.shape[1] - 1))
        v = v[:, ::-1] * np.sign(v[np.abs(v).argmax(axis=0), np.arange(n_comps)])[::-1]
        loadings[name] = x @ v / np.sqrt(squares[::-1])
        tensor[:, mdata.obs_names.get_indexer(mdata[name].obs_names), k] = loadings[name].T @ x
    unfoldings = [np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1) for mode in range(3)]
    u1, u2, u3 = (np.linalg.svd(unfolding, full_matrices=False)[0] for unfolding in unfoldings)
    core = np.einsum("ljk,la,jb,kc->abc", tensor, u1, u2, u3, optimize=True)

    labels = mdata.obs[trait]
    pvals = stats.f_oneway(*(u2[labels == group] for group in labels.dropna().unique())).pvalue
    follows = stats.false_discovery_control(pvals) < factor_alpha
    best = (np.abs(core[:, follows]) ** power).sum(axis=(1, 2)).argmax()
    scores = stats.zscore(loadings["rna"] @ u1[:, best], ddof=1)
    return u2, core, pvals, stats.false_discovery_control(stats.chi2.sf(scores**2, 1))


def knn_accuracy(embedding, labels, seed=0):
    """Balanced accuracy of 15 nearest neighbours, in 5 folds."""
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    labels = np.asarray(labels, dtype=str)
    return cross_val_score(KNeighborsClassifier(15), embedding, labels, cv=folds, scoring="balanced_accuracy").mean()


def precision_recall(found, truth):
    found, truth = np.asarray(found), np.asarray(truth)
    return (found & truth).sum() / max(found.sum(), 1), (found & truth).sum() / truth.sum()


def complementary(n_cells=900, *, seed=0, rna_fold=3.0, atac_fold=3.0):
    """RNA tells three lineages apart and ATAC three states. `obs["group"]` has the nine pairs, which take both."""
    rng = np.random.default_rng(seed)
    obs = pd.DataFrame(rng.integers(3, size=(n_cells, 2)), [f"cell{i}" for i in range(n_cells)], ["rna", "atac"])
    mods = {}
    for name, n_features, mean, fold in [("rna", 1_000, 0.5, rna_fold), ("atac", 10_000, 0.03, atac_fold)]:
        marks = rng.integers(20, size=n_features)  # a twentieth of the features marks each of the three
        depth = rng.lognormal(0, 0.5, (n_cells, 1))
        rate = mean * rng.lognormal(0, 0.8, n_features) * depth * np.where(obs[[name]].to_numpy() == marks, fold, 1)
        var = pd.DataFrame({"marks": marks}, [f"{name}{i}" for i in range(n_features)])
        mods[name] = AnnData(sp.csr_matrix(rng.poisson(rate), dtype=np.float32), obs=obs[[]], var=var)
    mdata = MuData(mods)
    mdata.obs["lineage"] = obs["rna"].astype(str)
    mdata.obs["state"] = obs["atac"].astype(str)
    mdata.obs["group"] = mdata.obs["lineage"] + mdata.obs["state"]
    return mdata
