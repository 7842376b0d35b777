"""Telling which contig names of two sources mean the same sequence."""

import re
from collections.abc import Iterable, Mapping

from somics._core.genome.names import as_list
from somics._core.messages import examples

# UCSC's `chrUn_KI270302v1` and `chr1_KI270706v1_random` are Ensembl's `KI270302.1` and `KI270706.1`.
_SCAFFOLD = re.compile(r"(?:[a-z0-9]+_)?([a-z]{2}\d{6})(?:[v.]\d+)?(?:_random|_alt|_fix)?")


def match_contigs(
    query: Iterable[str],
    reference: Iterable[str],
    aliases: Mapping[str, str] | None = None,
    *,
    sides: tuple[str, str] = ("the regions", "the reference"),
) -> dict[str, str]:
    """Map each query contig that the reference has to its name there; raise if there is none.

    Equal names match first, then `aliases` (in either direction), then spellings such as `1` and `chr1`.
    `sides` names the two sources in the error.
    """
    wanted = _distinct(query)
    present = _distinct(reference)
    matched = common_contigs(wanted, present, aliases)
    if not matched:
        raise ValueError(
            f"No contig is in both {sides[0]} ({examples(wanted)}) and {sides[1]} ({examples(present)}). "
            "Check the file, or map the names with `contig_aliases={'NC_000001.11': 'chr1', ...}`."
        )
    return matched


def common_contigs(
    query: Iterable[str], reference: Iterable[str], aliases: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return what `match_contigs` does, even if that is nothing."""
    wanted = _distinct(query)
    present = _distinct(reference)
    by_spelling = {_plain(name): name for name in reversed(present)}
    by_plain_name = dict(by_spelling)
    pairs = [(str(one), str(other)) for one, other in (aliases or {}).items()]
    for one, other in [*pairs, *(pair[::-1] for pair in pairs)]:
        if found := other if other in present else by_spelling.get(_plain(other)):
            by_plain_name[_plain(one)] = found
    candidates = {name: name if name in present else by_plain_name.get(_plain(name)) for name in wanted}
    return {name: found for name, found in candidates.items() if found is not None}


def _distinct(names: Iterable[str]) -> dict[str, None]:
    return dict.fromkeys(map(str, as_list(names)))


def _plain(name: str) -> str:
    name = name.casefold().removeprefix("chr").removesuffix(".0")  # a column of numbers with gaps is saved as floats
    if ":" not in name and (scaffold := _SCAFFOLD.fullmatch(name)):  # records named like regions are many
        return scaffold[1]
    return "m" if name == "mt" else name
