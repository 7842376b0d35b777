"""The peer of `tl.tensor`, and a matrix as large as single-cell methylomes."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.sparse as sp
from anndata import AnnData


def run_mofa(mdata, *, n_factors=20, seed=0):
    """Return MOFA+'s cell factors of normalised values. It needs mofapy2, and makes the matrices dense."""
    import muon

    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        outfile = str(Path(folder, "mofa.hdf5"))
        fitted = muon.tl.mofa(
            mdata, n_factors=n_factors, likelihoods="gaussian", use_var=None, seed=seed, outfile=outfile, copy=True
        )
    return fitted.obsm["X_mofa"]


def methylome(n_cells=900, n_sites=10_000_000, observed=0.02, *, seed=0):
    """Return sparse ±1 calls; the 1.4 GB of the defaults are the only large allocation.

    Each site has a level of its own, and in each of four `obs["stage"]` groups a fiftieth of the sites is inverted.
    """
    rng = np.random.default_rng(seed)
    level = rng.beta(0.8, 0.3, n_sites).astype(np.float32)
    stage = np.arange(n_cells) % 4
    coverage = rng.uniform(0.5, 1.5, n_cells)
    indptr = np.concatenate([[0], np.cumsum((coverage / coverage.mean() * observed * n_sites).astype(np.int64))])
    index_type = np.int32 if indptr[-1] < 2**31 else np.int64
    indices, calls = np.empty(indptr[-1], dtype=index_type), np.empty(indptr[-1], dtype=np.float32)
    for cell in range(n_cells):
        entries = slice(indptr[cell], indptr[cell + 1])
        n_calls = entries.stop - entries.start
        # Sorted random gaps give distinct sites without a draw from all of them.
        gaps = rng.standard_exponential(n_calls + 1).cumsum()
        sites = (gaps[:-1] / gaps[-1] * (n_sites - n_calls)).astype(index_type) + np.arange(n_calls, dtype=index_type)
        methylated = (rng.random(n_calls, dtype=np.float32) < level[sites]) ^ (sites % 50 == stage[cell])
        indices[entries], calls[entries] = sites, 2 * methylated.astype(np.float32) - 1
    adata = AnnData(sp.csr_matrix((calls, indices, indptr.astype(index_type)), shape=(n_cells, n_sites)))
    adata.obs["stage"] = stage.astype(str)
    return adata
