"""Gene Ontology annotations (GAF 2 and NCBI's gene2go), propagated through an OBO file."""

import re
from collections import defaultdict
from dataclasses import dataclass
from io import StringIO
from typing import Literal

from somics._core.messages import examples, warn
from somics._formats.text_files import FilePath, line_error, open_text

type Aspect = Literal["P", "F", "C"]

ASPECTS = ("P", "F", "C")  # gene2go spells them out: Process, Function, Component
LIBRARIES: dict[str, Aspect] = {"GO_BP": "P", "GO_MF": "F", "GO_CC": "C"}
_GO_ID = re.compile(r"GO:\d+")
_TRANSITIVE = ("is_a", "part_of")  # a gene that regulates a process does not take part in it


@dataclass(frozen=True)
class Layout:
    """The 0-based columns of an annotation format."""

    name: str
    gene: int
    term: int
    qualifier: int
    aspect: int
    taxon: int

    def fits(self, fields: list[str]) -> bool:
        """Whether a line has this format."""
        return (
            len(fields) > max(self.aspect, self.taxon)
            and bool(_GO_ID.fullmatch(fields[self.term]))
            and fields[self.aspect][:1] in ASPECTS
        )


_LAYOUTS = (
    Layout("GAF", gene=2, term=4, qualifier=3, aspect=8, taxon=12),
    Layout("gene2go", gene=1, term=2, qualifier=4, aspect=7, taxon=0),
)


def annotation_layout(lines: list[str]) -> Layout | None:
    """Tell from a file's first lines whether it is GAF or gene2go."""
    if any(line.startswith("!gaf-version") for line in lines):
        return _LAYOUTS[0]
    return next((layout for layout in _LAYOUTS for line in lines if layout.fits(line.split("\t"))), None)


def read_annotations(path: FilePath, layout: Layout, aspect: str | None, taxon: int | None) -> dict[str, set[str]]:
    """Return the genes that are annotated with each term itself."""
    genes = defaultdict(set)
    with open_text(path) as handle:
        for number, line in enumerate(handle, 1):
            if line.startswith(("!", "#")) or not line.strip():
                continue
            fields = line.rstrip("\n").split("\t")
            if not layout.fits(fields):
                raise line_error(path, number, f"this is not a line of {layout.name}: {line.strip()[:80]!r}")
            if (
                "NOT" not in fields[layout.qualifier]
                and aspect in (None, fields[layout.aspect][0])
                and (taxon is None or fields[layout.taxon].split("|")[0].rpartition(":")[2] == str(taxon))
            ):
                genes[fields[layout.term]].add(fields[layout.gene])
    return genes


def propagate(genes: dict[str, set[str]], obo: FilePath) -> dict[str, set[str]]:
    """Give each term's genes to all its ancestors too, and name the terms like `cell cycle (GO:0007049)`."""
    parents, names, current = _read_ontology(obo)
    if unknown := [term for term in genes if term not in current]:
        if len(unknown) == len(genes):
            raise ValueError(f"{obo} has none of the annotated terms, such as {examples(unknown, 3)}.")
        warn(f"{obo} lacks these terms or has them as obsolete, so they reach no ancestors: {examples(unknown)}.")
    propagated: dict[str, set[str]] = defaultdict(set)
    for term, members in genes.items():
        for ancestor in _lineage(current.get(term, term), parents):
            propagated[ancestor] |= members
    return {f"{names[term]} ({term})" if term in names else term: propagated[term] for term in sorted(propagated)}


def _lineage(term: str, parents: dict[str, list[str]]) -> set[str]:
    lineage = set()
    newest = {term}
    while newest:
        lineage |= newest
        newest = {parent for child in newest for parent in parents.get(child, ())} - lineage
    return lineage


def _read_ontology(path: FilePath) -> tuple[dict[str, list[str]], dict[str, str], dict[str, str]]:
    """Return each term's parents and name, and the term that each id or alternative id stands for."""
    import obonet  # it brings networkx, which is slow to import

    with open_text(path) as handle:
        text = handle.read()
    try:
        graph = obonet.read_obo(StringIO(text))
    except (ValueError, KeyError, TypeError) as error:
        _, _, quoted = str(error).partition("\n")  # obonet quotes a line that it cannot parse
        above = f"\n{text}".partition(f"\n{quoted}")[0]
        line = above.count("\n") + 1
        raise line_error(path, line, f"the OBO text from here on is not valid: {error!r}") from None
    parents = {
        term: [parent for _, parent, relation in graph.out_edges(term, keys=True) if relation in _TRANSITIVE]
        for term in graph
    }
    names = {term: name for term, name in graph.nodes(data="name") if name}
    alternatives = {other: term for term, others in graph.nodes(data="alt_id", default=()) for other in others}
    return parents, names, alternatives | {term: term for term in graph}
