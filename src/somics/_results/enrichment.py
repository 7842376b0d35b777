"""Enrichment of motifs or region sets in groups of regions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from somics._core.messages import MissingStepError
from somics._core.stats.enrichment import Level
from somics._core.stats.matched import Enrichment
from somics._resolve.arguments import Data
from somics._results.group_names import present_names
from somics._results.groups import LINKED, Groups
from somics._results.links import StoredLinks
from somics._store.results import Draft, Result, find, in_label_order, require

MOTIFS = "enrich_motifs"
REGIONS = "enrich_regions"
MAX_QVAL = 0.05


@dataclass(frozen=True)
class StoredEnrichment:
    """One run on one grouping. For motifs, a term's position is its code in `StoredScan`."""

    data: Data
    result: Result

    @property
    def label(self) -> dict[str, str]:
        """`groupby` and `mod`; `target_mod` for linked metaclusters; `library` for region sets."""
        return self.result.label

    @property
    def method(self) -> str:
        """`"matched"` or `"zscore"`."""
        return self.result.params["method"]

    @property
    def max_qval(self) -> float:
        """The q-value under which a site counts in the published method."""
        return self.result.params.get("max_qval", MAX_QVAL)

    @cached_property
    def terms(self) -> pd.Index:
        """The motifs' ids, or the sets' names."""
        return pd.Index(self.result["terms"], dtype=str)

    @cached_property
    def levels(self) -> list[Level]:
        """The groups that were asked for, after the region metaclusters if those were tested first."""
        by_position = self.result["levels"]
        stored = [_level(by_position[str(position)]) for position in range(len(by_position))]
        return [self._with_present_names(level) for level in stored]

    def _with_present_names(self, level: Level) -> Level:
        names = present_names(self.data, self.result.key, {**self.label, "groupby": level.name})
        if names is None:
            return level
        tested = names.to_numpy()[level.codes]
        return replace(level, groups=pd.Index(tested, dtype=str))

    def calls(self) -> pd.DataFrame:
        """Return the significant pairs of the groups that were asked for.

        The columns are `group` (a row of `Groups.members`), `term` (a position), `fold`, `pval` and `padj`.
        """
        level = self.levels[-1]
        pairs = np.nonzero(level.significant)
        values = {"fold": level.tests.fold[pairs], "pval": level.tests.pval[pairs], "padj": level.padj[pairs]}
        return pd.DataFrame({"group": level.codes[pairs[0]], "term": pairs[1], **values})

    def is_called(self, parent: np.ndarray, group: np.ndarray, term: np.ndarray) -> np.ndarray:
        """Whether each term is called in its linked metacluster (`group`) or, if tested, in its `parent`."""
        called = np.zeros(len(term), dtype=bool)
        for level, codes in zip(reversed(self.levels), (group, parent), strict=False):
            row = pd.Index(level.codes).get_indexer(codes)
            is_tested = row >= 0
            called[is_tested] |= level.significant[row[is_tested], term[is_tested]]
        return called

    @property
    def control(self) -> pd.DataFrame | None:
        """`n_hits` and `n_significant` of the real groups (first row) and of each draw of random ones, if any."""
        return self.result.content.get("control")


def stored_enrichments(data: Data, step: str, key: str, **label: str | None) -> list[StoredEnrichment]:
    """Return the runs of `MOTIFS` or `REGIONS` whose labels match, or name the step to run."""
    results = require(data, step, key, **label)
    return [StoredEnrichment(data, result) for result in in_label_order(results)]


def tested_kind(data: Data, key: str, kinds: Iterable[str], **label: str | None) -> str:
    """Return the first of the `kinds`, such as `"motifs"`, that was tested with these labels, or else with any."""
    for wanted, kind in product([label, {}], kinds):
        if find(data, f"enrich_{kind}", key, **wanted):
            return kind
    raise MissingStepError(
        "Nothing was tested. Run `som.tl.enrich_motifs`, `som.tl.enrich_gene_sets` or `som.tl.enrich_regions` first."
    )


def label_of_run(data: Data, key: str, kind: str, **label: str | None) -> dict[str, str]:
    """Return the whole label of the first run of a kind that has these labels, or name the step to run."""
    return require(data, f"enrich_{kind}", key, **label)[0].label


def has_motif_enrichment(data: Data, key: str, mod: str) -> bool:
    """Whether motifs were tested in any groups of a modality's regions."""
    return bool(find(data, MOTIFS, key, mod=mod))


def linked_motif_enrichment(data: Data, links: StoredLinks) -> StoredEnrichment | None:
    """Return the motifs' tests in the linked metaclusters of some links, if they were made."""
    labels = {"groupby": LINKED, "mod": links.source.map.mod, "target_mod": links.target.map.mod}
    return next((StoredEnrichment(data, result) for result in find(data, MOTIFS, links.result.key, **labels)), None)


def enrichment_draft(
    step: str,
    key: str,
    groups: Groups,
    terms: Sequence[str] | pd.Index,
    levels: Sequence[Level],
    params: Mapping[str, Any],
    *,
    label: Mapping[str, str] | None = None,
    built_on: Sequence[Result] = (),
    control: pd.DataFrame | None = None,
) -> Draft:
    """Build the record to store. `label` and `built_on` add to those of the groups."""
    content = {"terms": terms, "levels": {str(position): _entry(level) for position, level in enumerate(levels)}}
    return Draft(
        step=step,
        key=key,
        holder=groups.holder,
        label={**groups.label, **(label or {})},
        params=params,
        built_on=[*groups.built_on, *built_on],
        content=content if control is None else {**content, "control": control},
    )


def _entry(level: Level) -> dict[str, Any]:
    tests = level.tests
    compact = tests._replace(expected=tests.expected.astype(np.float32), fold=tests.fold.astype(np.float32))
    return {name: value for name, value in vars(level).items() if name != "tests"} | compact._asdict()


def _level(entry: Mapping[str, Any]) -> Level:
    tests = Enrichment(*(entry[name] for name in Enrichment._fields))
    groups = pd.Index(entry["groups"], dtype=str)
    return Level(entry["name"], groups, entry["codes"], tests, entry["padj"], entry["significant"])
