"""A transcription factor's binding motif."""

from dataclasses import dataclass

import numpy as np

BASES = "ACGT"
DEFAULT_N_SITES = 20.0  # what the MEME Suite assumes of a motif that does not say
MAX_WIDTH = 100


@dataclass(frozen=True, eq=False)
class Motif:
    """A position probability matrix and the transcription factors that bind it.

    Parameters
    ----------
    id
        What tells the motif from others, such as ``MA0139.2``.
    name
        Its display name, such as ``CTCF``.
    tfs
        The gene symbols of the TFs.
    probabilities
        Width × 4, for A, C, G and T. Each row is divided by its sum, so counts will do.
    n_sites
        How many sites the matrix was made from, which sets the weight of the pseudocount.
    """

    id: str
    name: str
    tfs: tuple[str, ...]
    probabilities: np.ndarray
    n_sites: float = DEFAULT_N_SITES

    def __post_init__(self) -> None:
        matrix = np.array(self.probabilities, dtype=np.float64)
        if matrix.ndim != 2 or matrix.shape[1] != len(BASES) or not len(matrix):
            raise ValueError(f"Motif {self.id!r} must be a matrix of positions × 4 bases, not of shape {matrix.shape}.")
        if len(matrix) > MAX_WIDTH:
            raise ValueError(f"Motif {self.id!r} is {len(matrix):,} bases wide; the limit is {MAX_WIDTH}.")
        if (matrix < 0).any():
            raise ValueError(f"Motif {self.id!r} has negative values, as log-odds do. Give counts or probabilities.")
        with np.errstate(over="ignore"):
            totals = matrix.sum(axis=1, keepdims=True)
        if not (np.isfinite(totals) & (totals > 0)).all():
            raise ValueError(f"Motif {self.id!r} has a position that is all zero or not finite.")
        if not 0 < self.n_sites < 1e15:
            raise ValueError(f"Motif {self.id!r} cannot be made from {self.n_sites:g} sites.")
        matrix /= totals
        matrix.flags.writeable = False
        object.__setattr__(self, "probabilities", matrix)

    def __repr__(self) -> str:
        return f"Motif({self.id!r}, name={self.name!r}, tfs={self.tfs}, consensus={self.consensus!r})"

    @property
    def width(self) -> int:
        """The number of positions."""
        return len(self.probabilities)

    @property
    def consensus(self) -> str:
        """The most likely base at each position."""
        return "".join(BASES[base] for base in self.probabilities.argmax(axis=1))
