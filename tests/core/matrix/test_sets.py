import numpy as np
import pytest
import scipy.sparse as sp

from somics._core.matrix import Matrix, tiles
from somics._core.matrix.blocks import as_block
from somics._core.matrix.sets import SETS_PER_PANEL, FeatureSets


@pytest.fixture
def counts(monkeypatch):
    monkeypatch.setattr(tiles, "_CACHE_BYTES", 1)  # so that a small matrix has many tiles
    rng = np.random.default_rng(0)
    return rng.poisson(rng.uniform(0, 1, (30, 1)) ** 3 * np.ones(2_000)) * (np.arange(30) != 4)[:, None]


def test_sums_over_sets_are_a_product(counts):
    members = np.random.default_rng(1).random((2_000, 300)) < 0.1
    sets = FeatureSets.of(sp.csr_array(members[:, :70]), members[:, 70:])
    np.testing.assert_array_equal(sets.sizes, members.sum(axis=0))
    in_batches = [batch.sums(as_block(counts)) for batch in sets.batches(2 * SETS_PER_PANEL)]
    np.testing.assert_array_equal(np.hstack(in_batches), counts @ members)


@pytest.mark.parametrize("choices", [[0, 1], [0, 1, 254, 255, 256, 70_000], [0, 2, 0.5, -1, -0.25]])
def test_sums_over_sets_hold_values_that_no_byte_does(choices):
    rng = np.random.default_rng(0)
    values = rng.choice(choices, (5, 600))
    members = rng.random((600, 130)) < np.linspace(0, 1, 130)
    np.testing.assert_array_equal(FeatureSets.of(members).sums(as_block(values)), values @ members)


def test_tiles_change_no_product_or_sum(counts):
    assert len(tiles.tile_bounds(as_block(counts), 4)) > 5
    rng = np.random.default_rng(1)
    columns = slice(130, 1_777)
    right, left = rng.integers(-3, 4, (1_647, 40)), rng.integers(-3, 4, (30, 40))
    np.testing.assert_array_equal(Matrix(counts).dot(right, columns), counts[:, columns] @ right)
    np.testing.assert_array_equal(Matrix(counts).tdot(left, columns), counts[:, columns].T @ left)
    summary = Matrix(counts).summary()
    np.testing.assert_array_equal(summary.cell_sum, counts.sum(axis=1))
    np.testing.assert_array_equal(summary.cell_most, counts.max(axis=1))
    np.testing.assert_array_equal(summary.feature_squares, np.square(counts).sum(axis=0))
