"""Region names, such as `chr1:100-600`, to coordinates and back."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
import pandas as pd

from somics._core.genome.plain_names import read_plain_names
from somics._core.messages import examples

_NUMBER = r"(\d{1,12}|\d{1,3}(?:,\d{3}){1,3}|\d(?:\.\d+)?e\+0\d)"  # R writes 100000 as 1e+05
MODALITY_NAME = r"\w[\w .|-]*"  # MuData makes names unique by putting this and a colon in front
_CONTIG = rf"((?:{MODALITY_NAME}:)?\S+)"  # greedy, so that numbers are taken from the right
_REGION = re.compile(rf"{_CONTIG}(?:[-_:](?=[^:]*$)|:){_NUMBER}(?:[-_:–]|\.\.){_NUMBER}", re.ASCII)
_SITE = re.compile(rf"{_CONTIG}[-_:]{_NUMBER}", re.ASCII)
_MADE_UNIQUE = re.compile(r"-\d{1,3}$")
_CHROMOSOME = re.compile(r"(?:.*[-_:])?chr.+|(?:.+:)?(?:\d+[LR]?|[XYZW]|MT?|[IVX]+|[A-Z]{2}_?\d+\.\d+)", re.IGNORECASE)
_SAMPLE_SIZE = 500


def parse_regions(names: Iterable[str], errors: Literal["raise", "drop"] = "raise") -> pd.DataFrame:
    """Return `chrom`, `start` and `end` of each name, read as 0-based and half-open.

    A name with one number, such as `chr1_100`, is the single base at that position. The index is the position
    among the names, which shows the gaps that `errors="drop"` leaves.
    """
    names = list(map(str, as_list(names)))
    # Among sites, `scaffold_12_100` is a site too.
    among_sites = _share([name.strip() for name in _sample(names)], _is_plain_site) > 0.5
    contigs, codes, start, end = _parse_plain(names)
    unread = []
    for row in range(len(names)) if among_sites else np.flatnonzero(start >= end).tolist():
        if fields := _fields(names[row].strip(), among_sites):
            contig, start[row], end[row] = fields
            codes[row] = len(contigs)
            contigs.append(contig)
        else:
            unread.append(row)
    if unread and errors == "raise":
        raise ValueError(
            "These names are not regions such as 'chr1:100-600', with the start before the end: "
            f"{examples(names[row].strip() for row in unread)}."
        )
    regions = pd.DataFrame({"chrom": pd.Index(contigs, dtype=str)[codes], "start": start, "end": end}, copy=False)
    return regions.drop(index=unread) if unread else regions


def as_list(names: Iterable[str]) -> list[str]:
    """Return names as a list. pandas makes one many times faster than it iterates."""
    return names.tolist() if hasattr(names, "tolist") else list(names)


def is_among(names: Iterable[str], others: Iterable[str]) -> np.ndarray:
    """Mark the names that are among the others. On text that Arrow holds, `isin` is fifty times slower."""
    return np.fromiter(map(set(as_list(others)).__contains__, as_list(names)), dtype=bool)


def format_regions(regions: pd.DataFrame, template: str = "{}:{}-{}") -> pd.Index:
    """Name each row from its `chrom`, `start` and `end`."""
    columns = (regions[column].tolist() for column in ("chrom", "start", "end"))
    return pd.Index(list(map(template.format, *columns)), dtype=str)


def look_like_regions(names: pd.Index | pd.Series) -> bool:
    """Whether most names are regions, or sites on chromosomes. `NKX2-1` and `gene_7` are neither."""
    return _share([str(name).strip() for name in _sample(names)], _is_locus) > 0.5


def _parse_plain(names: list[str]) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Return the contigs, and each name's contig code, start and end. Names of an unusual form get 0 for both."""
    letters = np.frombuffer("".join(names).encode("ascii", "replace"), dtype=np.uint8)  # a byte for each character
    lengths = np.fromiter(map(len, names), dtype=np.int64, count=len(names))
    start, end, n_trailing, contig_hash = read_plain_names(letters, lengths)
    codes, hashes = pd.factorize(contig_hash)
    example = np.empty(len(hashes), dtype=int)
    example[codes] = np.arange(len(codes))
    return [names[row][: -n_trailing[row]] for row in example], codes, start, end


def _fields(name: str, among_sites: bool = False) -> tuple[str, int, int] | None:
    region = _REGION.fullmatch(name)
    if region and not (among_sites and name[region.end(1)] == name[region.end(2)]):
        start = _position(region[2])
        end = _position(region[3])
        if start <= end:
            return region[1], start, max(end, start + 1)
        original = _MADE_UNIQUE.sub("", name)
        return _fields(original) if original != name and _REGION.fullmatch(original) else None
    site = _SITE.fullmatch(name)
    return (site[1], _position(site[2]), _position(site[2]) + 1) if site else None


def _position(text: str) -> int:
    return int(text) if text.isdigit() else int(float(text.replace(",", "")))


def _is_plain_site(name: str) -> bool:
    return not _REGION.fullmatch(name) and bool(_SITE.fullmatch(name))


def _is_locus(name: str) -> bool:
    fields = _fields(name)
    # `gene_3_17` has the form of a region, but no assay gives one so short and so near the start of a contig.
    return fields is not None and (bool(_CHROMOSOME.fullmatch(fields[0])) or _is_far_region(*fields[1:]))


def _is_far_region(start: int, end: int) -> bool:
    return end - start > 1 and (start >= 100 or end >= 1_000)


def _sample(names: list[str] | pd.Index | pd.Series) -> list[str]:
    return as_list(names[:: len(names) // _SAMPLE_SIZE + 1])


def _share(names: list[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, names)) / max(len(names), 1)
