import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from somics._core.genome.overlap import overlaps_any

intervals = st.lists(st.tuples(st.sampled_from("12"), st.integers(0, 30), st.integers(1, 12)), max_size=8).map(
    lambda rows: [("1", 40, 41), *((contig, start, start + length) for contig, start, length in rows)]
)


@settings(derandomize=True, deadline=None)
@given(intervals, intervals)
def test_agrees_with_all_pairs(regions, peaks):
    expected = [any(a[0] == b[0] and a[1] < b[2] and b[1] < a[2] for b in peaks) for a in regions]
    regions, peaks = (pd.DataFrame(rows, columns=["chrom", "start", "end"]) for rows in (regions, peaks))
    assert overlaps_any(regions, peaks.assign(chrom="chr" + peaks["chrom"])).tolist() == expected
