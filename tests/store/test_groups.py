import numpy as np
import pytest

import somics as som
from somics._results.groups import feature_groups
from support.linked import GENES, features, give_metaclusters, small


def members(groups):
    return {
        name: np.flatnonzero(row).tolist() for name, row in zip(groups.names, groups.members.toarray(), strict=True)
    }


def test_linked_groups_have_two_sides_and_parents():
    mdata = give_metaclusters(small(), "rna", [0, 1, -1, 0], noise=[1])
    (regions,) = feature_groups(som.tl.link(mdata, GENES, copy=True), "linked")
    assert members(regions) == {"atac_0|rna_0": [0, 4], "atac_0|rna_1": [2], "atac_1|rna_0": [1]}
    assert members(regions.target_side()) == {"atac_0|rna_0": [0, 3], "atac_0|rna_1": [1], "atac_1|rna_0": [0]}
    assert regions.universe.tolist() == [True, True, True, False, True, False]
    kept = regions.testable()
    assert list(kept.parents.names[kept.parent_codes]) == ["atac_0", "atac_1"]


def test_units_leave_out_features_off_the_map():
    (units,) = feature_groups(small(), "unit", mod="rna")
    assert members(units) == {"0": [0, 3], "1": [1]}
    assert units.universe.tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    ("columns", "expected", "universe"),
    [
        ({"x": ["b", None, "a"]}, {"a": [2], "b": [0]}, [0, 2]),
        ({"x": [10, 2, 2]}, {"2": [1, 2], "10": [0]}, [0, 1, 2]),
        ({"x": [True, False, None]}, {"True": [0]}, [0, 1]),
        ({"x": [True, False, False], "detected": [True, False, True]}, {"True": [0]}, [0, 2]),
        ({"x": [True, True, False], "detected": [True, False, True]}, {"True": [0, 1]}, [0, 1, 2]),
        ({"t_selected": [True, False, False], "t_padj": [0, 1, np.nan]}, {"True": [0]}, [0, 1]),
    ],
)
def test_var_columns_need_no_map(columns, expected, universe):
    (groups,) = feature_groups(features("ABC", **columns), next(iter(columns)))
    assert members(groups) == expected
    assert np.flatnonzero(groups.universe).tolist() == universe


@pytest.mark.parametrize(
    ("groupby", "message"), [("linked", "tl.link"), ("unit", "tl.train"), ("y", "var column"), ("x", "continuous")]
)
def test_missing_groups_are_named(groupby, message):
    with pytest.raises((KeyError, ValueError), match=message):
        feature_groups(features("AB", x=[0.5, 1]), groupby)
