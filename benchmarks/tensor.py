"""The tensor against MOFA+, and at the size of single-cell methylomes."""

import mudata as md
import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import somics as som
from benchmarks import workloads
from benchmarks.measure import isolated, measure, ratio, row, table
from benchmarks.tensor_peer import methylome, run_mofa

N_PEAKS = 2_000  # MOFA+ makes its input dense


def real(tool, name):
    if name == "cortex":
        mdata, trait = workloads.log_normalized(workloads.cortex()), "cell_type"
    else:
        mdata, trait = md.read_h5mu(workloads.SHARED / "data/scicar_a549/scicar_a549_hg19.h5mu"), "Time"
    peaks = np.sort(np.argsort(-mdata["atac"].X.getnnz(axis=0))[:N_PEAKS])
    mdata = md.MuData({"rna": mdata["rna"], "atac": mdata["atac"][:, peaks].copy()})

    def decompose():
        som.tl.tensor(mdata)
        return mdata.obsm["X_tensor"]

    decompose()
    cost, factors = measure(decompose if tool == "somics" else lambda: run_mofa(mdata))
    labels = mdata["rna"].obs[trait].astype(str).to_numpy()
    return cost, f"{cross_val_score(KNeighborsClassifier(15), factors, labels, scoring='balanced_accuracy').mean():.2f}"


def wide(n_sites):
    som.tl.tensor(md.MuData({"met": methylome(n_sites=10_000)}))
    mdata = md.MuData({"met": methylome(n_sites=n_sites)})
    values = mdata["met"].X
    return (values.data.nbytes + values.indices.nbytes) / 1e9, measure(lambda: som.tl.tensor(mdata, loadings=False))[0]


def main(_):
    table(f"Tensor, RNA and {N_PEAKS:,} peaks", "Data", "somics", "Accuracy", "MOFA+", "Accuracy", "Faster by")
    for name in "A549", "cortex":
        ours, theirs = (isolated(real, tool, name) for tool in ("somics", "mofa"))
        row(name, *ours, *theirs, ratio(theirs[0], ours[0]))
    table("Tensor, 900 cells at 2 % observed, without loadings", "Sites", "Matrix", "Cost")
    for n_sites in 10**6, 10**7:
        size, cost = isolated(wide, n_sites)
        row(f"{n_sites:,}", f"{size:.2f} GB", cost)
