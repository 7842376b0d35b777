import numpy as np
import pytest
import scipy.sparse as sp

from somics._core.matrix import Matrix, columns, tiles
from somics._core.matrix.blocks import as_block
from somics._core.matrix.sets import SETS_PER_PANEL, FeatureSets


@pytest.fixture
def counts(monkeypatch):
    monkeypatch.setattr(tiles, "_CACHE_BYTES", 1)  # so that a small matrix has many tiles
    rng = np.random.default_rng(0)
    return rng.poisson(rng.uniform(0, 1, (30, 1)) ** 3 * np.ones(2_000)) * (np.arange(30) != 4)[:, None]


def test_sums_over_sets_are_a_product(counts):
    members = np.random.default_rng(1).random((2_000, 5 * SETS_PER_PANEL + 3)) < 0.1
    parts = sp.csr_array(members[:, :70]), members[:, 70:]
    np.testing.assert_array_equal(FeatureSets.of(*parts).sizes, members.sum(axis=0))
    for chosen in slice(None), slice(50, 90), np.array([600, 3, 71]):
        sums = FeatureSets.of(*parts, chosen=chosen).sums(as_block(counts))
        np.testing.assert_array_equal(sums, counts @ members[:, chosen])


@pytest.mark.parametrize("choices", [[0, 1], [0, 1, 254, 255, 256, 70_000], [0, 2, 0.5, -1, -0.25]])
def test_sums_over_sets_hold_values_that_no_byte_does(choices):
    rng = np.random.default_rng(0)
    values = rng.choice(choices, (5, 600))
    members = rng.random((600, 130)) < np.linspace(0, 1, 130)
    np.testing.assert_array_equal(FeatureSets.of(members).sums(as_block(values)), values @ members)


def test_columns_come_one_by_one(counts, monkeypatch):
    monkeypatch.setattr(columns, "_ENTRIES_AT_A_TIME", 1_000)
    wanted = np.array([0, 7, 8, 1_200, 1_999])
    for column, (rows, values) in zip(wanted, columns.sparse_columns(sp.csr_matrix(counts), wanted), strict=True):
        np.testing.assert_array_equal(rows, np.flatnonzero(counts[:, column]))
        np.testing.assert_array_equal(values, counts[rows, column])


def test_tiles_change_no_product_or_sum(counts):
    assert len(tiles.tile_bounds(as_block(counts), 4)) > 5
    rng = np.random.default_rng(1)
    part = slice(130, 1_777)
    right, left = rng.integers(-3, 4, (1_647, 40)), rng.integers(-3, 4, (30, 40))
    np.testing.assert_array_equal(Matrix(counts).dot(right, part), counts[:, part] @ right)
    np.testing.assert_array_equal(Matrix(counts).tdot(left, part), counts[:, part].T @ left)
    summary = Matrix(counts).summary()
    np.testing.assert_array_equal(summary.cell_sum, counts.sum(axis=1))
    np.testing.assert_array_equal(summary.cell_most, counts.max(axis=1))
    np.testing.assert_array_equal(summary.feature_squares, np.square(counts).sum(axis=0))
