import numpy as np
import pytest
import scipy.sparse as sp

from somics._core.matrix import Matrix, biwhiten, denoise, normalize
from somics._core.matrix.memo import unchanged
from somics._core.matrix.normalize import scale_cells


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    return sp.csr_array(rng.poisson(rng.gamma(2, 0.5, (300, 3)) @ rng.gamma(1, 1, (3, 400))).astype(np.float32))


@pytest.fixture
def passes(monkeypatch):
    tasks = []
    map_blocks = Matrix.map_blocks

    def counted(matrix, task, **options):
        tasks.append(task)
        return map_blocks(matrix, task, **options)

    monkeypatch.setattr(Matrix, "map_blocks", counted)
    return tasks


def components(values):
    matrix = Matrix(values)
    return denoise(biwhiten(matrix, matrix.summary()), 5).cells


def test_a_second_decomposition_reads_nothing_and_gives_the_same(counts, passes):
    expected = components(counts)
    with unchanged([counts]) as memo:
        components(counts)
        passes.clear()
        np.testing.assert_array_equal(components(counts), expected)
        assert not passes
        memo.forget(normalize)
        np.testing.assert_array_equal(components(counts), expected)
        assert len(passes) == 1  # for the normalised copy


def test_other_steps_and_other_arrays_are_told_apart(counts):
    other = 2 * counts
    total = counts.sum()
    with unchanged([counts, other]):
        assert Matrix(counts).summary().cell_sum.sum() == total
        assert Matrix(other).summary().cell_sum.sum() == 2 * total
        for factor in 3, 4:
            scaled = Matrix(counts).transform(scale_cells, per_cell=[np.full(300, factor)]).cached()
            assert scaled.summary().cell_sum.sum() == factor * total


def test_nothing_is_kept_of_other_arrays_or_after_the_block(counts):
    changing = counts.copy()
    with unchanged([counts]):
        total = Matrix(counts).summary().cell_sum.sum()
        Matrix(changing).summary()
        changing.data *= 2
        assert Matrix(changing).summary().cell_sum.sum() == 2 * total
    counts.data *= 3
    assert Matrix(counts).summary().cell_sum.sum() == 3 * total
