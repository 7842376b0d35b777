"""The hexagonal lattice of units, on a torus or a plane."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from somics._core.messages import check_choice

ROW_HEIGHT = np.sqrt(3) / 2
MAX_UNITS = 40_000
MAX_SIDE = 1_000

# (rows, half-columns) to the six neighbours, anticlockwise from the right when y grows with the row
_STEPS = np.array([(0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1)])


@dataclass(frozen=True)
class Lattice:
    """Unit number = row × cols + col. Odd rows sit half a unit to the right, and neighbours are 1 apart."""

    rows: int
    cols: int
    topology: str = "torus"

    def __post_init__(self) -> None:
        check_choice("topology", self.topology, ["torus", "plane"])
        if self.rows < 1 or self.cols < 1:
            raise ValueError(f"A map needs at least one row and one column, not shape {self.rows, self.cols}.")
        if self.n_units > MAX_UNITS or max(self.rows, self.cols) > MAX_SIDE:
            raise ValueError(
                f"A map of {self.rows:,} × {self.cols:,} units is over the limit of {MAX_UNITS:,} in all and "
                f"{MAX_SIDE:,} on a side; use a smaller shape."
            )
        if self.wraps and self.rows % 2 and self.rows > 1:
            raise ValueError(
                f"A hexagonal torus closes only with an even number of rows, not {self.rows}. "
                f"Use shape={self.rows + 1, self.cols} or topology='plane'."
            )

    @property
    def n_units(self) -> int:
        """The number of units."""
        return self.rows * self.cols

    @property
    def wraps(self) -> bool:
        """Whether opposite edges are joined."""
        return self.topology == "torus"

    @cached_property
    def positions(self) -> np.ndarray:
        """The (x, y) centre of each unit."""
        row, col = np.divmod(np.arange(self.n_units), self.cols)
        return np.column_stack([col + row % 2 / 2, row * ROW_HEIGHT])

    @cached_property
    def neighbors(self) -> np.ndarray:
        """Units × 6: the unit in the direction 0°, 60°, …, 300° of `positions`, or -1 where there is none."""
        row, col = np.divmod(np.arange(self.n_units)[:, None], self.cols)
        to_row = row + _STEPS[:, 0]
        to_col = (2 * col + row % 2 + _STEPS[:, 1]) // 2
        inside = (to_row >= 0) & (to_row < self.rows) & (to_col >= 0) & (to_col < self.cols)
        if self.wraps:
            inside = (self.rows > 1) | (to_row == row)
        return np.where(inside, to_row % self.rows * self.cols + to_col % self.cols, -1)

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """Units × units, true for two different units that touch."""
        is_itself = self.neighbors == np.arange(self.n_units)[:, None]
        unit, side = np.nonzero((self.neighbors >= 0) & ~is_itself)
        touching = np.ones(len(unit), dtype=bool)
        return sp.csr_array((touching, (unit, self.neighbors[unit, side])), shape=(self.n_units, self.n_units))

    def gap_x(self, difference: np.ndarray) -> np.ndarray:
        """Return the length of a horizontal offset, the short way round."""
        return self._gap(difference, self.cols)

    def gap_y(self, row_difference: np.ndarray) -> np.ndarray:
        """Return the length of an offset in rows, the short way round."""
        return self._gap(row_difference, self.rows) * ROW_HEIGHT

    def steps(self, row_difference: np.ndarray, x_difference: np.ndarray) -> np.ndarray:
        """Return the number of steps between two units. Each step to another row also goes half a unit sideways."""
        rows = self._gap(row_difference, self.rows)
        return np.maximum(rows, rows / 2 + self.gap_x(x_difference))

    def _gap(self, difference: np.ndarray, period: int) -> np.ndarray:
        length = np.abs(difference)
        return np.minimum(length, period - length) if self.wraps else length
