"""The genome builds that are known by name, and the group of species that a genome belongs to."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

SPECIES = {"hg38": "human", "hg19": "human", "mm10": "mouse", "mm39": "mouse", "dm6": "fly", "danRer11": "zebrafish"}
_GRC_NAMES = {
    "GRCh38": "hg38",
    "GRCh37": "hg19",
    "GRCm38": "mm10",
    "GRCm39": "mm39",
    "BDGP6": "dm6",
    "GRCz11": "danRer11",
}
_BUILDS = {name.casefold(): build for name, build in ({build: build for build in SPECIES} | _GRC_NAMES).items()}

# JASPAR's groups, by words in the names that UCSC and Ensembl give to genome files
_TAXA = {
    "insects": r"dm\d|bdgp\d|dmel|drosophila",
    "nematodes": r"ce\d+|wbcel\d+|caenorhabditis",
    "fungi": r"saccer\d|saccharomyces|schizosaccharomyces",
    "plants": r"tair\d+|arabidopsis|oryza|zea",
}
_WORM_CONTIGS = {"i", "ii", "iii", "iv", "v"}


def find_build(name: object) -> str | None:
    """Return UCSC's name of a build that is given by that or by the GRC's name, in any case."""
    return _BUILDS.get(str(name).casefold())


def refuse_build_name(source: object, function: str) -> None:
    """Say which function of `datasets` fetches the file, if a build's name stands where a path is expected."""
    if isinstance(source, str | PathLike) and (build := find_build(source)) and not Path(source).is_file():
        raise FileNotFoundError(
            f"{str(source)!r} is a genome build, not a file. `som.datasets.{function}({build!r})` downloads the file "
            f"and returns its path. On the command line, use --build {build}."
        )


def jaspar_taxon(genome: object, contigs: Iterable[str]) -> str:
    """Return JASPAR's group for a genome, from its file's name or else from the names of its chromosomes."""
    file_name = Path(genome).name.casefold() if isinstance(genome, str | PathLike) else ""
    for taxon, words in _TAXA.items():
        if re.search(rf"(?<![a-z0-9])(?:{words})(?![a-z0-9])", file_name):
            return taxon
    names = {str(contig).casefold().removeprefix("chr") for contig in contigs}
    if names & {"2l", "2r", "3l", "3r"} and not names & {"1l", "2s"}:  # Xenopus has L and S chromosomes
        return "insects"
    if names >= _WORM_CONTIGS and "xvii" not in names:  # sticklebacks have 21 with Roman numbers
        return "fungi" if "vii" in names else "nematodes"
    if names & {"c", "pt"} and "1" in names:  # the chloroplast
        return "plants"
    return "vertebrates"
