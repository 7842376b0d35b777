"""Results of earlier releases, brought to the present format as they are read.

The user's object changes only when a step next writes under the same key.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

from somics._store.storable import entry_name

FORMAT_VERSION = 2

type Entry = dict[str, Any]  # one stored result: its `params`, its `record` and its content


def upgraded(slot: Mapping[str, Any]) -> Entry:
    """Return `uns[key]` in the present format. The original is left as it is."""
    slot = dict(slot)
    if slot.get("format_version") == 1:
        slot = _from_version_1(slot)
    return slot


def _from_version_1(slot: Entry) -> Entry:
    """Upgrade each result, and store it under a name that does not depend on joblib's hash."""
    steps = {}
    for entry in slot.get("steps", {}).values():
        record = json.loads(entry["record"])
        steps[entry_name(record["step"], record["label"])] = _entry_from_version_1(dict(entry))
    if "record" in slot:
        slot = _entry_from_version_1(slot)
    if steps:
        slot["steps"] = steps
    slot["format_version"] = 2
    return slot


def _entry_from_version_1(entry: Entry) -> Entry:
    upgrade = _STEPS_FROM_VERSION_1.get(json.loads(entry["record"])["step"])
    return entry if upgrade is None else upgrade(entry)


def _links_with_scores(entry: Entry) -> Entry:
    """Give a score of 1 to the links of version 1, which a rule or a table had accepted."""
    return {**entry, "pairs": entry["pairs"].assign(score=1.0), "modelled": False}


# The steps whose content changed in version 2.
_STEPS_FROM_VERSION_1: dict[str, Callable[[Entry], Entry]] = {"link": _links_with_scores}
