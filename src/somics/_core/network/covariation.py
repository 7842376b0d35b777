"""How genes vary with the profiles of gene metaclusters.

One sparse gene is too noisy to correlate with another, so a target is represented by its metacluster: the sum of its
members' shares of each cell's counts. Cells are weighted by their depth.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from somics._core.matrix import Block, Matrix, Summary, ValueKind, with_data
from somics._core.matrix.groups import group_sums
from somics._core.matrix.normalize import undo_log, without_missing

ALPHA = 0.01
MIN_CORRELATION = 0.05
MIN_CELLS = 30  # in which a gene is seen, for its slope to say something


@dataclass(frozen=True)
class Covariation:
    """Correlations with a gene's own metacluster leave the gene out of it."""

    profiles: np.ndarray  # cells × metaclusters, centred
    correlation: np.ndarray  # genes × metaclusters
    beyond_composition: np.ndarray  # the same, less what the typical gene shows; 0 where that explains all of it
    least_supported: float  # the smallest correlation that counts as support


def covariation(matrix: Matrix, summary: Summary, group: np.ndarray, n_groups: int) -> Covariation:
    """Correlate every gene with every metacluster's profile, in three passes. `group` is -1 for genes in none."""
    signed = summary.kind is ValueKind.SIGNED
    if signed or summary.kind is ValueKind.LOG:
        matrix = matrix.transform(without_missing if signed else undo_log)
    sums, _ = group_sums(matrix, group, n_groups)
    depth = np.ones(len(sums)) if signed else sums.sum(axis=1, dtype=np.float64)
    inverse = np.divide(1, depth, out=np.zeros(len(depth)), where=depth > 0)
    profiles = sums[:, :-1]
    centre = profiles.sum(axis=0, dtype=np.float64) / depth.sum()
    profiles *= inverse[:, None]
    profiles -= centre
    profiles[depth == 0] = 0

    # Weighting a share by depth gives back the count, so these sums of products need no normalised matrix.
    products = matrix.tdot(profiles).astype(np.float64)
    _, (totals, squares) = matrix.scan(_moments, per_cell=[inverse])
    gene_squares = np.maximum(squares - totals**2 / depth.sum(), 1e-6 * squares)
    profile_squares = np.tile(np.einsum("c,ck,ck->k", depth, profiles, profiles), (len(group), 1))
    # When some programs rise, the share of every constant gene falls. The median gene shows by how much.
    seen = (summary.feature_nonzero >= min(MIN_CELLS, len(depth) / 2)) & (not signed)
    composition = np.outer(totals, np.median(products[seen] / totals[seen, None], axis=0)) if seen.any() else 0

    own = np.flatnonzero(group >= 0), group[group >= 0]
    profile_squares[own] += gene_squares[own[0]] - 2 * products[own]
    products[own] -= gene_squares[own[0]]
    scale = np.sqrt(gene_squares[:, None] * np.maximum(profile_squares, 0))
    scale[scale <= 1e-3 * gene_squares[:, None]] = np.inf  # a constant gene, or one that is alone in its metacluster
    correlation, adjusted = np.clip(products / scale, -1, 1), (products - composition) / scale
    beyond = np.clip(adjusted, np.minimum(correlation, 0), np.maximum(correlation, 0))
    return Covariation(profiles, correlation, beyond, _least_supported(int((depth > 0).sum())))


def profile_correlations(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the correlation of each column of `left` with each of `right`; 0 for a constant one."""
    left, right = left - left.mean(axis=0), right - right.mean(axis=0)
    scale = np.outer(np.linalg.norm(left, axis=0), np.linalg.norm(right, axis=0))
    return np.divide(left.T @ right, scale, out=np.zeros_like(scale), where=scale > 0)


def _moments(block: Block, inverse_depth: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    return [], [np.ones(len(inverse_depth)) @ block, inverse_depth @ with_data(block, block.data**2)]


def _least_supported(n_cells: int) -> float:
    df = max(n_cells - 2, 1)
    t = stdtrit(df, 1 - ALPHA / 2)
    return max(MIN_CORRELATION, t / np.sqrt(df + t**2))
