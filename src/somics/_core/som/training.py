"""From points to a trained map: trials, the choice among them, and the measures of the result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.matrix import row_squares
from somics._core.parallel import progress, slices, thread_map
from somics._core.som.batch import radius_schedule, train_batch
from somics._core.som.lattice import Lattice
from somics._core.som.online import first_radius, steps_per_call, train_online
from somics._core.som.points import Points, best_units

DEFAULT_EPOCHS = {"batch": 20, "online": 10}
MAX_EPOCHS = 100_000
MAX_TRIALS = 10_000
_LARGEST_DEFAULT_MAP = 2400
_TRIALS_AT_A_TIME = 16


@dataclass(frozen=True)
class Recipe:
    """How to train."""

    algorithm: str
    n_epochs: int
    n_trials: int
    train_fraction: float

    def __post_init__(self) -> None:
        for name, count, limit in ("n_epochs", self.n_epochs, MAX_EPOCHS), ("n_trials", self.n_trials, MAX_TRIALS):
            if not (isinstance(count, int | np.integer) and 1 <= count <= limit):
                raise ValueError(f"{name} must be a whole number from 1 to {limit:,}, not {count!r}.")
        if not 0 < self.train_fraction <= 1:
            raise ValueError(f"train_fraction must be above 0 and at most 1, not {self.train_fraction}.")


@dataclass(frozen=True)
class Map:
    """A codebook (units × dimensions) and where the points fall on it."""

    lattice: Lattice
    codebook: np.ndarray
    unit: np.ndarray
    distance: np.ndarray
    topographic_error: float  # the share of points whose two best units do not touch

    @classmethod
    def of(cls, points: Points, lattice: Lattice, codebook: np.ndarray) -> "Map":
        """Place all points on a codebook."""
        match = best_units(points, codebook, runner_up=True)
        touching = (lattice.neighbors[match.unit] == match.runner_up[:, None]).any(axis=1)
        touching |= lattice.n_units == 1  # there is no second unit
        return cls(lattice, codebook, match.unit, match.distance, float(1 - touching.mean()))

    @property
    def quantization_error(self) -> float:
        """The mean distance of a point to its unit."""
        return float(self.distance.mean(dtype=np.float64))

    @property
    def density(self) -> np.ndarray:
        """The number of points in each unit."""
        return np.bincount(self.unit, minlength=self.lattice.n_units)

    @property
    def u_matrix(self) -> np.ndarray:
        """Each unit's mean distance to the units that it touches."""
        unit, other = sp.triu(self.lattice.adjacency).nonzero()  # each pair once

        def lengths(pairs: slice) -> np.ndarray:
            return np.sqrt(row_squares(self.codebook[unit[pairs]] - self.codebook[other[pairs]]))

        pairs_at_a_time = 2**18 // self.codebook.shape[1] + 1
        length = np.concatenate([[], *thread_map(lengths, slices(len(unit), pairs_at_a_time))])
        both_ends = np.concatenate([unit, other])
        total = np.bincount(both_ends, np.tile(length, 2), self.lattice.n_units)
        return total / np.bincount(both_ends, minlength=self.lattice.n_units).clip(1)


def default_shape(n_points: int) -> tuple[int, int]:
    """Return a 2:3 shape with about 10·√n units, at most one for three points and at most 2,400."""
    n_units = min(10 * np.sqrt(n_points), n_points / 3, _LARGEST_DEFAULT_MAP)
    rows = max(2, 2 * round(np.sqrt(n_units / 1.5) / 2))
    return rows, max(2, round(n_units / rows))


def train(points: Points, lattice: Lattice, recipe: Recipe, seed: int) -> tuple[Map, pd.DataFrame, np.ndarray]:
    """Return the trial with the lowest error on all points, its history by epoch, and the error of each trial."""
    generators = np.random.default_rng(seed).spawn(recipe.n_trials)
    run = _batch_trials if recipe.algorithm == "batch" else _online_trials
    errors: list[float] = []
    for codebook, radii, by_epoch in progress(run(points, lattice, recipe, generators), "Trials", recipe.n_trials):
        trial = Map.of(points, lattice, codebook)
        if not errors or trial.quantization_error < min(errors):
            best = trial
            by_epoch = np.append(by_epoch[: len(radii) - 1], trial.quantization_error)
            history = pd.DataFrame(
                {"epoch": np.arange(len(radii)) + 1, "radius": radii, "quantization_error": by_epoch}
            )
        errors.append(trial.quantization_error)
    return best, history, np.array(errors)


type _Trials = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]  # codebook, radius and error by epoch


def _start(points: Points, lattice: Lattice, recipe: Recipe, rng: np.random.Generator) -> tuple[Points, np.ndarray]:
    """Return a trial's share of the points, and the random ones of them that its units start as."""
    if recipe.train_fraction < 1:
        size = max(1, round(recipe.train_fraction * len(points)))
        points = points.take(np.sort(rng.choice(len(points), size, replace=False)))
    return points, rng.choice(len(points), lattice.n_units, replace=lattice.n_units > len(points))


def _batch_trials(points: Points, lattice: Lattice, recipe: Recipe, generators: list[np.random.Generator]) -> _Trials:
    for rng in generators:
        seen, start = _start(points, lattice, recipe, rng)
        radii = radius_schedule(lattice, len(seen), recipe.n_epochs)
        codebook, errors = train_batch(seen, lattice, radii, start, rng)
        yield codebook, radii, errors


def _online_trials(points: Points, lattice: Lattice, recipe: Recipe, generators: list[np.random.Generator]) -> _Trials:
    """Run the trials side by side, since the steps of one depend on each other."""
    radii = np.geomspace(first_radius(lattice), 1, recipe.n_epochs + 1)[1:]
    at_a_time = int(np.clip(2**28 // (lattice.n_units * points.n_dims), 1, _TRIALS_AT_A_TIME))
    for group in slices(len(generators), at_a_time):
        runs = []
        codebooks = []
        for rng in generators[group]:
            seen, start = _start(points, lattice, recipe, rng)
            codebooks.append(seen.take(start).dense())
            runs.append(train_online(seen, lattice, recipe.n_epochs, codebooks[-1], rng))
        errors = np.zeros((len(runs), recipe.n_epochs))
        calls_per_epoch = math.ceil(len(seen) / steps_per_call(codebooks[0]))
        for _ in progress(range(recipe.n_epochs * calls_per_epoch), "Training"):
            for trial, (epoch, distance) in enumerate(thread_map(next, runs)):
                errors[trial, epoch] += distance / len(seen)
        for codebook, by_epoch in zip(codebooks, errors, strict=True):
            yield codebook, radii, by_epoch
