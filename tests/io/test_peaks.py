import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from somics._formats.peaks import read_peak_sets, read_peaks

PEAKS = pd.DataFrame({"chrom": ["1", "X"], "start": [100, 0], "end": [200, 50], "signal": [2.5, 7.0]})
FILES = {
    "a.bedGraph": "track type=bedGraph name=a\n1\t100\t200\t2.5\nX\t0\t50\t7\n",
    "a.bed": "# peaks\n1 100 200 p1 2.5 +\nX 0 50 p2 7 -",
    "a.narrowPeak": "1\t100\t200\t.\t9\t.\t2.5\t-1\t3\t5\nX\t0\t50\t.\t9\t.\t7\t-1\t3\t5\n",
    "encode.bed.gz": "1\t100\t200\t.\t9\t.\t2.5\t-1\t3\t5\nX\t0\t50\t.\t9\t.\t7\t-1\t3\t5\n",
    "a.broadPeak": "1\t100\t200\t.\t9\t.\t2.5\t-1\t3\nX\t0\t50\t.\t9\t.\t7\t-1\t3\n",
    "sheet.csv": "\ufeffMy peaks;;;\r\n\r\nChr;Start;End;Score\r\n1;100;200;2,5\r\nX;0;50;7\r\n",
    "clc.csv": '"Chromosome","Region","Peak shape score"\n"1","101..200","2.5"\n"X","complement(1..50)","7"\n',
    "macs.xls": "# MACS\n\nchr\tstart\tend\tabs_summit\tfold_enrichment\n1\t101\t200\t150\t2.5\nX\t1\t50\t9\t7\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_peaks(tmp_path, name):
    content = FILES[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    pd.testing.assert_frame_equal(read_peaks(tmp_path / name, signal=True), PEAKS)
    assert list(read_peak_sets(tmp_path / name)) == [name.split(".")[0]]


def test_frames_and_names():
    expected = PEAKS.drop(columns="signal")
    for source in (expected.set_axis(["Chromosome", "Start", "End"], axis=1), ["1:100-200", "X-0-50"]):
        pd.testing.assert_frame_equal(read_peaks(source), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t5\t9\n1\t9\t5\n", "line 2: .* an end before its start"),
        ("1\t5\t9\n1\tx\t5\n", "line 2: 'x'"),
        ("1\t5\t9", "no signal"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "a.bed").write_text(text)
    with pytest.raises(ValueError, match=f"a.bed.*{message}"):
        read_peaks(tmp_path / "a.bed", signal=True)


@pytest.mark.filterwarnings("ignore:.*left out rows")
@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(list(FILES.values())), st.integers(0, 80), st.integers(0, 80), st.binary(max_size=4))
def test_any_bytes_give_peaks_or_name_the_file(tmp_path_factory, text, start, n_cut, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.bed"
    path.write_bytes(text.encode()[:start] + inserted + text.encode()[start + n_cut :])
    try:
        peaks = read_peaks(path)
    except ValueError as error:
        assert "damaged.bed" in str(error)
    else:
        assert (peaks["start"] < peaks["end"]).all()


def test_clc_lengths_agree_with_the_coordinates(data_dir):
    path = data_dir / "stategra_b3/ikaros_chip_peaks_EG_10.csv.gz"
    assert read_peaks(path).eval("end - start").tolist() == pd.read_csv(path, usecols=["Length"])["Length"].tolist()


@pytest.mark.parametrize(
    "text", ["seqnames,start,end,width,strand\nchr1,101,400,300,*\n", "# primary_contig=1\n" * 300 + "chr1\t100\t400\n"]
)
def test_granges_and_cell_rangers_comments(tmp_path, text):
    (tmp_path / "peaks.txt").write_text(text)
    assert read_peaks(tmp_path / "peaks.txt").to_numpy().tolist() == [["chr1", 100, 400]]
