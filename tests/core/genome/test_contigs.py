import pytest

from somics._core.genome.contigs import match_contigs


def test_spellings_match_and_absent_contigs_are_left_out():
    found = match_contigs([1, "MT", "2L", "GL000220.1", "7"], ["chr1", "chrM", "chr2L", "chrUn_gl000220"])
    assert found == {"1": "chr1", "MT": "chrM", "2L": "chr2L", "GL000220.1": "chrUn_gl000220"}


def test_equal_name_wins():
    assert match_contigs(["1", "chr1"], ["chr1", "1"]) == {"1": "1", "chr1": "chr1"}


@pytest.mark.parametrize("aliases", [{"NC_000001.11": "chr1"}, {"1": "NC_000001.11"}])
def test_aliases_work_in_either_direction(aliases):
    assert match_contigs(["chr1"], ["NC_000001.11"], aliases) == {"chr1": "NC_000001.11"}


def test_nothing_in_common_shows_both_sides():
    with pytest.raises(ValueError, match=r"'chr1'.*'NC_000001\.11'.*contig_aliases"):
        match_contigs(["chr1"], ["NC_000001.11"])
