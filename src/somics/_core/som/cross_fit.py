"""Cross-fitting: metaclusters whose members were chosen without the cells that they are measured in.

A map sorts features by their loadings, noise included. So the members of a metacluster share their noise, which adds up
along the components and follows any trait that these follow. This selection bias is absent in cells that had no say in
the sorting. The cells are therefore cut into folds, and for each fold every feature joins the metacluster that it
resembles most in the other folds.
"""

from dataclasses import dataclass

import numpy as np

from somics._core.matrix import ScaledMatrix, Values, biwhiten
from somics._core.parallel import slices, thread_map
from somics._core.som.points import unit_length
from somics._core.som.profiles import membership

N_FOLDS = 5
_MIN_MEMBERS = 5  # with fewer, the others say too little of where a metacluster lies
_MAX_NEWCOMER = 0.25  # of a metacluster's counts; one abundant gene would otherwise drown all its members
_FEATURES_AT_A_TIME = 2**14
_MIN_Z = 3.0  # of a pattern in held-out cells; one noise metacluster in several hundred passes


@dataclass(frozen=True)
class HeldOut:
    """The metaclusters as the other folds see them."""

    folds: np.ndarray  # of each cell
    codes: np.ndarray  # folds × features; -1 off the map
    centroids: np.ndarray  # folds × metaclusters × components


def cell_folds(n_cells: int, samples: np.ndarray | None = None) -> np.ndarray:
    """Deal the cells into folds, the same way every time. Where samples are tested, each stays in one fold."""
    if samples is None:
        return np.random.default_rng(0).permutation(n_cells) % N_FOLDS
    return np.maximum(samples, 0) % N_FOLDS


def whitened_for_cross_fit(values: Values) -> ScaledMatrix:
    """Scale the matrix about as training did. Loadings are compared by direction, so one pass is enough."""
    return biwhiten(values.matrix, values.summary, n_passes=1)


def cross_fit(
    whitened: ScaledMatrix,
    basis: np.ndarray,
    codes: np.ndarray,
    n_groups: int,
    folds: np.ndarray,
    *,
    own_basis: bool,
    counts: np.ndarray | None = None,
) -> HeldOut:
    """Assign the features again for each fold.

    `own_basis` says that the components were made from these features. `counts` are the features' totals, if the
    metaclusters will be measured by their sums.
    """
    on_map = np.flatnonzero(codes >= 0)
    by_fold = whitened.tdot_by_fold(basis, folds)
    loadings = by_fold.sum(axis=0)[on_map]

    # A component is u = Σ a_f (a_f · u) / s², so a feature meets itself in it: over n cells, n / s² of its whole
    # loading, held-out noise included. No component is weaker than the edge of the noise.
    in_use = whitened.cell_scale > 0
    squares = np.square(loadings).sum(axis=0, dtype=np.float64) / np.square(basis).sum(axis=0).clip(1e-30)
    noise_edge = (np.sqrt(in_use.sum()) + np.sqrt(len(on_map))) ** 2
    self_share = 1 / np.maximum(squares, noise_edge) if own_basis else np.zeros(len(squares))

    counts = np.zeros(len(on_map)) if counts is None else counts[on_map]
    refitted = np.full((len(by_fold), len(codes)), -1, dtype=np.int32)
    centroids = np.empty((len(by_fold), n_groups, basis.shape[1]), dtype=np.float32)
    for fold, held_out in enumerate(by_fold):
        n_training = np.count_nonzero(in_use & (folds != fold))
        training = loadings * (1 - n_training * self_share).astype(np.float32) - held_out[on_map]
        refitted[fold, on_map], centroids[fold] = _nearest_groups(
            unit_length(training), codes[on_map], n_groups, counts
        )
    return HeldOut(folds, refitted, centroids)


def _nearest_groups(
    points: np.ndarray, codes: np.ndarray, n_groups: int, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the group whose other members point most nearly each point's way, and the groups' directions."""
    sums = (membership(codes, n_groups).T @ points).astype(np.float32)
    lengths = np.linalg.norm(sums, axis=1).clip(1e-12)
    sizes = np.bincount(codes, minlength=n_groups)
    room = np.where(sizes > 0, _MAX_NEWCOMER * np.bincount(codes, counts, n_groups), -1)

    def nearest(rows: slice) -> np.ndarray:
        products = points[rows] @ sums.T
        may_join = (counts[rows, None] <= room) | (codes[rows, None] == np.arange(n_groups))
        cosines = np.where(may_join, products / lengths, -np.inf)
        # A point's own group was chosen with all cells, so the point must not pull that group toward itself.
        row = np.flatnonzero(sizes[codes[rows]] >= _MIN_MEMBERS)
        own = codes[rows][row]
        length_without = np.sqrt(np.maximum(lengths[own] ** 2 - 2 * products[row, own] + 1, 1e-12))
        cosines[row, own] = (products[row, own] - 1) / length_without
        return cosines.argmax(axis=1)

    return np.concatenate(list(thread_map(nearest, slices(len(points), _FEATURES_AT_A_TIME)))), sums / lengths[:, None]


def is_reproduced(whitened: ScaledMatrix, basis: np.ndarray, held_out: HeldOut) -> np.ndarray:
    """Whether held-out cells show each metacluster's pattern, as the other folds predict it."""
    n_groups = held_out.centroids.shape[1]
    agreement = np.zeros((len(basis), n_groups))
    for fold, (codes, centroids) in enumerate(zip(held_out.codes, held_out.centroids, strict=True)):
        cells = held_out.folds == fold
        observed = whitened.dot(membership(codes, n_groups).astype(np.float32).toarray())[cells]
        agreement[cells] = observed * (basis[cells] @ centroids.T)
    return agreement.sum(axis=0) > _MIN_Z * np.sqrt(np.square(agreement).sum(axis=0))
