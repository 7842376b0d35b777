import numpy as np
import pytest
from anndata import AnnData

import somics as som
from somics._core.tensor.hosvd import hosvd


@pytest.mark.parametrize("shape", [(40, 3, 5), (40, 1, 4), (3, 2, 10), (30, 6, 1)])
def test_the_factors_are_orthonormal_and_give_the_tensor_back(shape):
    scores = np.random.default_rng(0).normal(size=shape)
    found = hosvd(scores)
    factors = found.component_factors, found.cell_factors, found.modality_factors
    np.testing.assert_allclose(np.einsum("abc,la,jb,kc->jkl", found.core, *factors), scores, atol=1e-10)
    for factor in factors:
        np.testing.assert_allclose(factor.T @ factor, np.eye(factor.shape[1]), atol=1e-10)
        assert (factor.max(axis=0) >= -factor.min(axis=0)).all()
    parts = np.square(np.einsum("jkl,jb->bkl", scores, found.cell_factors)).sum(axis=2)
    np.testing.assert_allclose(found.shares, parts / parts.sum(axis=1, keepdims=True), atol=1e-10)


def test_the_embedding_keeps_a_single_gradient():
    rng = np.random.default_rng(0)
    gradient = np.linspace(-1, 1, 200)
    adata = AnnData(np.outer(gradient, rng.normal(size=300)) + 0.05 * rng.normal(size=(200, 300)))
    som.tl.tensor(adata)
    embedded = adata.obsm["X_tensor"][:, 0]
    assert abs(np.corrcoef(embedded, adata.obsm["tensor_factors"][:, 0])[0, 1]) > 0.999
