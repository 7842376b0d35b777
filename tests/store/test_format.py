"""Results that were stored by a release keep opening.

`format_1.h5mu` is `support.analysis.analysed()` as the first release saved it, and is never rewritten.
`format_1.json` holds what each accessor returned then: the number of rows and the first ones.
"""

import json
from pathlib import Path

import mudata as md
import pandas as pd
import pytest

import somics as som
from support.analysis import ACCESSORS, steps

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "format_1.json").read_text())
# Worked out when they are asked for, by methods that have changed since.
NOT_STORED = {"links": ["correlation"], "linked_metaclusters": ["dynamic"]}


@pytest.fixture
def mdata():
    return md.read_h5mu(HERE / "format_1.h5mu")


@pytest.mark.parametrize("name", EXPECTED)
def test_version_1_opens_whole(mdata, name):
    table, first = ACCESSORS[name](mdata).rename(columns=str), pd.DataFrame(EXPECTED[name]["first"])
    first = first.drop(columns=NOT_STORED.get(name, []))
    assert len(table) == EXPECTED[name]["n_rows"] > 0
    found = table[first.columns].head(len(first)).reset_index(drop=True)
    pd.testing.assert_frame_equal(
        found, first, check_dtype=False, check_column_type=False, check_names=False, rtol=1e-4, atol=1e-6
    )


def test_work_goes_on_from_version_1(mdata, tmp_path):
    for name in "network", "validate_network", "regulators", "tensor_select":
        steps(mdata.uns["simulation"])[name](mdata)
    assert "Ikzf1" in set(som.get.network(mdata)["source"])
    assert som.io.write_report(mdata, tmp_path / "report.html").path.exists()


def test_a_step_replaces_its_result_of_version_1(mdata):
    before = som.get.associations(mdata)
    som.tl.associate(mdata, "time")
    assert len(som.get.associations(mdata)) == len(before)
    assert mdata["rna"].uns["som"]["format_version"] == 2
    assert len(som.get.stability(mdata)) == EXPECTED["stability"]["n_rows"]


def test_reading_leaves_version_1_as_it_is(mdata):
    som.get.network(mdata)
    assert mdata.uns["som"]["format_version"] == 1


@pytest.mark.filterwarnings("ignore:There is little structure")
def test_a_newer_version_is_refused(mdata):
    mdata["rna"].uns["som"]["format_version"] = 99
    for call in som.get.features, som.tl.train:
        with pytest.raises(ValueError, match=r"format version 99.*Upgrade somics"):
            call(mdata)
