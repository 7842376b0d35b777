"""Which cells have which modality, and component scores for those that lack one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from somics._core.messages import examples, explain_other_names
from somics._core.parallel import slices, thread_map

MAX_DONORS = 4096
_N_CANDIDATES = 3  # the fewest with a majority; of more, the same donors are picked too often
_CELLS_AT_A_TIME = 1024


def presence(cells: Sequence[np.ndarray], n_cells: int) -> np.ndarray:
    """Mark cells × modalities, given the positions of each modality's cells."""
    present = np.zeros((n_cells, len(cells)), dtype=bool)
    for modality, positions in enumerate(cells):
        present[positions, modality] = True
    return present


def check_joined(present: np.ndarray, names: Sequence[str], cell_names: pd.Index | None = None) -> None:
    """Refuse modalities that no chain of shared cells joins. With `cell_names`, say how their names differ."""
    joined = _joining_order(present)
    apart = [modality for modality in range(len(names)) if modality not in joined]
    if not apart:
        return
    hint = ""
    if cell_names is not None:
        cells_apart = cell_names[present[:, apart[0]]]
        cells_joined = cell_names[present[:, joined[0]]]
        hint = explain_other_names(cells_apart, cells_joined)
    apart_names = examples(names[modality] for modality in apart)
    joined_names = examples(names[modality] for modality in joined)
    raise ValueError(
        f"The modalities {apart_names} and {joined_names} have no cell in common, and a tensor needs the "
        "same cells. If they are the same, give them the same obs_names. For unpaired data use linked maps: "
        f"`som.tl.train`, `som.tl.metacluster` and `som.tl.link`. {hint}".rstrip()
    )


def _joining_order(present: np.ndarray) -> list[int]:
    """Order the columns of cells × modalities so that each shares the most cells with those before it.

    Modalities that no chain of shared cells reaches are left out.
    """
    order = [int(present.sum(axis=0).argmax())]
    while True:
        is_reached = present[:, order].any(axis=1)
        n_shared = present[is_reached].sum(axis=0)
        n_shared[order] = 0
        if not n_shared.any():
            return order
        order.append(int(n_shared.argmax()))


def fill_missing(scores: np.ndarray, present: np.ndarray, rng: np.random.Generator) -> None:
    """Complete cells × modalities × components in place, for the cells that have any modality."""
    n_cells, _, n_comps = scores.shape
    order = _joining_order(present)
    for step in range(1, len(order)):
        earlier = order[:step]
        has_earlier = present[:, earlier].any(axis=1)
        has_new = present[:, order[step]]
        earlier_scores = scores[:, earlier].reshape(n_cells, -1)
        new_scores = scores[:, order[step]]  # a view
        donors = rng.permutation(np.flatnonzero(has_earlier & has_new))

        lacks_new = has_earlier & ~has_new
        new_scores[lacks_new] = _borrow(earlier_scores[donors], new_scores[donors], earlier_scores[lacks_new])
        lacks_earlier = has_new & ~has_earlier
        borrowed = _borrow(new_scores[donors], earlier_scores[donors], new_scores[lacks_earlier])
        scores[np.ix_(lacks_earlier, earlier)] = borrowed.reshape(len(borrowed), step, n_comps)


def _borrow(donor_has: np.ndarray, donor_gives: np.ndarray, cell_has: np.ndarray) -> np.ndarray:
    """Give each cell the scores of a similar donor, moved along a regression by the difference between them.

    This is hot-deck imputation. The regression alone would make the cells less varied than the donors, and so each
    other's nearest neighbours.
    """
    if not len(cell_has):
        return np.empty((0, donor_gives.shape[1]))
    slopes = _ridge_slopes(donor_has, donor_gives)

    donor_has = donor_has[:MAX_DONORS]
    donor_gives = donor_gives[:MAX_DONORS]
    half_squares = np.square(donor_has).sum(axis=1) / 2
    directions = donor_gives / np.linalg.norm(donor_gives, axis=1, keepdims=True).clip(1e-30)

    def pick(rows: slice) -> np.ndarray:
        """Among each cell's nearest donors, take the one that agrees best with the others in what it gives."""
        # |cell − donor|² / 2, without the term |cell|² / 2, which is the same for all donors.
        distances = half_squares - cell_has[rows] @ donor_has.T
        candidates = _smallest(distances, _N_CANDIDATES)
        offered = directions[candidates]  # cells × candidates × components
        summed_cosines = np.einsum("cdl,cl->cd", offered, offered.sum(axis=1))
        return candidates[np.arange(len(candidates)), summed_cosines.argmax(axis=1)]

    donor = np.concatenate(list(thread_map(pick, slices(len(cell_has), _CELLS_AT_A_TIME))))
    return donor_gives[donor] + (cell_has - donor_has[donor]) @ slopes


def _ridge_slopes(predictors: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Return (XᵀX + λ I)⁻¹ XᵀY for centred X, where λ is the mean squared length of its rows."""
    centred = predictors - predictors.mean(axis=0)
    gram = centred.T @ centred
    penalty = np.trace(gram) / len(centred) or 1.0
    return np.linalg.solve(gram + penalty * np.eye(len(gram)), centred.T @ responses)


def _smallest(distances: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each row's `n` smallest distances, which are overwritten. It is faster than a partition."""
    columns = []
    for _ in range(min(n, distances.shape[1])):
        columns.append(distances.argmin(axis=1))
        distances[np.arange(len(distances)), columns[-1]] = np.inf
    return np.column_stack(columns)
