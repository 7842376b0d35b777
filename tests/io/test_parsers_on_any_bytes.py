"""Damaged files give a result, or a message that names the file."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import somics as som
from somics._formats.tables import read_table
from support.samples import ANNOTATIONS, GENE_SETS, GO_ANNOTATIONS, OBO, SOMATIC, write_somatic

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PIECES = st.binary(max_size=3) | st.sampled_from(
    [b"\t", b"\n", b"\r", b'"', b",", b";", b" ", b"#", b"-", b".", b"\0", b"9" * 25, b"nan", b"inf", "²".encode()]
)


@st.composite
def damaged(draw, samples):
    raw = draw(st.sampled_from(list(samples))).encode()
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(raw)))
        raw = raw[:at] + draw(PIECES) + raw[at + draw(st.sampled_from([0, 1, 3, 10, 1000])) :]
    return raw


def read_obo(path):
    path.with_name("go.gaf").write_text(GO_ANNOTATIONS["mouse.gaf"])
    return som.io.read_gene_sets(path.with_name("go.gaf"), obo=path)


def somatic_reader(name):
    others = {"samples": None, "traits": None, "som": None, "metaclusters": None} if name == "matrix" else {}
    others |= {"traits": None} if name == "samples" else {"metaclusters": None} if name == "som" else {}
    return lambda path: som.io.read_somatic(**write_somatic(path.parent, **others) | {name: path})


PARSERS = {
    **{name: (somatic_reader(name), [text]) for name, text in SOMATIC.items()},
    "genes": (som.io.read_genes, ANNOTATIONS.values()),
    "gene sets": (som.io.read_gene_sets, (GENE_SETS | GO_ANNOTATIONS).values()),
    "obo": (read_obo, [OBO]),
    "table": (lambda path: read_table(path, {"term": [], "gene": []}, headerless=["term", "gene"]), GENE_SETS.values()),
}


@pytest.mark.parametrize("parser", PARSERS)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(data=st.data())
def test_any_bytes(tmp_path_factory, parser, data):
    read, samples = PARSERS[parser]
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_bytes(data.draw(damaged(samples) | st.binary(max_size=100)))
    try:
        read(path)
    except ValueError as error:
        assert path.name in str(error)


@pytest.mark.parametrize("parser", PARSERS)
def test_cut_gzip(tmp_path, parser):
    read, samples = PARSERS[parser]
    (tmp_path / "cut.gz").write_bytes(gzip.compress(next(iter(samples)).encode())[:-12])
    with pytest.raises(ValueError, match=r"cut\.gz is not a whole gzip file"):
        read(tmp_path / "cut.gz")
