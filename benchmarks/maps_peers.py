"""Other trainers of Euclidean maps, in their best calls. Each returns units × cells, in rows of the lattice."""

import io
from contextlib import chdir, redirect_stdout
from tempfile import TemporaryDirectory

import numpy as np


def fastersom(features, shape, n_epochs):
    from fastersom import SOM

    return SOM(*shape, n_epochs=n_epochs, sigma_final=0.5, random_state=0, device="cpu").fit(features).weights_


def intrasom(features, shape, n_epochs):
    from intrasom import SOMFactory

    with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        model = SOMFactory.build(
            features, mapsize=shape[::-1], mapshape="toroid", lattice="hexa", normalization=None, faster=True
        )
        half = n_epochs // 2
        model.train(
            save=False, summary=False, train_rough_len=half, train_finetune_len=half, train_finetune_radiusfin=0.5
        )
    return model.codebook.matrix


def sparse_som(features, shape, n_epochs):
    from sparse_som import BSom, cooling, topology

    model = BSom(*shape, features.shape[1], topology.HEXA)
    sample = np.random.default_rng(0).choice(features.shape[0], shape[0] * shape[1], replace=False)
    model.codebook = features[sample].toarray().reshape(*shape, -1)
    model.train(features, n_epochs, rN=1.5, cool=cooling.EXPONENTIAL)
    return np.array(model.codebook).reshape(-1, features.shape[1])


def numpy_online(features, lattice, n_steps):
    """The published online step in plain numpy, with the radius falling over `n_steps`."""
    rng = np.random.default_rng(0)
    weights = features[rng.choice(len(features), lattice.n_units)]
    (x, _), row = lattice.positions.T, np.arange(lattice.n_units) // lattice.cols
    apart = lattice.steps(row[:, None] - row, x[:, None] - x).astype(np.float32)
    radius = max(lattice.rows, lattice.cols) / 2
    pull = np.exp(-(apart**2) / (2 * (radius + 1) ** 2))
    for step, feature in enumerate(features[rng.integers(len(features), size=n_steps)]):
        decay, offsets = radius ** (-step / n_steps), feature - weights
        best = np.einsum("ij,ij->i", offsets, offsets).argmin()
        near = apart[best] <= radius * decay
        weights[near] += 0.2 * decay * pull[best, near, None] * offsets[near]
    return weights
