"""How well groupings of the cortex's features agree between runs. `python -m support.reproducibility` prints all."""

import warnings
from itertools import combinations

import mudata
import numpy as np
import pandas as pd
import scanpy as sc
from sklearn.decomposition import NMF
from sklearn.metrics import adjusted_rand_score

import somics as som
from support import shared

CORTEX = "data/snare_cortex/snare_cortex_mm10.h5mu"


def default(adata, seed, by=None):
    som.tl.metacluster(adata, by=by)
    return adata.var["som_metacluster"].cat.codes.to_numpy()


def units(adata, seed):
    return default(adata, seed, by="units")


def nmf(adata, seed):
    """Each feature's largest factor, of as many as the last metaclusters, on counts that are scaled as in cNMF."""
    scaled = sc.pp.scale(adata.X.astype(np.float32), zero_center=False, copy=True)
    model = NMF(len(adata.var["som_metacluster"].cat.categories), init="random", random_state=seed)
    usage = model.fit_transform(scaled)
    return (model.components_ * np.linalg.norm(usage, axis=0)[:, None]).argmax(axis=0)


def agreement(adata, methods, seeds, cell_fraction):
    """By method: the ARI over features that are strong in both runs, and the effective number of groups."""
    runs = {method.__name__: [] for method in methods}
    strong = []
    for seed in seeds:
        cells = np.random.default_rng(seed).choice(adata.n_obs, int(cell_fraction * adata.n_obs), replace=False)
        drawn = adata[np.sort(cells)].copy()
        som.tl.train(drawn, rng=seed)
        strong.append(drawn.varm["som"]["strength"].to_numpy() > 0.5)
        for method in methods:
            runs[method.__name__].append(method(drawn, seed))
    rows = {}
    for name, labels in runs.items():
        pairs = [(i, j, strong[i] & strong[j]) for i, j in combinations(range(len(seeds)), 2)]
        scores = [adjusted_rand_score(labels[i][both], labels[j][both]) for i, j, both in pairs]
        shares = [np.bincount(run[kept]) / kept.sum() for run, kept in zip(labels, strong, strict=True)]
        n_groups = np.mean([1 / (share @ share) for share in shares])
        rows[name] = {"ari": np.mean(scores), "lowest": min(scores), "highest": max(scores), "n_groups": n_groups}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for mod, adata in mudata.read_h5mu(shared.require(CORTEX)).mod.items():
        for what, seeds, fraction in ("seeds", range(11, 14), 1), ("subsets", range(11, 16), 0.9):
            print(mod, what, agreement(adata, [units, default, nmf], seeds, fraction).round(3), sep="\n")
