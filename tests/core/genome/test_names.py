import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from somics._core.genome.names import format_regions, look_like_regions, parse_regions


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chr1:100-600", ("chr1", 100, 600)),
        ("chr1-100-600", ("chr1", 100, 600)),
        ("chr1_100_600", ("chr1", 100, 600)),
        ("chr1:100:600", ("chr1", 100, 600)),
        ("1-100-600", ("1", 100, 600)),
        ("chr1:1,000-1,600", ("chr1", 1000, 1600)),
        ("chr1-1e+05-100500", ("chr1", 100_000, 100_500)),
        ("chr1:100-600-1", ("chr1", 100, 600)),
        ("chr1_100", ("chr1", 100, 101)),
        ("scaffold_12:100", ("scaffold_12", 100, 101)),
        ("GL000205.2-67850-68750", ("GL000205.2", 67850, 68750)),
        ("NC_000001.11_5_90", ("NC_000001.11", 5, 90)),
        ("GRCh38-chr21:8-90", ("GRCh38-chr21", 8, 90)),
        ("chrUn_gl000220-5-90", ("chrUn_gl000220", 5, 90)),
    ],
)
def test_spellings(name, expected):
    assert tuple(parse_regions([name]).iloc[0]) == expected


def test_numbered_scaffold_among_sites_is_a_site():
    assert tuple(parse_regions(["chr1_5", "chr2_7", "scaffold_12_100"]).iloc[2]) == ("scaffold_12", 100, 101)


@pytest.mark.parametrize("name", ["Actb", "chr1:600-100", "", "chr1:1-" + "9" * 30])
def test_other_names_are_refused(name):
    with pytest.raises(ValueError, match="not regions"):
        parse_regions(["chr1:1-5", name])


def test_genes_do_not_look_like_regions():
    for names in (["NKX2-1", "KRTAP5-1"], ["gene_1", "gene_2000"], ["gene_3_17"], ["0", "1"], []):
        assert not look_like_regions(pd.Index(names))
    for names in (["chr1_100"], ["1-100-600"], ["scaffold_3:100-600"], ["atac:2L:5"]):
        assert look_like_regions(pd.Index(names))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.from_regex(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,12}", fullmatch=True),
    st.integers(0, 10**9),
    st.integers(1, 10**6),
    st.sampled_from(["{}:{}-{}", "{}-{}-{}", "{}_{}_{}"]),
)
def test_round_trip(chrom, start, length, template):
    regions = pd.DataFrame({"chrom": [chrom], "start": start, "end": start + length})
    pd.testing.assert_frame_equal(parse_regions(format_regions(regions, template)), regions)
