"""Component scores for cells that lack a modality."""

import numpy as np

from somics._core.parallel import slices, thread_map

MAX_DONORS = 4096
_CELLS_AT_A_TIME = 1024


def joining_order(present: np.ndarray) -> list[int]:
    """Order the columns of cells × modalities so that each shares the most cells with those before it.

    Modalities that no chain of shared cells reaches are left out.
    """
    order = [int(present.sum(axis=0).argmax())]
    while True:
        shared = present[present[:, order].any(axis=1)].sum(axis=0)
        shared[order] = 0
        if not shared.any():
            return order
        order.append(int(shared.argmax()))


def fill_missing(scores: np.ndarray, present: np.ndarray, rng: np.random.Generator) -> None:
    """Complete cells × modalities × components in place, for the cells that have any modality."""
    order = joining_order(present)
    for step, modality in enumerate(order[1:], 1):
        earlier = order[:step]
        known, new = present[:, earlier].any(axis=1), present[:, modality]
        joint, own = scores[:, earlier].reshape(len(scores), -1), scores[:, modality]
        both = rng.permutation(np.flatnonzero(known & new))
        own[known & ~new] = _borrow(joint[both], own[both], joint[known & ~new])
        filled = _borrow(own[both], joint[both], own[new & ~known])
        scores[np.ix_(new & ~known, earlier)] = filled.reshape(len(filled), step, scores.shape[2])


def _borrow(donor_has: np.ndarray, donor_gives: np.ndarray, cell_has: np.ndarray) -> np.ndarray:
    """Give each cell the scores of the most similar donor, moved along a regression by the difference between them.

    The regression alone would make the cells less varied than the donors, and so each other's nearest neighbours.
    """
    if not len(cell_has):
        return np.empty((0, donor_gives.shape[1]))
    centred = donor_has - donor_has.mean(axis=0)
    gram = centred.T @ centred
    ridge = np.trace(gram) / len(centred) or 1.0
    slopes = np.linalg.solve(gram + ridge * np.eye(len(gram)), centred.T @ donor_gives)

    donor_has, donor_gives = donor_has[:MAX_DONORS], donor_gives[:MAX_DONORS]
    halves = np.square(donor_has).sum(axis=1) / 2
    chunks = slices(len(cell_has), _CELLS_AT_A_TIME)
    nearest = np.concatenate(
        list(thread_map(lambda rows: (halves - cell_has[rows] @ donor_has.T).argmin(axis=1), chunks))
    )
    return donor_gives[nearest] + (cell_has - donor_has[nearest]) @ slopes
