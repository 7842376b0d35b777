"""The command line's arguments."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import NoReturn

from somics import __version__
from somics._formats.builds import SPECIES, find_build


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See `{self.prog} --help`.\n")


def parser() -> ArgumentParser:
    """Describe both commands."""
    top = _Parser(prog="somics", description="Linked self-organizing maps and tensor feature extraction.")
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="analyse simulated data, and compare with the planted truth")
    demo.add_argument("-o", "--output", type=Path, default=Path("somics-demo"), help="folder (default: %(default)s)")
    demo.add_argument("--seed", type=_at_least_zero, default=0)

    run = commands.add_parser(
        "run",
        help="analyse files",
        description="Run each step for which inputs are given. MOD= limits a value to one modality.",
    )
    run.add_argument(
        "inputs",
        nargs="+",
        type=_named_path,
        metavar="[MOD=]INPUT",
        help=".h5mu, .h5ad, Cell Ranger's outs folder, its .h5 or matrix folder, or a SOMatic matrix",
    )
    run.add_argument(
        "-o", "--output", type=Path, default=Path("somics-result"), help="a new or empty folder (default: %(default)s)"
    )
    run.add_argument(
        "--build",
        type=_build,
        help=f"{', '.join(SPECIES)}: downloads the genes, genome and GO terms that are not given, and uses JASPAR",
    )
    run.add_argument("--title", help="the report's heading (default: the names of the inputs)")
    run.add_argument("--seed", type=_at_least_zero, default=0)
    run.add_argument("--n-jobs", type=int, help="threads (default: all cores)")

    maps = run.add_argument_group("maps")
    maps.add_argument("--shape", action="append", type=_shape, default=[], metavar="[MOD=]ROWSxCOLS")
    maps.add_argument("--n-clusters", action="append", type=_sizes, default=[], metavar="[MOD=]K[-K]")
    maps.add_argument("--layer", action="append", type=_named, default=[], metavar="[MOD=]LAYER")
    maps.add_argument("--values", action="append", type=_named, default=[], metavar="[MOD=]KIND", help="such as log2")
    maps.add_argument("--metric", choices=["denoised", "euclidean", "cosine", "correlation"])
    maps.add_argument("--algorithm", choices=["batch", "online"])
    maps.add_argument("--topology", choices=["torus", "plane"])
    maps.add_argument("--n-epochs", type=int)
    maps.add_argument("--n-trials", type=int)
    maps.add_argument("--train-fraction", type=float)

    traits = run.add_argument_group("traits")
    traits.add_argument("--trait", action="append", default=[], metavar="COLUMN", help="obs column to test; repeatable")
    traits.add_argument("--covariate", action="append", default=[], metavar="COLUMN")
    traits.add_argument("--sample-key", metavar="COLUMN", help="obs column of replicates")
    traits.add_argument("--test-cells", action="store_true", help="test cells, even if there is a column of samples")
    traits.add_argument("--reference", metavar="GROUP", help="the group that the others are compared with")
    traits.add_argument("--within", metavar="COLUMN", help="test in each group of this column")
    traits.add_argument("--interaction", metavar="COLUMN", help="test whether the effect changes with this column")
    traits.add_argument("--trend", choices=["linear", "spline"], help="how numbers are fitted")
    for flag, about in [
        ("--traits", "table of cells or samples by traits; all are tested, unless --trait picks some"),
        ("--samples", "SOMatic sample list"),
    ]:
        traits.add_argument(flag, action="append", type=_named_path, default=[], metavar="[MOD=]FILE", help=about)

    network = run.add_argument_group("links, enrichment and network")
    linker = network.add_mutually_exclusive_group()
    linker.add_argument("--annotation", type=Path, metavar="FILE", help="genes: GTF, GFF3, BED or TSS table")
    linker.add_argument("--pairs", type=Path, metavar="FILE", help="source and target table to link by")
    network.add_argument("--rule", choices=["scored", "nearest", "two_nearest", "basal"])
    network.add_argument(
        "--max-distance", type=_at_least_zero, metavar="BP", help="default: 1 Mb if scored, else 50 kb"
    )
    network.add_argument("--genome", type=Path, metavar="FILE", help="FASTA or 2bit")
    network.add_argument("--motifs", metavar="FILE", help="motif file or folder, 'jaspar', or such as 'jaspar:plants'")
    network.add_argument("--motif-to-tf", type=Path, metavar="FILE", help="table from motifs to genes")
    network.add_argument("--gene-sets", action="append", type=Path, default=[], metavar="FILE", help="GMT or table")
    run.add_argument("--no-tensor", action="store_true", help="skip the tensor, which runs if modalities share cells")
    return top


def _build(text: str) -> str:
    if not (build := find_build(text)):
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(SPECIES)}; give --annotation and --genome instead")
    return build


def _at_least_zero(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _named(text: str) -> tuple[str | None, str]:
    named = re.fullmatch(r"([^=/\\]+)=(.+)", text)
    return (named[1], named[2]) if named else (None, text)


def _named_path(text: str) -> tuple[str | None, Path]:
    mod, path = (None, text) if Path(text).exists() else _named(text)
    return mod, Path(path).expanduser()


def _shape(text: str) -> tuple[str | None, tuple[int, int]]:
    mod, shape = _named(text)
    if not (sides := re.fullmatch(r"(\d+)[xX×,](\d+)", shape)):
        raise ArgumentTypeError(f"{shape!r} is not like 40x60")
    return mod, (int(sides[1]), int(sides[2]))


def _sizes(text: str) -> tuple[str | None, range]:
    mod, sizes = _named(text)
    ends = re.fullmatch(r"([1-9]\d*)(?:-(\d+))?", sizes)
    candidates = range(0)
    if ends:
        smallest, largest = ends.groups(default=ends[1])
        candidates = range(int(smallest), int(largest) + 1)
    if not candidates:
        raise ArgumentTypeError(f"{sizes!r} is not like 30 or 20-50")
    return mod, candidates
