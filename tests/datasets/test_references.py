import gzip
import shutil
import socket

import pytest

import somics as som
from somics.datasets import _references
from support.downloads import publish
from support.samples import GO_ANNOTATIONS, OBO

pytestmark = pytest.mark.usefixtures("served")
FLY_GENES = "drosophila_melanogaster/Drosophila_melanogaster.BDGP6.46.110.gtf.gz"


@pytest.mark.parametrize(
    ("function", "build", "address", "checksums"),
    [
        (som.datasets.genome, "GRCh38", "hg38/bigZips/hg38.2bit", "md5sum.txt"),
        (som.datasets.genome, "danrer11", "danRer11/bigZips/danRer11.2bit", "md5sum.txt"),
        (som.datasets.annotation, "mm39", "Gencode_mouse/release_M33/gencode.vM33.annotation.gtf.gz", "MD5SUMS"),
    ],
)
def test_a_file_is_checked_and_downloaded_once(served, cache, function, build, address, checksums):
    publish(served / address, b"whole", checksums)
    (served / address).write_bytes(b"damaged")
    with pytest.raises(ValueError, match=f"checksum that {checksums} lists"):
        function(build)
    assert not list(cache.iterdir())

    (served / address).write_bytes(b"whole")
    assert function(build).read_bytes() == b"whole"
    shutil.rmtree(served)
    assert function(build).parent == cache


def test_ensembls_checksums_are_those_of_sum(served):
    publish(served / FLY_GENES, b"ACGT" * 1000)
    checksums = (served / FLY_GENES).with_name("CHECKSUMS")
    checksums.write_text(f"1 4 {FLY_GENES.split('/')[1]}\n")
    with pytest.raises(ValueError, match="checksum"):
        som.datasets.annotation("dm6")
    checksums.write_text(f"63833 4 {FLY_GENES.split('/')[1]}\n")  # from GNU sum
    assert som.datasets.annotation("dm6").exists()


def test_a_file_without_a_published_checksum_comes_with_a_warning(served):
    publish(served / "dm6/bigZips/dm6.2bit", b"whole")
    with pytest.warns(UserWarning, match="cannot be checked"):
        assert som.datasets.genome("dm6").read_bytes() == b"whole"


def test_offline_it_says_where_to_put_the_file(cache, monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setattr(_references, "_UCSC", f"http://127.0.0.1:{unanswered.getsockname()[1]}/")
        with pytest.raises(OSError, match=rf"mm10\.2bit \(no connection.*put that file in {cache}"):
            som.datasets.genome("mm10")


def test_go_terms_hold_the_genes_below_them(served):
    publish(served / "annotations/mgi.gaf.gz", gzip.compress(GO_ANNOTATIONS["mouse.gaf"].encode()))
    publish(served / "ontology/go-basic.obo", OBO.encode())
    path = som.datasets.gene_sets("GO_BP", "mouse")
    sets = som.io.read_gene_sets(path)
    assert sets["target"][sets["source"] == "root (GO:1)"].tolist() == ["1", "2"]
    assert sets.attrs["library"] == "GO_BP_mouse"
    shutil.rmtree(served)
    assert som.datasets.gene_sets("GO_BP", "mm39") == path


def test_unknown_names_list_the_known_ones():
    with pytest.raises(ValueError, match="'dm6', 'danRer11', not 'rn7'"):
        som.datasets.genome("rn7")
    with pytest.raises(ValueError, match="'GO_BP', 'GO_MF', 'GO_CC'"):
        som.datasets.gene_sets("KEGG", "human")
