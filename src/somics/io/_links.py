"""Links as BEDPE."""

from typing import Any

import numpy as np
import pandas as pd
from mudata import MuData

from somics._core.genome.overlap import midpoints
from somics._core.parallel import threads
from somics._formats.table_writer import write_table
from somics._formats.text_files import FilePath
from somics._resolve.features import gene_labels, region_coordinates
from somics._results.links import FeatureLinks
from somics.get._links import chosen_links


def write_links(
    mdata: MuData, path: FilePath, *, min_score: float = 0.1, gene_symbols: str | None = None, **selection: Any
) -> None:
    """Write links as a BEDPE file, which IGV draws as arcs from regions to transcription start sites (TSS).

    Parameters
    ----------
    mdata
        Data after :func:`somics.tl.link` with an annotation.
    path
        The file, usually ending in ``.bedpe``. It has no header, and these columns: the region's contig, start and
        end; those of the TSS; the gene; the score; ``.``; and the gene's strand. Coordinates are 0-based and half-open.
    min_score
        Leave out weaker links.
    gene_symbols
        The ``var`` column to name genes by.
    **selection
        Arguments of :func:`somics.get.links` that choose links, such as ``trait`` and ``group``.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.io.write_links(mdata, "late.bedpe", trait="time", group="20h")
    """
    parts = []
    with threads(selection.pop("n_jobs", None)):
        for stored, pairs in chosen_links(mdata, **selection):
            if stored.loci.empty:
                raise ValueError(
                    "Links that were given as pairs have no TSS to draw to. Link with an annotation instead."
                )
            is_strong = pairs["score"].astype(float) >= min_score
            parts.append(_bedpe(stored, pairs[is_strong], gene_symbols))
    write_table(pd.concat(parts).sort_values(["chrom", "start", "tss"]), path, header=False)


def _bedpe(stored: FeatureLinks, pairs: pd.DataFrame, gene_symbols: str | None) -> pd.DataFrame:
    """Lay out the links. Text is kept as categories, since there can be millions of rows."""
    regions = region_coordinates(stored.source_end.adata)
    contig_names = {*regions["chrom"].unique(), *stored.loci["chrom"].unique()}
    contigs = pd.CategoricalDtype(sorted(contig_names))
    loci = stored.loci[["target", "chrom", "tss", "strand"]].astype({"chrom": contigs, "strand": "category"})
    table = pairs[["source", "target", "score"]].join(regions.astype({"chrom": contigs}), on="source")
    table = table.merge(loci, on=["target", "chrom"])
    if loci.duplicated(["target", "chrom"]).any():  # the link goes to the nearest of a gene's loci
        nearest_first = np.argsort(np.abs(midpoints(table) - table["tss"]).to_numpy(), kind="stable")
        table = table.iloc[nearest_first].drop_duplicates(["source", "target"])
    names = gene_labels(stored.target_end.adata, gene_symbols).str.replace(r"\s", "_", regex=True)
    return table[["chrom", "start", "end"]].assign(
        gene_chrom=table["chrom"],
        tss=table["tss"],
        tss_end=table["tss"] + 1,
        name=pd.Categorical(names)[table["target"].to_numpy()],
        score=table["score"].astype(float).round(4),
        region_strand=pd.Categorical(["."]).repeat(len(table)),
        strand=table["strand"],
    )
