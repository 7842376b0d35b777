"""The base frequencies that motifs are scored against."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
import pandas as pd

from somics._core.motifs.motif import BASES
from somics._formats.text_files import FilePath, line_error, open_text

type Background = FilePath | Sequence[float] | Mapping[str, float] | np.ndarray

_LEAST_FREQUENCY = 1e-3  # keeps the p-value of the widest motif's best site above the smallest float
_ORDER_0 = re.compile(r"\s*([ACGT])\s+(\d*\.?\d+(?:E[-+]?\d+)?)\s*(?:#.*)?", re.IGNORECASE | re.DOTALL)


def read_background(background: Background) -> np.ndarray:
    """Return the frequencies of A, C, G and T, averaged over both strands as FIMO does."""
    if isinstance(background, str) and background == "uniform":
        return np.full(len(BASES), 1 / len(BASES))
    given = _read_markov_file(background) if isinstance(background, str | PathLike) else background
    if isinstance(given, Mapping | pd.Series):
        given = [given.get(base, np.nan) for base in BASES]
    frequencies = np.asarray(given, dtype=float)
    if frequencies.shape != (len(BASES),) or not np.isfinite(frequencies).all() or frequencies.min() <= 0:
        raise ValueError(f"background must give positive frequencies of A, C, G and T, not {given}.")
    frequencies = (frequencies + frequencies[::-1]) / (2 * frequencies.sum())
    if frequencies.min() < _LEAST_FREQUENCY:
        raise ValueError(f"No background frequency may be under {_LEAST_FREQUENCY}, but they are {frequencies}.")
    return frequencies


def _read_markov_file(path: FilePath) -> dict[str, float]:
    """Read the single letters of a MEME background file; FIMO ignores its higher orders too."""
    with open_text(path) as handle:
        frequencies = {found[1].upper(): float(found[2]) for line in handle if (found := _ORDER_0.fullmatch(line))}
    if lacking := [base for base in BASES if not 0 < frequencies.get(base, 0) < np.inf]:
        raise line_error(path, 1, f"a MEME background file needs a line such as '{lacking[0]} 0.25' for each base")
    return frequencies
