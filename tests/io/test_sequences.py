import gzip
import os

import numpy as np
import pandas as pd
import pyfaidx
import pytest
from Bio import bgzf
from hypothesis import given, settings
from hypothesis import strategies as st

from somics._core.genome.names import parse_regions
from somics._formats import genome_files
from somics._formats.sequences import read_sequences
from support.motifs import random_dna
from support.samples import two_bit

GENOME = {name: random_dna(np.random.default_rng(n), n) for name, n in [("chr1", 70_000), ("chrM", 300), ("chr2", 500)]}
PLACES = [("chr2", 60, 120), ("chr1", 65_500, 65_600), ("chr1", 0, 61), ("chrM", 250, 300), ("chr1", 65_550, 70_000)]
NAMES = ["{}:{}-{}".format(*place) for place in PLACES]
EXPECTED = [GENOME[contig][start:end] for contig, start, end in PLACES]


def read(genome, names=NAMES, aliases=None):
    sequences = read_sequences(genome, pd.Index(names), parse_regions(names), aliases)
    return ["".join("ACGTN"[code] for code in part[:-1]) for part in np.split(sequences.codes, sequences.bounds[1:-1])]


def fasta(records, newline="\n"):
    lines = [
        line
        for name, text in records.items()
        for line in [f">{name} a > b", *(text[start : start + 60] for start in range(0, len(text), 60))]
    ]
    return newline.join(lines).encode()


def write(path, kind):
    if "bgzip" in kind:
        with bgzf.BgzfWriter(str(path)) as file:
            file.write(fasta(GENOME))
    else:
        contents = {
            "gzip": gzip.compress(fasta(GENOME)),
            "soft-masked": fasta({name: text[:100].lower() + text[100:] for name, text in GENOME.items()}),
            "windows": b"\xef\xbb\xbf" + fasta(GENOME, "\r\n"),
            "ensembl": fasta({"1": GENOME["chr1"], "2": GENOME["chr2"], "MT": GENOME["chrM"]}),
            "records": fasta(dict(zip(NAMES, EXPECTED, strict=True))),
            "respelled records": fasta({"{}-{}-{}".format(*p)[3:]: s for p, s in zip(PLACES, EXPECTED, strict=True)}),
            "bedtools records": fasta({f"peak::{name}": text for name, text in zip(NAMES, EXPECTED, strict=True)}),
            "2bit": two_bit(GENOME),
        }
        path.write_bytes(contents.get(kind, fasta(GENOME)))
    if "indexed" in kind:
        pyfaidx.Fasta(path).close()


KINDS = ["plain", "indexed", "gzip", "bgzip", "indexed bgzip", "soft-masked", "windows", "ensembl", "2bit"]


@pytest.mark.parametrize("kind", [*KINDS, "records", "respelled records", "bedtools records"])
@pytest.mark.parametrize("block", [50, 2**22])
def test_every_form_gives_the_same_sequences_and_leaves_the_folder_alone(tmp_path, monkeypatch, kind, block):
    monkeypatch.setattr(genome_files, "_BLOCK_BYTES", block)
    monkeypatch.setattr(genome_files, "_BATCH_BASES", block)
    path = tmp_path / ("genome.2bit" if kind == "2bit" else "genome.fa.gz" if "gzip" in kind else "genome.fa")
    write(path, kind)
    before = {file: file.stat().st_mtime_ns for file in tmp_path.iterdir()}
    assert read(path) == EXPECTED
    assert {file: file.stat().st_mtime_ns for file in tmp_path.iterdir()} == before


def test_a_stale_index_is_not_used(tmp_path):
    path = tmp_path / "genome.fa"
    write(path, "indexed")
    path.write_bytes(fasta(dict(reversed(GENOME.items()))))
    os.utime(f"{path}.fai", (0, 0))
    assert read(path) == EXPECTED


def test_carriage_returns_end_lines(tmp_path):
    (tmp_path / "genome.fa").write_bytes(fasta(GENOME, "\r"))
    assert read(tmp_path / "genome.fa") == EXPECTED


def test_mappings(tmp_path):
    write(tmp_path / "genome.fa", "plain")
    with pyfaidx.Fasta(tmp_path / "genome.fa") as opened:
        assert read(GENOME) == read(opened) == EXPECTED


def test_other_contig_names_need_aliases():
    refseq = {"NC_000002.12": GENOME["chr2"]}
    with pytest.raises(ValueError, match=r"the regions \('chr2'\) and the genome \('NC_000002.12'\)"):
        read(refseq, NAMES[:1])
    assert read(refseq, NAMES[:1], {"NC_000002.12": "chr2"}) == EXPECTED[:1]


def test_gaps_are_counted_once():
    with pytest.warns(UserWarning, match="2 of 4 regions .*'chr9:0-5', 'chr3:0-5'.$") as caught:
        found = read({**GENOME, "chr3": "NNNNNN"}, [NAMES[0], "chr9:0-5", "chr3:0-5", "chr2:490-510"])
    assert len(caught) == 1
    assert found == [EXPECTED[0], "", "NNNNN", GENOME["chr2"][490:]]


def test_one_short_contig_is_not_a_wrong_assembly():
    with pytest.warns(UserWarning, match="past the end of 'chr2'; that contig may be cut short.$"):
        read(GENOME, [*NAMES, "chr2:600-700", "chr2:700-800"])
    with pytest.warns(UserWarning, match="assembly is probably wrong"):  # no other contig shows that it fits
        read(GENOME, ["chr2:0-9", "chr2:9-20", "chr2:20-30", "chr2:600-700", "chr2:700-800"])


def test_regions_past_the_end_point_to_the_assembly():
    with pytest.warns(UserWarning, match="assembly is probably wrong"):
        read(GENOME, [*NAMES, "chr2:600-700", "chrM:600-700"])
    with pytest.raises(ValueError, match="assembly is probably wrong"):
        read(GENOME, ["chr2:600-700", "chrM:600-700"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.fa", b"\nACGT", "g.fa, line 2: a FASTA file starts with '>'"),
        ("g.fa", b">chr1\nACGT\n>chr1\nTTTT", "different sequences under the name 'chr1'"),
        ("g.fa.gz", gzip.compress(fasta(GENOME))[:-50], "g.fa.gz is not a whole gzip file"),
        ("g.2bit", fasta(GENOME), "g.2bit is not a 2bit file"),
    ],
    ids=["no header", "repeated name", "cut gzip", "not 2bit"],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.binary(max_size=5) | st.sampled_from([b">", b">chr1\n", b"ACGT", b"\n", b"\r", b";"]), max_size=8))
def test_any_bytes_give_a_sequence_or_a_message(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "damaged.fa"
    path.write_bytes(b"".join(pieces))
    try:
        assert 0 < len(read(path, ["chr1:0-4"])[0]) <= 4
    except ValueError as error:
        assert "damaged.fa" in str(error) or "genome" in str(error)


def test_2bit_with_gaps_and_masked_repeats(tmp_path):
    (tmp_path / "g.2bit").write_bytes(two_bit({"chr1": "ACgtNNnaCGT"}))
    assert read(tmp_path / "g.2bit", ["chr1:1-10"]) == ["CGTNNNACG"]


def test_a_builds_name_says_which_call_fetches_it():
    with pytest.raises(FileNotFoundError, match=r"som\.datasets\.genome\('hg38'\)"):
        read("GRCh38")
