"""The trait to show when none is named."""

from collections.abc import Iterable

from somics._resolve.arguments import Data, has_obs_column
from somics._results.associations import tested_traits
from somics._results.regulators import regulator_traits
from somics._store.results import find


def first_in_obs(data: Data, traits: Iterable[str]) -> str | None:
    """Return the first trait whose column is still there; a modality taken out of its MuData may have lost it."""
    return next((trait for trait in traits if has_obs_column(data, data, trait)), None)


def any_tested_trait(data: Data) -> str | None:
    """Return a trait that any step has tested, if there is one."""
    return first_in_obs(data, (result.label["trait"] for result in find(data) if "trait" in result.label))


def default_trait(data: Data, key: str, mod: str) -> str | None:
    """Return a trait that the modality's metaclusters or the regulators were tested against, if there is one."""
    return first_in_obs(data, [*tested_traits(data, key, mod or None), *regulator_traits(data)])
