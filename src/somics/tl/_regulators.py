from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.matrix import ValueKind, Values
from somics._core.messages import logger
from somics._core.motifs.families import alike_motifs
from somics._core.network.candidates import tf_candidates
from somics._core.network.regulators import expression_support, motif_tests, rank_regulators
from somics._core.parallel import threads
from somics._core.stats.design import Design
from somics._formats.motifs import MotifToTf, read_motifs
from somics._resolve.arguments import Data, PerMod, as_list, copied, describe, for_modality, modalities
from somics._resolve.docs import shared_docs
from somics._resolve.features import gene_identifiers, gene_labels, holds_regions
from somics._resolve.reads import region_reads, require_reads
from somics._resolve.traits import Covariates, SampleKey, TraitModel, Trend, trait_model
from somics._resolve.values import AUTO, linear_values
from somics._results.motifs import stored_scans
from somics._results.regulators import regulators_draft
from somics._store.calls import recorded
from somics._store.results import store


@recorded
@shared_docs
def regulators[D: Data](
    data: D,
    trait: str | Sequence[str],
    *,
    reference: str | float | None = None,
    covariates: Covariates = None,
    sample_key: SampleKey = None,
    within: str | None = None,
    interaction: str | None = None,
    trend: Trend = None,
    motif_to_tf: MotifToTf | None = None,
    gene_symbols: str | None = None,
    layer: PerMod[str | None] = None,
    values: PerMod[str] = AUTO,
    mod: str | None = None,
    gene_mod: str | None = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> D | None:
    r"""Rank the transcription factors (TFs) that drive each group of cells.

    Each motif's activity (see :func:`somics.get.activity`) is tested against the trait, and against the activity of
    random sets of regions. Where there is RNA, from the same cells or from others,

    .. math:: \text{score} = \text{effect on the activity} \times \text{support of the TF's mRNA},

    with a support from 0.1 to 1 that grows with the TF's expression in the group and with its fold change. Of TFs that
    share a motif, the best-supported stands for the family. See :doc:`/methods/regulators`.

    Parameters
    ----------
    data
        An AnnData of regions or a MuData, after :func:`somics.tl.scan_motifs`. No map is needed.
    trait
        A column of ``obs``, or several, as in :func:`somics.tl.associate`.
    reference
        The group that the others are compared with. By default each group is compared with all the rest.
    covariates, sample_key, within, interaction, trend
        The design, as in :func:`somics.tl.associate`.
    motif_to_tf
        The TFs of motifs, as in :func:`somics.io.read_motifs`. By default those of the scan.
    gene_symbols
        $gene_symbols
    layer, values
        The layer to read and the kind of its values, as in :func:`somics.tl.train`.
    mod
        The region modality. By default all that were scanned and hold reads.
    gene_mod
        The modality of the TFs' mRNA. By default the largest whose features are not regions, if there is one.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy, or None. ``data.uns["motifs"]`` holds the latest ranking for each trait; read it with
    :func:`somics.get.regulators`, and draw it with :func:`somics.pl.regulators`.

    See Also
    --------
    network : The regions and genes that each TF acts through.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.regulators(mdata, "time", reference="0h")
    >>> best = som.get.regulators(mdata).groupby("group").head(3)
    """
    traits = as_list(trait)
    if not traits:
        raise ValueError("Name at least one trait.")
    data = copied(data) if copy else data
    scans = stored_scans(data, mod)
    design = {
        "reference": reference,
        "covariates": covariates,
        "within": within,
        "interaction": interaction,
        "trend": trend,
    }
    drafts = []
    with threads(n_jobs):
        genes = _Genes.of(data, gene_mod, gene_symbols, layer, values)
        reads = {
            name: region_reads(
                scan.adata, for_modality(data, layer, name), for_modality(data, values, name, AUTO), name
            )
            for name, scan in scans.items()
        }
        with_reads = [name for name in scans if reads[name].summary.kind is not ValueKind.SIGNED]
        for name in with_reads or scans:
            scan = scans[name]
            open_regions = require_reads(reads[name], name)
            motifs = scan.motifs if motif_to_tf is None else read_motifs(scan.motifs, motif_to_tf=motif_to_tf)
            candidates = tf_candidates(motifs, None if genes is None else genes.identifiers)
            sites = scan.require_sites()
            gc = scan.regions["gc"].to_numpy()
            length = scan.regions["length"].to_numpy()
            alike = alike_motifs(sites, scan.scanned)
            for column in traits:
                usable = open_regions.summary.cell_sum > 0
                model = _each_group(data, scan.adata, column, sample_key=sample_key, usable=usable, **design)
                tests = motif_tests(model.designs, open_regions, sites, gc, length)
                expression = None if genes is None else genes.support(data, column, design, candidates)
                params = model.params | {"gene_mod": None if genes is None else genes.mod}
                ranked = rank_regulators(tests, candidates, expression, alike)
                if genes is not None:
                    ranked = genes.with_symbols(ranked)
                drafts.append(regulators_draft(scan, ranked, params))
    store(data, drafts)
    return data if copy else None


@dataclass(frozen=True)
class _Genes:
    """The modality that holds the TFs' mRNA."""

    mod: str
    adata: AnnData
    identifiers: pd.DataFrame
    labels: pd.Index
    reads: Values

    @classmethod
    def of(cls, data: Data, mod: str | None, gene_symbols: str | None, layer: Any, values: Any) -> "_Genes | None":
        chosen = {
            name: adata
            for name, adata in modalities(data, mod).items()
            if mod is not None or not (isinstance(data, AnnData) or holds_regions(adata, name))
        }
        if not chosen:
            return None
        name = max(chosen, key=lambda name: chosen[name].n_vars)
        adata = chosen[name]
        reads = linear_values(adata, for_modality(data, layer, name), for_modality(data, values, name, AUTO), mod=name)
        return cls(name, adata, gene_identifiers(adata, gene_symbols), gene_labels(adata, gene_symbols), reads)

    def with_symbols(self, ranked: pd.DataFrame) -> pd.DataFrame:
        """Add each TF's `symbol`, if genes are named otherwise."""
        if self.labels.equals(self.adata.var_names):
            return ranked
        return ranked.assign(symbol=ranked["tf"].where(ranked["gene"] < 0, self.labels[ranked["gene"]]))

    def support(self, data: Data, trait: str, design: dict[str, Any], candidates: pd.DataFrame) -> pd.DataFrame | None:
        """Measure the TFs in the groups of the design, or in all cells if these cells lack such groups."""
        tfs = np.unique(candidates["gene"][candidates["gene"] >= 0])
        if not len(tfs) or self.reads.summary.kind is ValueKind.SIGNED:
            logger.warning("The TFs' expression is not used: %s has no counts of them.", describe(self.mod))
            return None
        usable = self.reads.summary.cell_sum > 0
        designs: list[Design] = []
        try:
            designs = _each_group(
                data, self.adata, trait, sample_key=False, usable=usable, quiet=True, **design
            ).designs
        except ValueError as error:
            logger.warning("The TFs' expression is taken from all cells of %s. %s", describe(self.mod), error)
        return expression_support(designs, self.reads, tfs)


def _each_group(data: Data, adata: AnnData, trait: str, **options: Any) -> TraitModel:
    """Return the trait's model. Of two groups without a reference, each is compared with the other."""
    model = trait_model(data, adata, trait, **options)
    groups = {group for design in model.designs for group in design.groups}
    compares_two_groups = len(groups) == 1 and groups != {trait}  # a slope is named after its trait
    if not compares_two_groups or options["reference"] is not None or options["interaction"]:
        return model
    options.update(reference=groups.pop(), quiet=True)
    reverse = trait_model(data, adata, trait, **options)
    return TraitModel([*reverse.designs, *model.designs], model.samples, model.params)
