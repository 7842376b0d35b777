"""How the package speaks to its user."""

import logging
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

logger = logging.getLogger("somics")


class SomicsWarning(UserWarning):
    """A warning of this package. It points at the caller's line, so a filter cannot find it by its module."""


class MissingStepError(KeyError, ValueError):
    """An earlier step has not been run, or has to be run again. The message names it."""

    def __str__(self) -> str:
        return str(self.args[0])


def warn(message: str) -> None:
    """Warn at the user's own line of code."""
    warnings.warn(message, SomicsWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),), stacklevel=2)


def examples(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names, and count the rest."""
    names = list(names)
    shown = ", ".join(repr(str(name)) for name in names[:limit]) or "none"
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def explain_other_names(names: Iterable[str], others: Iterable[str]) -> str:
    """Say how two lists of cells differ if they hold the same barcodes, else return nothing."""
    by_barcode = {_barcode(name): name for name in map(str, names)}
    other_by_barcode = {_barcode(name): name for name in map(str, others)}
    shared = [barcode for barcode in by_barcode if barcode in other_by_barcode]
    if 2 * len(shared) <= min(len(by_barcode), len(other_by_barcode)):  # any two libraries share a few by chance
        return ""
    name = by_barcode[shared[0]]
    other = other_by_barcode[shared[0]]
    return f"The names differ only by a prefix or suffix, as {name!r} and {other!r} do. Make them the same."


def _barcode(name: str) -> str:
    bases = re.search("[ACGT]{12,}", name)
    return bases[0] if bases else re.sub(r"[-.]\d{1,2}$", "", name)


def check_choice(argument: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not one of the choices."""
    choices = list(choices)
    if value not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_alpha(alpha: float, name: str = "alpha") -> None:
    """Refuse a level of significance that is not a probability."""
    if not 0 < alpha <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {alpha!r}.")
