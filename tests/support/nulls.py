"""Counts in which a trait does nothing, or one known thing, and the forms that workflows leave them in."""

import numpy as np
import pandas as pd
import scanpy as sc
import scipy.sparse as sp
from anndata import AnnData

N_DONORS = 16
N_PROGRAMS = 10
CHANGED = 7


def simulated_counts(rng, n_cells=800, n_features=800):
    """Return counts of ten programs at different levels, and each feature's program."""
    program = np.arange(n_features) % N_PROGRAMS
    level = rng.lognormal(-0.5, 1, n_features) * np.exp(np.linspace(-1, 2, N_PROGRAMS))[program]
    activity = rng.lognormal(0, 0.5, (n_cells, N_PROGRAMS)) * rng.lognormal(0, 0.3, (n_cells, 1))
    return rng.poisson(level * activity[:, program]), program


def donors(n_cells):
    """Return `obs` of donors, of whom every other one is treated."""
    donor = np.arange(n_cells) % N_DONORS
    return pd.DataFrame({"who": donor.astype(str), "treated": donor % 2 == 1}, index=np.arange(n_cells).astype(str))


def with_null(null, counts, program, rng):
    """Thin counts so that the treated cells differ by something that is no change of any program but `CHANGED`."""
    obs = donors(len(counts))
    treated = obs[["treated"]].to_numpy()
    if null == "depth":
        kept = np.where(treated, 0.4, 1)
    elif null == "donor":
        kept = rng.uniform(0.4, 1, (N_DONORS, program.max() + 1))[obs["who"].astype(int)][:, program]
        obs = obs.rename(columns={"who": "donor"})
    else:
        kept = np.where(~treated & (program == CHANGED), 1 / 3, 1)
    return AnnData(sp.csr_matrix(rng.binomial(counts, kept), dtype=np.float32), obs=obs)


def _log(adata, base=None):
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata, base=base)


def _unrecorded_log2(adata):
    _log(adata, base=2)
    del adata.uns["log1p"]


def _log_cpm(adata, pseudocount=None):
    """By default edgeR's, whose pseudocount is 2 reads of an average cell."""
    counts = adata.X.toarray().astype(float)
    depth = counts.sum(axis=1, keepdims=True)
    adata.X = np.log2(1e6 * counts / depth + (pseudocount or 2e6 / depth.mean())).astype(np.float32)


def _binary(adata):
    adata.X = (adata.X > 0).astype(np.float32)


def _frequencies(adata):
    counts = adata.X.toarray()
    return counts / counts.sum(axis=1, keepdims=True).clip(1), len(counts) / counts.sum(axis=0).clip(1)


def _muon_tfidf(adata):
    term, inverse_document = _frequencies(adata)
    adata.X = sp.csr_matrix(np.log1p(1e4 * term) * np.log1p(inverse_document))


def _signac_tfidf(adata):
    term, inverse_document = _frequencies(adata)
    adata.X = sp.csr_matrix(np.log1p(1e4 * term * inverse_document))


def _scaled(adata):
    _log(adata)
    adata.X = adata.X.toarray()
    sc.pp.scale(adata, max_value=10)


def _scaled_with_raw(adata):
    _log(adata)
    adata.raw = adata.copy()
    adata.X = adata.X.toarray()
    sc.pp.scale(adata, max_value=10)


def _clr(adata, axis):
    counts = adata.X.toarray()
    adata.X = np.log1p(counts / np.exp(np.log1p(counts).mean(axis=axis, keepdims=True)))


def _keeping_counts(change):
    def encode(adata):
        adata.layers["counts"] = adata.X.copy()
        change(adata)

    return encode


RECOVERABLE = {
    "counts": lambda adata: None,
    "ln": _log,
    "log2": _unrecorded_log2,
    "CPM": lambda adata: sc.pp.normalize_total(adata, target_sum=1e6),
    "log CPM": _log_cpm,
    "signed log CPM": lambda adata: _log_cpm(adata, pseudocount=0.01),
    "CLR by feature": lambda adata: _clr(adata, axis=0),
    "CLR by cell": lambda adata: _clr(adata, axis=1),
    "muon TF-IDF, counts kept": _keeping_counts(_muon_tfidf),
    "Signac TF-IDF, counts kept": _keeping_counts(_signac_tfidf),
    "scaled, counts kept": _keeping_counts(_scaled),
    "scaled, .raw kept": _scaled_with_raw,
}
REFUSED = {"muon TF-IDF": _muon_tfidf, "Signac TF-IDF": _signac_tfidf, "scaled": _scaled}
ENCODINGS = {**RECOVERABLE, "binary": _binary, **REFUSED}


def encoded(adata, encoding):
    adata = adata.copy()
    ENCODINGS[encoding](adata)
    return adata
