"""The steps of an analysis, in order. The report, the command line and the tests take their lists from here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """A function of `somics.tl`, and where its results go."""

    name: str
    key: str = "som"  # the default key in `uns`
    is_root: bool = False  # the first step of its key, which fills the top level of `uns[key]`
    tables: tuple[str, ...] = ()  # the functions of `somics.get` that return its results as frames


STEPS = (
    Step("train", is_root=True, tables=("features",)),
    Step("metacluster", tables=("metaclusters",)),
    Step("stability", tables=("stability",)),
    Step("associate", tables=("associations",)),
    Step("link", tables=("links", "linked_metaclusters")),
    Step("scan_motifs", key="motifs", is_root=True),
    Step("enrich_motifs", tables=("motif_enrichment",)),
    Step("enrich_regions", tables=("region_enrichment",)),
    Step("enrich_gene_sets", tables=("gene_set_enrichment",)),
    Step("network", tables=("network",)),
    Step("validate_network", tables=("validation",)),
    Step("regulators", key="motifs", tables=("regulators",)),
    Step("tensor", key="tensor", is_root=True, tables=("tensor_factors",)),
    Step("tensor_select", key="tensor", tables=("tensor_features",)),
)
ROOT_STEPS = frozenset(step.name for step in STEPS if step.is_root)
