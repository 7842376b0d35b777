"""Genomes, gene annotations and gene sets, from their makers."""

import gzip
from pathlib import Path

from somics._core.messages import check_choice
from somics._formats.atomic import atomic_path
from somics._formats.builds import SPECIES, find_build
from somics._formats.gene_ontology import LIBRARIES
from somics.datasets._cache import cache_folder, fetch
from somics.io import read_gene_sets

_UCSC = "https://hgdownload.soe.ucsc.edu/goldenPath/"
_GENCODE = "https://ftp.ebi.ac.uk/pub/databases/gencode/"
_ENSEMBL = "https://ftp.ensembl.org/pub/release-110/gtf/"
_GO = "https://release.geneontology.org/2025-06-01/"

_GENCODE_FILES = {
    "hg38": "Gencode_human/release_44/gencode.v44.annotation.gtf.gz",
    "hg19": "Gencode_human/release_19/gencode.v19.annotation.gtf.gz",
    "mm10": "Gencode_mouse/release_M25/gencode.vM25.annotation.gtf.gz",
    "mm39": "Gencode_mouse/release_M33/gencode.vM33.annotation.gtf.gz",
}
_ENSEMBL_FILES = {
    "dm6": "drosophila_melanogaster/Drosophila_melanogaster.BDGP6.46.110.gtf.gz",
    "danRer11": "danio_rerio/Danio_rerio.GRCz11.110.gtf.gz",
}
_GO_FILES = {"human": "goa_human.gaf.gz", "mouse": "mgi.gaf.gz", "fly": "fb.gaf.gz", "zebrafish": "zfin.gaf.gz"}


def genome(build: str) -> Path:
    """Return the path of a genome, for :func:`somics.tl.scan_motifs`.

    It is UCSC's 2bit file, of up to about 0.8 GB. It is downloaded once, to the folder in the environment variable
    `SOMICS_DATA` or else to the user's cache folder.

    Parameters
    ----------
    build
        `"hg38"`, `"hg19"`, `"mm10"`, `"mm39"`, `"dm6"` or `"danRer11"`, or a name such as `"GRCh38"`.

    Examples
    --------
    >>> som.tl.scan_motifs(mdata, som.datasets.genome("hg38"), "jaspar")  # doctest: +SKIP
    """
    build = _known_build(build)
    return fetch(f"{_UCSC}{build}/bigZips/{build}.2bit", checksums="md5sum.txt")


def annotation(build: str) -> Path:
    """Return the path of a gene annotation, for :func:`somics.tl.link`.

    It is a GTF file of GENCODE (44 for hg38, 19 for hg19, M25 for mm10, M33 for mm39) or of Ensembl 110 (dm6,
    danRer11). It is downloaded once, as for :func:`genome`.

    Parameters
    ----------
    build
        As for :func:`genome`.

    Examples
    --------
    >>> som.tl.link(mdata, som.datasets.annotation("hg38"))  # doctest: +SKIP
    """
    build = _known_build(build)
    if build in _GENCODE_FILES:
        return fetch(_GENCODE + _GENCODE_FILES[build], checksums="MD5SUMS")
    return fetch(_ENSEMBL + _ENSEMBL_FILES[build], checksums="CHECKSUMS")


def gene_sets(name: str, species: str) -> Path:
    """Return the path of a GMT file of Gene Ontology terms, for :func:`somics.tl.enrich_gene_sets`.

    It is made once from the GO Consortium's release of 2025-06-01 (CC BY 4.0), which is downloaded as for
    :func:`genome`. Each term holds the genes of all terms below it.

    Parameters
    ----------
    name
        `"GO_BP"` (biological processes), `"GO_MF"` (molecular functions) or `"GO_CC"` (cellular components).
    species
        `"human"`, `"mouse"`, `"fly"` or `"zebrafish"`, or a build of one of them.

    Examples
    --------
    >>> som.tl.enrich_gene_sets(mdata, som.datasets.gene_sets("GO_BP", "mouse"))  # doctest: +SKIP
    """
    check_choice("name", name, LIBRARIES)
    species = SPECIES.get(find_build(species) or "", str(species).lower())
    check_choice("species", species, _GO_FILES)
    path = cache_folder() / f"{name}_{species}.gmt.gz"
    if path.exists():
        return path
    annotations = fetch(f"{_GO}annotations/{_GO_FILES[species]}")
    ontology = fetch(f"{_GO}ontology/go-basic.obo")
    sets = read_gene_sets(annotations, obo=ontology, aspect=LIBRARIES[name])
    with atomic_path(path) as temporary, gzip.open(temporary, "wt", compresslevel=6, encoding="utf-8") as handle:
        for term, genes in sets.groupby("source", sort=False)["target"]:
            print(term, _GO, *genes, sep="\t", file=handle)
    return path


def _known_build(name: str) -> str:
    build = find_build(name) or name
    check_choice("build", build, SPECIES)
    return build
