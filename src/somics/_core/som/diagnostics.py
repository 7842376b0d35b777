"""Checks of a map and its metaclusters, after Jansen et al. (2019). Each says what to change."""

import numpy as np
import pandas as pd

from somics._core.som.cross_fit import MapComponents, is_reproduced
from somics._core.som.lattice import Lattice
from somics._core.som.training import default_shape

_NOISE_STRENGTH = 0.35  # of the strongest metacluster
CLEAR_STRENGTH = 0.5
_MAX_SINGLE_UNIT_SHARE = 0.1
_MAX_ROUGHNESS = 0.75
_MIN_UNITS_FOR_ROUGHNESS = 100  # with fewer, large steps between neighbours are unavoidable


def mean_strength(strength: np.ndarray, codes: np.ndarray, n_metaclusters: int) -> np.ndarray:
    """Return the mean strength of each metacluster's features."""
    on_map = codes >= 0
    sizes = np.bincount(codes[on_map], minlength=n_metaclusters)
    return np.bincount(codes[on_map], strength[on_map], n_metaclusters) / sizes.clip(1)


def is_weak(strength: np.ndarray) -> np.ndarray:
    """Mark the metaclusters whose mean strength is far below the highest.

    Where none is clearly strong, strength does not tell the weak from the empty, so none is marked.
    """
    return (strength < _NOISE_STRENGTH * strength.max()) & (strength.max() >= CLEAR_STRENGTH)


def is_noise(
    strength: np.ndarray, n_signal: int | None, codes: np.ndarray, borrowed: MapComponents | None
) -> np.ndarray:
    """Flag the weak metaclusters; all if no component is signal, and none if the metric has no model of noise.

    On `borrowed` components, even noise has patterns that look like biology. Only held-out cells tell them apart.
    """
    noise = is_weak(strength) if n_signal else np.full(len(strength), n_signal == 0)
    return noise if borrowed is None else noise | ~is_reproduced(borrowed, codes, len(strength))


def diagnose(
    lattice: Lattice,
    codebook: np.ndarray,
    u_matrix: np.ndarray,
    labels: np.ndarray,
    tried: np.ndarray,
    noise: np.ndarray,
    n_features: int,
) -> pd.DataFrame:
    """Return one row for each check: `check`, `passed` and, if it did not, `advice`.

    On a map of the default size, a dominant program spans it and an odd feature makes a unit of its own. So the size is
    blamed only where it departs from the default, or where the number of metaclusters was fixed.
    """
    usual_units = np.prod(default_shape(n_features))
    sizes = np.bincount(labels)
    k = len(sizes)
    shape = (lattice.rows, lattice.cols)
    at_top = k == tried.max() < lattice.n_units
    at_bottom = k == tried.min() > 2
    wider = f"range({k}, {2 * k})" if at_top else f"range(2, {k + 1})"
    n_single = int(np.count_nonzero(sizes == 1))
    rows_reached = pd.Series(np.arange(lattice.n_units) // lattice.cols).groupby(labels).nunique().to_numpy()
    spanning = np.flatnonzero((rows_reached == lattice.rows) & ~noise)
    typical_distance = np.sqrt(2 * codebook.var(axis=0, dtype=np.float64).sum())
    checks = {
        "k_inside_range": (
            len(tried) > 1 and (at_top or at_bottom),
            f"The best number of metaclusters, {k}, is on the edge of its range; try n_clusters={wider}.",
        ),
        "few_single_units": (
            n_single > max(1, _MAX_SINGLE_UNIT_SHARE * k) and (lattice.n_units < usual_units or len(tried) == 1),
            f"{n_single} of {k} metaclusters are one unit, so the map is too small; train with a shape above {shape}.",
        ),
        "none_spans_map": (
            lattice.wraps and k > 1 and len(spanning) > 0 and lattice.n_units > 1.5 * usual_units,
            f"A metacluster reaches every row, so the map may be too large; train with a shape below {shape}.",
        ),
        "smooth_map": (
            lattice.n_units >= _MIN_UNITS_FOR_ROUGHNESS and u_matrix.mean() > _MAX_ROUGHNESS * typical_distance,
            "Neighbouring units differ almost as much as any two, so the map is undertrained; raise n_epochs.",
        ),
    }
    rows = [(name, not failed, advice if failed else "") for name, (failed, advice) in checks.items()]
    return pd.DataFrame(rows, columns=["check", "passed", "advice"])
