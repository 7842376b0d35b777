"""Encodings crossed with nulls, on simulated and real cells. Run with -s to see the figures."""

import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from anndata import AnnData

import somics as som
from support import nulls
from support.nulls import CHANGED, ENCODINGS, N_PROGRAMS, RECOVERABLE, REFUSED, encoded

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::UserWarning"),  # the diagnostics of maps of noise, and traits without factors
]

NULLS = ["depth", "donor", "composition", "borrowed basis"]
TESTABLE = [encoding for encoding in ENCODINGS if encoding not in REFUSED]


@pytest.fixture(scope="module", params=["simulated", "cortex"])
def draw(request):
    """Return a function that gives counts and each feature's program. Those of real genes come from a map."""
    if request.param == "simulated":
        return nulls.simulated_counts
    path = request.getfixturevalue("data_dir") / "snare_cortex/snare_cortex_mm10.h5mu"
    rna = mudata.read_h5mu(path)["rna"]
    som.tl.train(rna)
    som.tl.metacluster(rna, n_clusters=N_PROGRAMS)
    counts = rna.X.tocsr().astype(int)
    found = rna.var["som_metacluster"].cat.codes.to_numpy()

    def cortex(rng):
        cells = rng.choice(counts.shape[0], 1500, replace=False)
        return counts[cells].toarray(), rng.permutation(N_PROGRAMS)[found]

    return cortex


def analyse(adata, use_rep=None):
    """Return the called metaclusters and the selected features."""
    som.tl.train(adata, use_rep=use_rep, shape=(10, 12))
    som.tl.metacluster(adata, n_clusters=12)
    som.tl.associate(adata, "treated")
    som.tl.tensor(adata, n_comps=12)
    som.tl.tensor_select(adata, "treated")
    return som.get.associations(adata).query("padj < 0.05"), adata.var["tensor_selected"].to_numpy()


def borrowed_basis(counts, rng):
    """Cells that have nothing to do with the trait, on components of which one follows it."""
    obs = nulls.donors(len(counts))
    basis = rng.normal(size=(len(counts), 6))
    basis[:, 0] += 4 * obs["treated"]
    return AnnData(sp.csr_matrix(counts, dtype=np.float32), obs=obs, obsm={"X_other": basis})


def test_nulls_are_rarely_called(draw):
    runs = []
    for seed, (null, encoding) in enumerate(pd.MultiIndex.from_product([NULLS, TESTABLE])):
        rng = np.random.default_rng(seed)
        counts, program = draw(rng)
        is_borrowed = null == "borrowed basis"
        adata = borrowed_basis(counts, rng) if is_borrowed else nulls.with_null(null, counts, program, rng)
        adata = encoded(adata, encoding)
        called, selected = analyse(adata, "X_other" if is_borrowed else None)

        changed = (program == CHANGED) & (null == "composition")
        holds_change = pd.Series(changed, adata.var_names).groupby(adata.var["som_metacluster"], observed=True).any()
        # A metacluster with a changed feature may rise. Among many true selections, 5 % may be false.
        false = called[~(called["metacluster"].map(holds_change).astype(bool) & (called["effect"] > 0))]
        too_many = (selected & ~changed).sum() > 0.15 * selected.sum()
        runs.append({"null": null, "encoding": encoding, "associate": len(false) > 0, "tensor_select": too_many})
    runs = pd.DataFrame(runs).set_index(["null", "encoding"])
    print(f"\nRuns with a false call, of {len(TESTABLE)} each:\n{runs.groupby('null').sum()}\n{runs[runs.any(axis=1)]}")
    assert (runs.mean() <= 0.1).all()


def test_what_hides_depth_is_refused(draw):
    rng = np.random.default_rng(0)
    adata = nulls.with_null("depth", *draw(rng), rng)
    for encoding in REFUSED:
        with pytest.raises(ValueError, match=r"cannot be tested.*layers\['counts'\]"):
            analyse(encoded(adata, encoding))


def test_planted_effects_keep_their_power(draw):
    """Two of the data's own programs are halved in treated cells, and a random half of all cells are shallow."""
    found = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        counts, _ = draw(rng)
        adata = AnnData(counts.astype(np.float32), obs=nulls.donors(len(counts)))
        som.tl.train(adata)
        som.tl.metacluster(adata, n_clusters=N_PROGRAMS)
        strongest = som.get.scores(adata).var.query("n_features >= 50").nlargest(2, "strength").index
        changed = adata.var["som_metacluster"].isin(strongest).to_numpy()
        kept = np.where(adata.obs[["treated"]].to_numpy() & changed, 0.5, 1) * rng.choice([0.5, 1], (len(counts), 1))
        adata = AnnData(sp.csr_matrix(rng.binomial(counts, kept), dtype=np.float32), obs=adata.obs)
        for encoding in TESTABLE:
            one = encoded(adata, encoding)
            called, selected = analyse(one)
            in_called = one.var["som_metacluster"].isin(called.query("effect < 0")["metacluster"]).to_numpy()
            found.append(
                {
                    "encoding": encoding,
                    "associate": in_called[changed].mean(),
                    "tensor_select": selected[changed].mean(),
                }
            )
    power = pd.DataFrame(found).groupby("encoding", sort=False).mean()
    print(f"\nShare of the changed features that are found:\n{power.round(2)}")
    assert (power.loc["counts"] > 0.15).all()
    assert (power.loc[list(RECOVERABLE)] >= 0.9 * power.loc["counts"]).all(axis=None)
