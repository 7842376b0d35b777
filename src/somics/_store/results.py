"""Stored results: how they are written, found again and dropped.

A result is one run of one step. It lives in `uns[key]` of a modality or of the MuData. The first step of a key
(`ROOT_STEPS`) fills the top level of that dict and later ones go under `"steps"`. Each carries a `record`: a
fingerprint, the fingerprints of the results that it was built on, and the `obsm`, `varm` and `var` entries that it
owns. So a step drops what was built on its previous run, and a result whose basis was replaced out of sight, as when a
modality is trained alone, is never returned.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import pandas as pd
from mudata import MuData

from somics._core.messages import MissingStepError, examples
from somics._resolve.arguments import LONE, Data, Mods, describe, modalities, modality, writable
from somics._store.calls import Call, running_call
from somics._store.migrations import FORMAT_VERSION, upgraded
from somics._store.steps import ROOT_STEPS
from somics._store.storable import entry_name, storable

_OWNED = ("obsm", "varm", "var")
_OWN = ""  # in `built_on`, the holder of the result itself, which may be used alone or under another name
_PARENT = "/"  # and the MuData around it; no modality has this name
_SHARED = ("format_version", "steps")


@dataclass(frozen=True)
class Result:
    """A stored run of a step. `result[name]` is one of its values."""

    step: str
    key: str
    holder: str  # a modality's name, or LONE for the object that the user passed
    label: dict[str, str]  # what tells it from other results of this step, such as {"trait": "time"}
    fingerprint: str
    built_on: frozenset[tuple[str, str]]
    owns: dict[str, list[str]]
    content: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.content[name]

    @property
    def params(self) -> Mapping[str, Any]:
        """The arguments of the run. Sequences are arrays."""
        return self.content["params"]

    @property
    def call(self) -> Call | None:
        """How the step was called. Results of earlier releases, and those read from files, do not tell."""
        return Call.from_json(self.content["call"]) if "call" in self.content else None

    @property
    def reference(self) -> tuple[str, str]:
        """How other results point to this one."""
        return self.holder, self.fingerprint


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A result to be stored. It may be built on results of any modality and of the MuData, wherever it goes."""

    step: str
    key: str
    holder: str = LONE
    label: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, Any]
    content: Mapping[str, Any] = field(default_factory=dict)
    built_on: Sequence["Result | Draft"] = ()
    obsm: Mapping[str, Any] = field(default_factory=dict)
    varm: Mapping[str, Any] = field(default_factory=dict)
    var: Mapping[str, Any] = field(default_factory=dict)


def find(data: Data, step: str | None = None, key: str | None = None, **label: str | None) -> list[Result]:
    """Return the valid results of a step, of all modalities and of the MuData. A filter that is None lets all pass."""
    return [
        result
        for result in _valid(data)
        if step in (None, result.step)
        and key in (None, result.key)
        and all(value in (None, result.label.get(name)) for name, value in label.items())
    ]


def has_run(data: Data, step: str, mod: str, key: str | None = None) -> bool:
    """Whether a modality holds a valid result of a step."""
    return any(result.holder == mod for result in find(data, step, key))


def in_label_order(results: Iterable[Result]) -> list[Result]:
    """Sort results by their labels, so that their order does not depend on that of the runs."""
    return sorted(results, key=lambda result: tuple(result.label.values()))


def require(data: Data, step: str, key: str, **label: str | None) -> list[Result]:
    """Return what `find` does, or name the step to run."""
    if results := find(data, step, key, **label):
        return results
    wanted = {name: value for name, value in label.items() if value is not None}
    if stored := find(data, step, key):
        labels = examples(", ".join(result.label.values()) for result in stored)
        raise MissingStepError(f"No result for {wanted}, only for {labels}. Run `som.tl.{step}` for it first.")
    raise _missing(step, key, LONE)


def require_by_modality(data: Data, step: str, key: str, mod: Mods = None) -> dict[str, Result]:
    """Return each chosen modality's one result of a step; by default, of all modalities that have one."""
    results = {result.holder: result for result in find(data, step, key)}
    chosen = modalities(data, mod)
    lacking = [name for name in chosen if name not in results]
    if lacking and (mod is not None or len(lacking) == len(chosen)):
        raise _missing(step, key, LONE if mod is None else lacking[0])
    return {name: results[name] for name in chosen if name in results}


def store(data: Data, drafts: Sequence[Draft], *, drop: Iterable[Result] = ()) -> None:
    """Store all drafts or none. Their previous runs, `drop`, and all that was built on either are removed."""
    owned = [{attr: storable(getattr(draft, attr)) for attr in ("obsm", "varm")} for draft in drafts]
    stored = list(_all(data))
    call = _call_entry(drafts, stored)
    new = [(draft, _entry(draft) | call) for draft in drafts]
    places = {(draft.holder, draft.key, _place(draft)) for draft in drafts}
    replaced = [old for old in stored if (old.holder, old.key, _place(old)) in places]
    outdated = _with_dependants(stored, [*replaced, *drop])
    _check_keys_are_free(data, drafts, stored)

    writable(data)
    touched = {draft.holder for draft in drafts} | {result.holder for result in outdated}
    before = {name: _snapshot(writable(_holder(data, name))) for name in touched}
    try:
        for result in outdated:
            _remove(_holder(data, result.holder), result)
        for (draft, entry), aligned in zip(new, owned, strict=True):
            _write(_holder(data, draft.holder), draft, entry, {**aligned, "var": draft.var})
    except BaseException:
        for name, snapshot in before.items():
            for attr, value in snapshot.items():
                setattr(_holder(data, name), attr, value)
        raise


def _holder(data: Data, name: str) -> Data:
    return data if name == LONE else modality(data, name)


def _missing(step: str, key: str, mod: str) -> MissingStepError:
    return MissingStepError(
        f"There is no result of `{step}` under the key {key!r} in {describe(mod)}. Run `som.tl.{step}` first."
    )


def _swap_mod(label: Mapping[str, str], old: str, new: str) -> dict[str, str]:
    """Swap a modality's name. It does not store its own, since it can also be used alone or under another name."""
    return {name: new if (name, value) == ("mod", old) else value for name, value in label.items()}


def _place(item: Result | Draft) -> str | None:
    """Return the name under `"steps"`, or None for the top level."""
    if item.step in ROOT_STEPS:
        return None
    return entry_name(item.step, _swap_mod(item.label, item.holder, LONE))


def _all(data: Data) -> Iterator[Result]:
    for holder, container in {**modalities(data), LONE: data}.items():
        for key, slot in container.uns.items():
            if not isinstance(slot, Mapping) or "format_version" not in slot or not {"record", "steps"} & set(slot):
                continue
            if slot["format_version"] > FORMAT_VERSION:
                raise ValueError(
                    f"uns[{key!r}] has format version {slot['format_version']}, but this release of somics reads "
                    f"up to version {FORMAT_VERSION}. Upgrade somics."
                )
            current = upgraded(slot)
            for entry in (current, *current.get("steps", {}).values()):
                if "record" in entry:
                    record = json.loads(entry["record"])
                    record["built_on"] = _references(data, holder, record["built_on"])
                    record["label"] = _swap_mod(record["label"], LONE, holder)
                    yield Result(key=key, holder=holder, content=entry, **record)


def _valid(data: Data) -> list[Result]:
    results = list(_all(data))
    present = {result.reference for result in results}
    broken = [result for result in results if not result.built_on <= present or _lost_entries(data, result)]
    stale = {result.reference for result in _with_dependants(results, broken)}
    return [result for result in results if result.reference not in stale]


def _lost_entries(data: Data, result: Result) -> bool:
    """Whether the user deleted an `obsm` or `varm` entry that later steps read."""
    holder = _holder(data, result.holder)
    return any(name not in getattr(holder, attr) for attr in ("obsm", "varm") for name in result.owns[attr])


def _with_dependants(results: list[Result], seeds: list[Result]) -> list[Result]:
    reached = {result.reference for result in seeds}
    while added := {result.reference for result in results if result.built_on & reached} - reached:
        reached |= added
    return [result for result in results if result.reference in reached]


def _entry(draft: Draft) -> dict[str, Any]:
    storable({draft.key: None})
    entry = storable({"params": draft.params, **draft.content})
    record = {
        "step": draft.step,
        "label": _swap_mod(draft.label, draft.holder, LONE),
        "built_on": [[_relative_holder(base.holder, draft.holder), _fingerprint(base)] for base in draft.built_on],
        "owns": {attr: list(getattr(draft, attr)) for attr in _OWNED},
    }
    frames = [value for value in draft.varm.values() if isinstance(value, pd.DataFrame)]
    columns = [column.to_numpy() for frame in frames for _, column in frame.items()]
    record["fingerprint"] = joblib.hash([draft.key, json.dumps(record), entry, columns], hash_name="sha1")
    return {**entry, "record": json.dumps(record)}


def _relative_holder(base: str, holder: str) -> str:
    if base == holder:
        return _OWN
    return _PARENT if base == LONE else base


def _references(data: Data, holder: str, built_on: list[list[str]]) -> frozenset[tuple[str, str]]:
    """Resolve a record's `built_on`. Outside its MuData, a modality can check only what it holds itself."""
    if not isinstance(data, MuData):
        return frozenset((LONE, fingerprint) for base, fingerprint in built_on if base == _OWN)
    names = {_OWN: holder, _PARENT: LONE}
    return frozenset((names.get(base, base), fingerprint) for base, fingerprint in built_on)


def _call_entry(drafts: Sequence[Draft], stored: list[Result]) -> dict[str, str]:
    """Return the running step's call. It is no part of a fingerprint, as two calls can give the same result."""
    earlier = [call.number for result in stored if (call := result.call)]
    seed = next((draft.params["rng"] for draft in drafts if "rng" in draft.params), None)
    running = running_call(max(earlier, default=0) + 1, seed)
    return {} if running is None else {"call": running.to_json()}


def _fingerprint(base: Result | Draft) -> str:
    return base.fingerprint if isinstance(base, Result) else json.loads(_entry(base)["record"])["fingerprint"]


def _check_keys_are_free(data: Data, drafts: Sequence[Draft], stored: list[Result]) -> None:
    for draft in drafts:
        slot = _holder(data, draft.holder).uns.get(draft.key)
        here = {old.step for old in stored if (old.holder, old.key) == (draft.holder, draft.key)}
        other_root = draft.step in ROOT_STEPS and here & ROOT_STEPS - {draft.step}
        if other_root or (slot is not None and not here):
            raise ValueError(f"uns[{draft.key!r}] of {describe(draft.holder)} holds something else. Use another key.")


def _snapshot(holder: Data) -> dict[str, Any]:
    if isinstance(holder, MuData):
        return {"uns": dict(holder.uns), "obsm": dict(holder.obsm)}
    return {"uns": dict(holder.uns), "var": holder.var.copy(), "obsm": dict(holder.obsm), "varm": dict(holder.varm)}


def _remove(holder: Data, result: Result) -> None:
    for attr, names in result.owns.items():
        for name in names:
            if name in getattr(holder, attr):
                del getattr(holder, attr)[name]
    slot = upgraded(holder.uns[result.key])
    place = _place(result)
    if place is None:
        slot = {name: slot[name] for name in _SHARED if name in slot}
    else:
        slot = {**slot, "steps": {name: entry for name, entry in slot["steps"].items() if name != place}}
    others = {key: value for key, value in holder.uns.items() if key != result.key}
    holder.uns = {**others, result.key: slot} if "record" in slot or slot.get("steps") else others


def _write(holder: Data, draft: Draft, entry: dict[str, Any], aligned: Mapping[str, Mapping[str, Any]]) -> None:
    # New dicts all the way down: a subset of this object may share the old ones.
    slot = upgraded(holder.uns.get(draft.key, {}))
    place = _place(draft)
    slot |= entry if place is None else {"steps": {**slot.get("steps", {}), place: entry}}
    holder.uns = {**holder.uns, draft.key: {**slot, "format_version": FORMAT_VERSION}}
    for attr, entries in aligned.items():
        for name, value in entries.items():
            getattr(holder, attr)[name] = value
