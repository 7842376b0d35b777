"""Regions and genes as loadings on the axes along which the cells vary.

One sparse feature is too noisy to correlate with anything cell by cell. Its loadings on a few dozen axes hold nearly
all of its signal and little of its noise.
"""

from dataclasses import dataclass

import numpy as np

from somics._core.matrix import Matrix, Summary, biwhiten, denoise
from somics._core.matrix.axes import centred_basis, principal_axes

_MIN_AXES = 2
_MAX_AXES = 64
_LEAST_SHARE = 1e-6  # of the largest variance; an axis with less repeats the others
_SHRINKAGE = 2  # a region is half way to unit length when its loadings are about as large as noise makes them


@dataclass(frozen=True)
class MatrixWithAxes:
    """A matrix, and the axes of its cells."""

    matrix: Matrix
    summary: Summary
    axes: np.ndarray  # cells × axes

    @classmethod
    def of(cls, matrix: Matrix, summary: Summary, basis: np.ndarray | None, n_signal: int | None) -> "MatrixWithAxes":
        """Take the axes from a map's `basis`, whose first `n_signal` stand above the noise, or else find them."""
        if basis is None:
            return cls(matrix, summary, denoise(biwhiten(matrix, summary), _MAX_AXES, min_comps=_MIN_AXES).cells)
        return cls(matrix, summary, basis[:, : max(n_signal or 0, _MIN_AXES)])

    def loadings(self, axes: np.ndarray) -> np.ndarray:
        """Return features × axes, scaled so that a feature without signal has loadings of about 1."""
        return biwhiten(self.matrix.streamed(), self.summary).tdot(axes)


@dataclass(frozen=True)
class Pairing:
    """How the cells of the regions relate to those of the genes."""

    partner: np.ndarray  # each region cell's position among the gene cells, or -1
    region_groups: np.ndarray  # codes of groups of cells that both modalities have, or -1
    gene_groups: np.ndarray

    @property
    def is_paired(self) -> bool:
        """Whether most cells of the smaller modality are in the other too."""
        n_paired = int(np.count_nonzero(self.partner >= 0))
        return 2 * n_paired > min(len(self.region_groups), len(self.gene_groups))


@dataclass(frozen=True)
class SharedLoadings:
    """Regions and genes on the same axes."""

    regions: np.ndarray
    genes: np.ndarray  # z-scores


def feature_loadings(
    regions: MatrixWithAxes, genes: MatrixWithAxes, pairing: Pairing
) -> tuple[np.ndarray, SharedLoadings]:
    """Return the regions' loadings on all axes, and both modalities' on the axes that they share.

    Paired cells share the axes of both modalities. Unpaired ones share an axis for each group of cells.
    """
    if pairing.is_paired:
        over_region_cells, over_gene_cells = _paired_axes(regions.axes, genes.axes, pairing.partner)
    else:
        n_groups = pairing.region_groups.max() + 1
        over_region_cells = _group_axes(pairing.region_groups, n_groups)
        over_gene_cells = _group_axes(pairing.gene_groups, n_groups)
    all_axes = centred_basis(np.hstack([regions.axes, over_region_cells]), _LEAST_SHARE)
    on_all_axes = regions.loadings(all_axes)
    weighted, length = _weighted_by_signal(on_all_axes)
    if not over_gene_cells.shape[1]:
        no_axes = SharedLoadings(regions=weighted[:, :0], genes=np.zeros((genes.matrix.shape[1], 0)))
        return weighted / length, no_axes
    on_shared_axes = on_all_axes @ (all_axes.T @ over_region_cells)
    # Turned to the regions' principal axes, on a few of which a motif's activity then stands out.
    _, rotation = principal_axes(on_shared_axes)
    shared = SharedLoadings(on_shared_axes @ rotation / length, genes.loadings(over_gene_cells @ rotation))
    return weighted / length, shared


def loadings_through_links(genes: MatrixWithAxes, gene_of_region: np.ndarray) -> SharedLoadings:
    """Give each region the loadings of its gene on the genes' own axes; none where `gene_of_region` is -1."""
    of_genes = genes.loadings(centred_basis(genes.axes, _LEAST_SHARE))
    _, length = _weighted_by_signal(of_genes)
    of_genes_scaled = of_genes / length
    return SharedLoadings(np.where(gene_of_region[:, None] >= 0, of_genes_scaled[gene_of_region], 0), of_genes)


def _paired_axes(region_axes: np.ndarray, gene_axes: np.ndarray, partner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one basis of both modalities' axes, in the order of each modality's cells."""
    if len(partner) == len(gene_axes) and (partner == np.arange(len(partner))).all():
        shared = centred_basis(np.hstack([region_axes, gene_axes]), _LEAST_SHARE)
        return shared, shared
    paired = partner >= 0
    shared = centred_basis(np.hstack([region_axes[paired], gene_axes[partner[paired]]]), _LEAST_SHARE)
    over_region_cells = np.zeros((len(region_axes), shared.shape[1]), dtype=np.float32)
    over_gene_cells = np.zeros((len(gene_axes), shared.shape[1]), dtype=np.float32)
    over_region_cells[paired] = shared
    over_gene_cells[partner[paired]] = shared
    return over_region_cells, over_gene_cells


def _group_axes(codes: np.ndarray, n_groups: int) -> np.ndarray:
    members = codes[:, None] == np.arange(n_groups)
    axes = members / np.sqrt(members.sum(axis=0))
    return (axes - axes.mean(axis=0)).astype(np.float32)


def _weighted_by_signal(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the loadings on their principal axes, weighted by signal, and what to divide each row by.

    After the division, a feature with clear signal has unit length, and one with little stays near 0.
    """
    variances, rotation = principal_axes(loadings)
    signal_share = 1 - 1 / np.maximum(variances, 1 + 1e-6)
    weights = signal_share / signal_share.max()
    weighted = loadings @ (rotation * np.sqrt(weights)).astype(np.float32)
    squared_length = np.square(weighted).sum(axis=1, keepdims=True)
    return weighted, np.sqrt(squared_length + np.float32(_SHRINKAGE * weights.sum()))
