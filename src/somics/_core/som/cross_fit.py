"""Cross-fitting: metaclusters whose members were chosen without the cells that they are measured in.

A map sorts features by their loadings, noise included. So the members of a metacluster share their noise, which adds up
along the components and follows any trait that these follow. This selection bias is absent in cells that had no say in
the sorting. The cells are therefore cut into folds, and for each fold every feature joins the metacluster that it
resembles most in the other folds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from somics._core.matrix import ScaledMatrix, Values, biwhiten, indicators
from somics._core.parallel import slices, thread_map
from somics._core.som.points import unit_length

N_FOLDS = 5
_MIN_MEMBERS = 5  # with fewer, the others say too little of where a metacluster lies
_MAX_NEWCOMER = 0.25  # of a metacluster's counts; one abundant gene would otherwise drown all its members
_FEATURES_AT_A_TIME = 2**14
_MIN_Z = 3.0  # of a pattern in held-out cells; one noise metacluster in several hundred passes


@dataclass(frozen=True)
class MapComponents:
    """The matrix of a low-rank map, and the cells × components on which its features were sorted."""

    whitened: ScaledMatrix
    basis: np.ndarray
    own_basis: bool  # whether the components were made from these features

    @classmethod
    def of(cls, values: Values, basis: np.ndarray, *, own_basis: bool) -> Self:
        """Scale the matrix about as training did. Loadings are compared by direction, so one pass is enough."""
        return cls(biwhiten(values.matrix, values.summary, n_passes=1), basis, own_basis)


@dataclass(frozen=True)
class HeldOut:
    """The metaclusters as the other folds see them."""

    folds: np.ndarray  # of each cell
    codes: np.ndarray  # folds × features; -1 off the map
    centroids: np.ndarray  # folds × metaclusters × components
    # Each fold helps to choose the members of the others, so their errors are correlated. That doubles the variance
    # of a mean over all folds at most, and not at all for members that every fold agrees on.
    variance_inflation: np.ndarray  # of each metacluster, from 1 to 2


def cell_folds(n_cells: int, samples: np.ndarray | None = None) -> np.ndarray:
    """Deal the cells into folds, the same way every time. Where samples are tested, each stays in one fold."""
    if samples is None or samples.max() < 1:
        return np.random.default_rng(0).permutation(n_cells) % N_FOLDS
    return np.maximum(samples, 0) % N_FOLDS


def cross_fit(
    components: MapComponents, codes: np.ndarray, n_groups: int, folds: np.ndarray, counts: np.ndarray | None = None
) -> HeldOut:
    """Assign the features again for each fold. `counts` are their totals, if metaclusters are measured by sums."""
    whitened = components.whitened
    basis = components.basis
    on_map = np.flatnonzero(codes >= 0)
    by_fold = whitened.tdot_by_fold(_without_level(whitened, basis, folds), folds)
    loadings = by_fold.sum(axis=0)[on_map]

    in_use = whitened.cell_scale > 0
    self_share = np.zeros(basis.shape[1])
    if components.own_basis:
        basis_squares = np.square(basis).sum(axis=0).clip(1e-30)
        squares = np.square(loadings).sum(axis=0, dtype=np.float64) / basis_squares
        self_share = _self_share(squares, int(in_use.sum()), len(on_map))

    counts = np.zeros(len(on_map)) if counts is None else counts[on_map]
    refitted = np.full((len(by_fold), len(codes)), -1, dtype=np.int32)
    centroids = np.empty((len(by_fold), n_groups, basis.shape[1]), dtype=np.float32)
    for fold, held_out in enumerate(by_fold):
        training_share = np.mean(folds[in_use] != fold)
        # The loadings in the other folds, less what the feature's own part in the components adds to them.
        without_self = (1 - training_share * self_share).astype(np.float32)
        training = loadings * without_self - held_out[on_map]
        refitted[fold, on_map], centroids[fold] = _nearest_groups(
            unit_length(training), codes[on_map], n_groups, counts
        )
    weight = counts if counts.any() else np.ones(len(on_map))
    return HeldOut(folds, refitted, centroids, 1 + _turnover(refitted[:, on_map], weight, n_groups))


def _without_level(whitened: ScaledMatrix, basis: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Make the basis blind to the features' means in each fold. They were taken over all cells, held-out ones too."""
    level = whitened.cell_scale * (1 if whitened.offset is None else whitened.offset[0])
    by_fold = indicators(folds, int(folds.max()) + 1).multiply(level[:, None]).tocsr()
    level_squares = by_fold.power(2).sum(axis=0).clip(1e-300)
    slopes = by_fold.T @ basis / level_squares[:, None]
    return (basis - by_fold @ slopes).astype(np.float32)


def _self_share(squares: np.ndarray, n_cells: int, n_features: int) -> np.ndarray:
    """Return the share c of a loading that comes from the feature's own part in the component, held-out noise included.

    In noise of variance 1, c is the smaller root of s² = n_cells / c + n_features / (1 − c), for the singular value s.
    No component is weaker than the edge of the noise, where the two roots meet.
    """
    squares = np.maximum(squares, (np.sqrt(n_cells) + np.sqrt(n_features)) ** 2)
    middle = (squares + n_cells - n_features) / (2 * squares)
    return middle - np.sqrt(np.maximum(middle**2 - n_cells / squares, 0))


def _turnover(codes: np.ndarray, weight: np.ndarray, n_groups: int) -> np.ndarray:
    """Return the share of each group's weight, in an average fold, in features that the folds disagree on."""
    disputed = (codes != codes[0]).any(axis=0)
    total = np.bincount(codes.ravel(), np.tile(weight, len(codes)), n_groups)
    in_dispute = np.bincount(codes.ravel(), np.tile(weight * disputed, len(codes)), n_groups)
    return in_dispute / total.clip(1e-300)


def _nearest_groups(
    points: np.ndarray, codes: np.ndarray, n_groups: int, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the group whose other members point most nearly each point's way, and the groups' directions."""
    sums = (indicators(codes, n_groups).T @ points).astype(np.float32)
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
        squared_length_without = lengths[own] ** 2 - 2 * products[row, own] + 1  # |sum − point|²
        length_without = np.sqrt(np.maximum(squared_length_without, 1e-12))
        cosines[row, own] = (products[row, own] - 1) / length_without
        return cosines.argmax(axis=1)

    parts = thread_map(nearest, slices(len(points), _FEATURES_AT_A_TIME))
    return np.concatenate(list(parts)), sums / lengths[:, None]


def is_reproduced(components: MapComponents, codes: np.ndarray, n_groups: int) -> np.ndarray:
    """Whether held-out cells show each metacluster's pattern, as the other folds predict it."""
    n_cells = len(components.basis)
    held_out = cross_fit(components, codes, n_groups, cell_folds(n_cells))
    agreement = np.zeros((n_cells, n_groups))
    for fold, centroids in enumerate(held_out.centroids):
        cells = held_out.folds == fold
        members = indicators(held_out.codes[fold], n_groups).astype(np.float32).toarray()
        observed = components.whitened.dot(members)[cells]
        predicted = components.basis[cells] @ centroids.T
        agreement[cells] = observed * predicted
    z = agreement.sum(axis=0) / np.sqrt(np.square(agreement).sum(axis=0)).clip(1e-300)
    return z > _MIN_Z
