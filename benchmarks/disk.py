"""A million cells from disk. The input is written here and removed afterwards."""

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import psutil
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import somics as som
from benchmarks.measure import isolated, measure, row, table

N_CELLS, N_FEATURES, N_PROGRAMS, N_TYPES = 1_000_000, 20_000, 30, 8
COUNTS_PER_CELL, CELLS_AT_A_TIME = 420, 10_000


def write_input(path):
    """Each cell shares its counts among the programs, and each program among its features."""
    rng = np.random.default_rng(0)
    program, cell_type = np.arange(N_FEATURES) % N_PROGRAMS, rng.integers(N_TYPES, size=N_CELLS)
    level, by_type = rng.lognormal(0, 1, N_FEATURES), rng.normal(0, 0.7, (N_TYPES, N_PROGRAMS))
    members = [np.flatnonzero(program == one) for one in range(N_PROGRAMS)]
    urns = np.array(
        [rng.choice(among, 100_000, p=level[among] / level[among].sum()) for among in members], dtype=np.int32
    )
    obs = pd.DataFrame({"type": pd.Categorical(cell_type)}, index=np.arange(N_CELLS).astype(str))
    ad.AnnData(obs=obs, var=pd.DataFrame({"program": program}, index=np.arange(N_FEATURES).astype(str))).write(path)
    with h5py.File(path, "a") as file:
        for types in cell_type.reshape(-1, CELLS_AT_A_TIME):
            activity = np.exp(by_type[types] + rng.normal(0, 0.5, (len(types), N_PROGRAMS)))
            counts = rng.poisson(activity / activity.mean() * COUNTS_PER_CELL / N_PROGRAMS)
            cells, programs = np.divmod(np.repeat(np.arange(counts.size, dtype=np.int32), counts.ravel()), N_PROGRAMS)
            features = urns[programs, rng.integers(urns.shape[1], size=len(cells))]
            block = sp.csr_matrix((np.ones(len(cells), np.float32), (cells, features)), shape=(len(types), N_FEATURES))
            if "X" in file:
                ad.io.sparse_dataset(file["X"]).append(block)
            else:
                ad.io.write_elem(file, "X", block, dataset_kwargs={"chunks": (2**18,), "indptr_dtype": np.int64})
        return len(file["X/data"]) / N_CELLS / N_FEATURES


def case(path):
    adata, rows = ad.read_h5ad(path, backed="r"), []
    steps = {
        "train": som.tl.train,
        "metacluster": som.tl.metacluster,
        "associate": lambda data: som.tl.associate(data, "type"),
    }
    for name, step in steps.items():
        held, read = psutil.Process().memory_info().rss / 1e9, psutil.Process().io_counters().read_chars
        cost, _ = measure(lambda step=step: step(adata), budget=0)
        passes = (psutil.Process().io_counters().read_chars - read) / path.stat().st_size
        rows.append((name, f"{cost.seconds:.1f} s", f"{held + cost.gigabytes:.2f} GB", f"{passes:.0f}"))
    result = path.with_name("result.h5ad")
    ad.AnnData(obs=adata.obs, var=adata.var, obsm=dict(adata.obsm), varm=dict(adata.varm), uns=adata.uns).write(result)
    return (
        rows,
        result.stat().st_size / 1e9,
        adjusted_rand_score(adata.var["program"], adata.var["som_metacluster"].cat.codes),
    )


def main(scratch):
    path = scratch / "million.h5ad"
    density = isolated(write_input, path)
    gigabytes = path.stat().st_size / 1e9
    title = f"{N_CELLS:,} cells × {N_FEATURES:,} features, {density:.1%} non-zero, from a {gigabytes:.1f} GB file"
    table(title, "Step", "Time", "Peak memory of the process", "Passes")
    rows, size, ari = isolated(case, path)
    for cells in rows:
        row(*cells)
    print(f"\nThe result, without the matrix, saves to {size:.2f} GB. ARI {ari:.2f}.")
    path.unlink()
