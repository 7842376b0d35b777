"""What a report is about: the data, and which of their results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Concatenate

from anndata import AnnData
from mudata import MuData

from somics._core.messages import MissingStepError, examples
from somics._resolve.arguments import LONE, Data, modalities
from somics._results import motifs
from somics._results.maps import StoredMap, StoredMetaclusters, stored_maps, stored_metaclusters
from somics._results.motifs import StoredScan, stored_scans
from somics._results.tensor import StoredReduction, StoredTensor, stored_tensor
from somics._store.results import Result, find, require
from somics._store.steps import STEPS


@dataclass(frozen=True)
class Analysis:
    """The results under the chosen keys. What has not run is empty or None."""

    data: Data
    key: str
    tensor_key: str
    gene_symbols: str | None
    n_jobs: int | None
    share_of_limits: float = 1.0  # less than 1 if the report would otherwise be too large
    computed: dict[tuple[Callable, str], Any] = field(default_factory=dict)  # by the functions that run `once`

    def limit(self, most: int) -> int:
        """Return the room for something of which a report holds at most so many."""
        return round(most * self.share_of_limits)

    def check(self) -> None:
        """Refuse a key or a column that is not there, and data without any result."""
        if self.key != "som" and not find(self.data, key=self.key):
            require(self.data, "train", self.key)
        if self.tensor_key != "tensor":
            require(self.data, "tensor", self.tensor_key)
        if not self.results:
            raise MissingStepError(
                f"There is nothing to report under key={self.key!r} or tensor_key={self.tensor_key!r}. "
                "Run `som.tl.train` or `som.tl.tensor` first."
            )
        columns = [column for adata in self.modalities.values() for column in adata.var]
        if self.gene_symbols is not None and self.gene_symbols not in columns:
            raise KeyError(f"No column {self.gene_symbols!r} in var for gene_symbols. There are {examples(columns)}.")

    @cached_property
    def results(self) -> list[Result]:
        """All results, in the order of the steps."""
        keys = (self.key, self.tensor_key, motifs.KEY)
        found = [result for result in find(self.data) if result.key in keys]
        return [result for step in STEPS for result in found if result.step == step.name]

    def results_of(self, step: str) -> list[Result]:
        """Return the results of one step."""
        return [result for result in self.results if result.step == step]

    def has(self, step: str) -> bool:
        """Whether a step has run."""
        return self.tensor is not None if step == "tensor" else bool(self.results_of(step))

    @cached_property
    def traits(self) -> list[str]:
        """The `obs` columns that any step has tested."""
        return list(dict.fromkeys(result.label["trait"] for result in self.results if "trait" in result.label))

    @property
    def mdata(self) -> MuData:
        """The data, for the accessors of links and of the network. Only a MuData has those results."""
        assert isinstance(self.data, MuData)
        return self.data

    @property
    def modalities(self) -> Mapping[str, AnnData]:
        """All modalities, analysed or not."""
        return modalities(self.data)

    @cached_property
    def maps(self) -> dict[str, StoredMap]:
        """The maps by modality."""
        return stored_maps(self.data, self.key) if self.has("train") else {}

    @cached_property
    def metaclusters(self) -> dict[str, StoredMetaclusters]:
        """The metaclusters by modality."""
        return stored_metaclusters(self.data, self.key) if self.has("metacluster") else {}

    @cached_property
    def links_key(self) -> str | None:
        """The key of the links: that of the maps or, for links that were made without maps, that of the tensor."""
        keys = {result.key for result in self.results_of("link")}
        return next((key for key in (self.key, self.tensor_key) if key in keys), None)

    @cached_property
    def scans(self) -> dict[str, StoredScan]:
        """The motif scans by modality."""
        return stored_scans(self.data) if self.has("scan_motifs") else {}

    @cached_property
    def tensor(self) -> StoredTensor | None:
        """The decomposition, if all of it is here. A modality that was taken out of its MuData holds only a part."""
        is_whole = any(result.holder == LONE and "core" in result.content for result in self.results_of("tensor"))
        return stored_tensor(self.data, self.tensor_key) if is_whole else None

    def input_of(self, result: Result) -> StoredMap | StoredReduction | None:
        """Return the matrix that a map, or a modality's part of the tensor, was made from. Other results have none."""
        if result.step == "train":
            return self.maps[result.holder]
        if result.step == "tensor" and result.holder in self.modalities:
            return StoredReduction(self.modalities[result.holder], result)
        return None


def once[**P, T](function: Callable[Concatenate[Analysis, P], T]) -> Callable[Concatenate[Analysis, P], T]:
    """Keep what does not depend on the limits, so that a report that has to shrink does not read the matrices again."""

    @wraps(function)
    def remembering(analysis: Analysis, /, *arguments: P.args, **options: P.kwargs) -> T:
        call = (function, repr((arguments, options)))
        if call not in analysis.computed:
            analysis.computed[call] = function(analysis, *arguments, **options)
        return analysis.computed[call]

    return remembering
