"""Small matrices with planted programs, which need nothing outside the checkout."""

import anndata as ad
import numpy as np
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score


def programs(n_features=400, n_cells=150, n_programs=6, *, mean_count=2.0, n_without=0, seed=0):
    """Poisson counts. The last `n_without` features have the program -1, which is flat."""
    rng = np.random.default_rng(seed)
    program = np.arange(n_features) % n_programs
    activity = np.exp(rng.normal(0, 0.9, (n_cells, n_programs)))
    program[n_features - n_without :] = -1
    activity = np.column_stack([activity, np.ones(n_cells)])
    level, depth = np.exp(rng.normal(np.log(mean_count), 0.7, n_features)), np.exp(rng.normal(0, 0.3, (n_cells, 1)))
    adata = ad.AnnData(sp.csr_matrix(rng.poisson(level * depth * activity[:, program]).astype(np.float32)))
    adata.obs_names, adata.var_names = [f"cell{i}" for i in range(n_cells)], [f"gene{i}" for i in range(n_features)]
    adata.var["program"] = program
    adata.obs["group"] = np.where(activity[:, 0] > 1, "high", "low")
    return adata


def recovery(adata):
    """ARI over the planted features, each one off the map counting as a cluster of its own."""
    codes = adata.var["som_metacluster"].cat.codes.to_numpy().astype(int)
    codes[codes < 0] = -1 - np.arange((codes < 0).sum())
    planted = adata.var["program"].to_numpy() >= 0
    return adjusted_rand_score(adata.var["program"][planted], codes[planted])


def hex_distances(rows, cols, torus):
    """Units × units distances, from the nearest of the lattice's copies."""
    centres = np.array([(col + row % 2 / 2, row * 3**0.5 / 2) for row in range(rows) for col in range(cols)])
    copies = [(x * cols, y * rows * 3**0.5 / 2) for x in (-1, 0, 1) for y in (-1, 0, 1)] if torus else [(0, 0)]
    return np.min([np.linalg.norm(centres[:, None] - centres - shift, axis=2) for shift in copies], axis=0)
