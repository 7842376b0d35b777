"""Component scores for cells that lack a modality."""

import numpy as np

from somics._core.parallel import slices, thread_map

MAX_DONORS = 4096
_N_CANDIDATES = 3  # the fewest with a majority; of more, the same donors are picked too often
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
    """Give each cell the scores of a similar donor, moved along a regression by the difference between them.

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
    directions = donor_gives / np.linalg.norm(donor_gives, axis=1, keepdims=True).clip(1e-30)

    def pick(rows: slice) -> np.ndarray:
        """Among each cell's nearest donors, take the one that agrees best with the others in what it gives."""
        candidates = _smallest(halves - cell_has[rows] @ donor_has.T, _N_CANDIDATES)
        offered = directions[candidates]
        agreement = np.einsum("cdl,cl->cd", offered, offered.sum(axis=1))
        return candidates[np.arange(len(candidates)), agreement.argmax(axis=1)]

    donor = np.concatenate(list(thread_map(pick, slices(len(cell_has), _CELLS_AT_A_TIME))))
    return donor_gives[donor] + (cell_has - donor_has[donor]) @ slopes


def _smallest(distances: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's `n` smallest distances, which are overwritten. It is faster than a partition."""
    columns = []
    for _ in range(min(n, distances.shape[1])):
        columns.append(distances.argmin(axis=1))
        distances[np.arange(len(distances)), columns[-1]] = np.inf
    return np.column_stack(columns)
