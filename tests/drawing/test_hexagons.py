import numpy as np
import pytest

from somics._core.som.lattice import ROW_HEIGHT, Lattice
from somics._drawing.hexagons import borders, central_units, distinct_shades, hexagons


def plain_border_midpoints(lattice, labels):
    """Halfway to each different unit at distance 1, among nine copies of a torus."""
    copies = (-1, 0, 1) if lattice.wraps else (0,)
    shifts = [(across * lattice.cols, up * lattice.rows * ROW_HEIGHT) for across in copies for up in copies]
    return {
        tuple(((here + there) / 2).round(6))
        for here, label in zip(lattice.positions, labels, strict=True)
        for shift in shifts
        for there, other in zip(lattice.positions + shift, labels, strict=True)
        if label != other and np.isclose(np.linalg.norm(here - there), 1)
    }


@pytest.mark.parametrize("lattice", [Lattice(4, 7), Lattice(6, 3), Lattice(2, 2), Lattice(5, 3, "plane")], ids=str)
def test_borders_lie_between_different_units_once(lattice):
    labels = np.random.default_rng(0).integers(3, size=lattice.n_units)
    segments = borders(lattice, labels)
    assert sorted(map(tuple, segments.mean(axis=1).round(6))) == sorted(plain_border_midpoints(lattice, labels))
    np.testing.assert_allclose(np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1), 1 / np.sqrt(3))


def test_a_group_stays_open_across_a_seam_and_a_border_on_it_shows_twice():
    lattice = Lattice(4, 6)
    column = np.arange(24) % 6
    across = borders(lattice, np.isin(column, [0, 1, 4, 5])).mean(axis=1)[:, 0]
    along = borders(lattice, column < 3).mean(axis=1)[:, 0]
    assert across.min() > 1 and across.max() < 4.5
    assert along.min() == pytest.approx(-0.5) and along.max() == pytest.approx(6)


def test_neighbouring_hexagons_share_a_side():
    lattice = Lattice(3, 4, "plane")
    corners = [set(map(tuple, one)) for one in hexagons(lattice).round(6)]
    shared = np.array([[len(one & other) for other in corners] for one in corners])
    np.testing.assert_array_equal(shared == 2, lattice.adjacency.toarray())


def test_a_split_group_is_named_inside_its_larger_part():
    lattice = Lattice(6, 12)
    labels = np.isin(np.arange(72) % 12, [0, 7, 8, 9, 10, 11]).astype(int)
    centres = central_units(lattice, labels)
    assert centres[1] % 12 == 9
    assert centres[1] not in central_units(lattice, labels, avoid=[centres[1]])


def test_a_hundred_groups_get_shades_that_differ_between_neighbours():
    lattice = Lattice(20, 20)
    row, column = np.divmod(np.arange(400), 20)
    labels = row // 2 * 10 + column // 2
    shades = distinct_shades(lattice, labels, 10)
    one, other = (labels[units] for units in lattice.adjacency.nonzero())
    assert (shades[one] != shades[other])[one != other].all()
