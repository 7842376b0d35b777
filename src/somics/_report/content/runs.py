"""The calls that made the results, in their order."""

import inspect
from dataclasses import dataclass, replace
from typing import Any

from mudata import MuData

from somics import tl
from somics._report.content.analysis import Analysis
from somics._resolve.arguments import LONE
from somics._store.calls import Call, describe_call
from somics._store.results import Result

# The files that steps took before their calls were stored.
_INPUTS = {
    "link": ["annotation"],
    "scan_motifs": ["genome", "motifs"],
    "enrich_regions": ["regions"],
    "enrich_gene_sets": ["gene_sets"],
}


@dataclass(frozen=True)
class Run:
    """One call of a step, and those of its results that are still there."""

    call: Call
    results: list[Result]

    @property
    def step(self) -> str:
        """The step's name."""
        return self.results[0].step


def ordered_runs(analysis: Analysis) -> list[Run]:
    """Return the calls in the order in which they were made."""
    runs: dict[tuple[str, ...], Run] = {}
    unrecorded: dict[tuple[str, ...], list[Result]] = {}
    for result in analysis.results:
        call = result.call
        if call is None:
            is_joint = result.step in ("tensor", "tensor_select")  # one call leaves a part in each modality
            identity = (result.step, repr(result.label), LONE if is_joint else result.holder)
            unrecorded.setdefault(identity, []).append(result)
        else:
            identity = (result.step, call.to_json(), LONE if call.on_mudata else result.holder)
            runs.setdefault(identity, Run(call, [])).results.append(result)
    rebuilt = [Run(_rebuilt_call(analysis, results), results) for results in unrecorded.values()]
    return sorted([*rebuilt, *runs.values()], key=lambda run: run.call.number)


def _was_given(value: object, parameter: inspect.Parameter) -> bool:
    """Whether a stored setting is neither empty nor the default. Texts are compared, as the value can be an array."""
    return value is not None and repr(value) not in ("''", repr(parameter.default))


def _rebuilt_call(analysis: Analysis, results: list[Result]) -> Call:
    """Make a call of the stored settings, for results of a release that did not keep it."""
    first = results[0]
    accepted = inspect.signature(getattr(tl, first.step)).parameters
    arguments: dict[str, Any] = {"key": first.key, "key_added": first.key, **first.label}
    if len(results) == 1 and first.holder != LONE:
        arguments["mod"] = first.holder
    if "source_mod" in first.label and "source_mod" not in accepted:
        arguments["mod"] = first.label["source_mod"]
    for name in dict.fromkeys(name for result in results for name in result.params):
        by_mod = {result.holder: result.params[name] for result in results if name in result.params}
        is_shared = len({repr(value) for value in by_mod.values()}) == 1
        arguments[name] = next(iter(by_mod.values())) if is_shared else by_mod

    inputs = [first.label["evidence"]] if "evidence" in first.label else _INPUTS.get(first.step, [])
    if arguments.get("rule") == "pairs":
        inputs = [arguments.pop("rule")]
    if arguments.get("method") == "matched":  # format 1 stored it for both methods
        arguments.pop("max_qval", None)
    known = {name: value for name, value in arguments.items() if name in accepted and _was_given(value, accepted[name])}
    call = describe_call(0, known, on_mudata=isinstance(analysis.data, MuData))
    return replace(call, in_memory=call.in_memory | {name: "not recorded" for name in inputs if name not in known})
