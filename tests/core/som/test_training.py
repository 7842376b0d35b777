import numpy as np
import pytest
import scipy.sparse as sp

from somics._core.som.batch import Neighborhood
from somics._core.som.lattice import Lattice
from somics._core.som.points import Points, best_units
from support.programs import hex_distances

LATTICES = [(4, 7, "torus"), (6, 3, "torus"), (2, 2, "torus"), (5, 4, "plane"), (1, 5, "plane"), (1, 1, "torus")]


@pytest.mark.parametrize(("rows", "cols", "topology"), LATTICES)
def test_neighbours_are_the_units_one_step_away(rows, cols, topology):
    expected = np.isclose(hex_distances(rows, cols, topology == "torus"), 1)
    np.testing.assert_array_equal(Lattice(rows, cols, topology).adjacency.toarray(), expected)


@pytest.mark.parametrize(("rows", "cols", "topology"), LATTICES)
def test_separable_smoothing_equals_the_full_kernel(rows, cols, topology):
    values = np.random.default_rng(0).normal(size=(rows * cols, 3)).astype(np.float32)
    kernel = np.exp(-(hex_distances(rows, cols, topology == "torus") ** 2) / (2 * 1.3**2))
    smoothed = Neighborhood.gaussian(Lattice(rows, cols, topology), 1.3).smooth(values)
    np.testing.assert_allclose(smoothed, kernel @ values, atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_units", [2, 33, 70])
def test_best_units_are_the_nearest(form, n_units):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(1500, 21)) * (rng.random((1500, 21)) < 0.3)).astype(np.float32)
    codebook = rng.normal(size=(n_units, 21)).astype(np.float32)
    distances = np.linalg.norm(values[:, None] - codebook, axis=2)

    match = best_units(Points(form(values)), codebook, runner_up=True)

    np.testing.assert_array_equal(np.column_stack([match.unit, match.runner_up]), distances.argsort(axis=1)[:, :2])
    np.testing.assert_allclose(match.distance, distances.min(axis=1), rtol=1e-4)
