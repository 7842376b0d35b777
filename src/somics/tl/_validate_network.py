from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from somics._core.genome.overlap import overlaps_any
from somics._core.genome.symbols import match_genes
from somics._core.messages import examples, logger
from somics._core.network.validation import expected_hits, known_edge_counts, support_table
from somics._core.parallel import threads
from somics._formats.edges import read_edges
from somics._formats.headers import ColumnMap
from somics._formats.peaks import Peaks, read_peaks
from somics._formats.tables import FilePath
from somics._resolve.arguments import copied
from somics._resolve.features import gene_identifiers, region_coordinates
from somics._results.network import StoredNetwork, stored_networks, validation_draft
from somics._store.calls import recorded
from somics._store.results import store


@recorded
def validate_network(
    mdata: MuData,
    *,
    chip: Mapping[str, Peaks] | None = None,
    known: FilePath | pd.DataFrame | None = None,
    columns: ColumnMap = None,
    min_signal: float | None = None,
    contig_aliases: Mapping[str, str] | None = None,
    gene_symbols: str | None = None,
    mod: str | None = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> MuData | None:
    """Measure how much of the network ChIP data and known edges support, beside what chance would give.

    Chance is measured on all linked regions, matched on GC content, length and the number of cells in which they are
    open; and on all linked genes, matched on how many other factors the list gives them.

    Parameters
    ----------
    mdata
        Data after :func:`somics.tl.network`.
    chip
        By factor: its peaks, as for :func:`somics.tl.enrich_regions`, or the name of a ``var`` column of the regions
        that holds its signal or says whether it is bound.
    known
        A table with the columns ``source`` (or ``tf``) and ``target``, such as DoRothEA's, or a TRRUST file.
    columns
        The columns of `known`, if they have unusual names, such as ``{"source": "Regulator"}``.
    min_signal
        The least signal that counts: of a ``var`` column, or of a peak or bedGraph interval. By default every peak
        counts.
    contig_aliases
        Other names of contigs, such as ``{"NC_000001.11": "chr1"}``.
    gene_symbols
        The ``var`` column of symbols. By default the one that the network was made with.
    mod
        The region modality. By default all that have a network.
    key
        The key of the maps.
    n_jobs
        Threads. By default, all cores.
    copy
        Return a copy instead of writing to ``mdata``.

    Returns
    -------
    The copy, or None. The latest result of each kind of evidence is in ``mdata.uns[key]``; read them with
    :func:`somics.get.validation`.

    Examples
    --------
    >>> som.tl.validate_network(mdata, chip={"Ikzf1": "ikaros.bed"}, known="trrust.tsv")  # doctest: +SKIP
    """
    if chip is not None and not isinstance(chip, Mapping):
        raise TypeError("chip must say which factor the peaks belong to, as in chip={'Ikzf1': 'ikaros.bed'}.")
    if not chip and known is None:
        raise ValueError("Give `chip=`, `known=` or both.")
    networks, drafts = stored_networks(mdata, key, mod), []
    listed = None if known is None else read_edges(known, columns)
    for network in networks:
        symbols = gene_symbols or network.result.params["gene_symbols"]
        identifiers = gene_identifiers(network.links.target.map.adata, symbols)
        if chip:
            with threads(n_jobs):
                counts = _chip_counts(network, identifiers, chip, min_signal, contig_aliases)
            drafts.append(validation_draft(network, "chip", support_table(counts), {"min_signal": min_signal}))
        if listed is not None:
            counts = _known_counts(network, identifiers, listed)
            drafts.append(validation_draft(network, "known", support_table(counts), {"n_listed": len(listed)}))
    mdata = copied(mdata) if copy else mdata
    store(mdata, drafts)
    return mdata if copy else None


def _chip_counts(
    network: StoredNetwork,
    identifiers: pd.DataFrame,
    chip: Mapping[str, Peaks],
    min_signal: float | None,
    aliases: Mapping[str, str] | None,
) -> pd.DataFrame:
    regions, edges = network.links.source.map, network.edges
    pool = np.intersect1d(network.links.candidates["source"], np.flatnonzero(network.scan.scanned))
    places = region_coordinates(regions.adata).iloc[pool]
    length, gc = network.scan.regions[["length", "gc"]].to_numpy()[pool].T
    openness = regions.unscaled.summary.feature_nonzero[pool]
    rows = []
    for tf, peaks in chip.items():
        genes = match_genes([tf], identifiers)["gene"]
        if genes.empty:
            raise KeyError(f"The factor {tf!r} of `chip` is not among the genes: {examples(identifiers['name'], 3)}.")
        if isinstance(peaks, str) and peaks in regions.adata.var:
            hit = _passes(regions.adata, peaks, min_signal)[pool]
        else:
            table = read_peaks(peaks, signal=min_signal is not None)
            table = table if min_signal is None else table[table["signal"] >= min_signal]
            hit = overlaps_any(places, table, aliases, name=f"the peaks of {tf!r}")
        own = edges[edges["source"].isin(genes)]
        chosen = np.isin(pool, own["region"])
        source = (own["source"] if len(own) else genes).iloc[0]
        rows.append((source, chosen.sum(), hit[chosen].sum(), expected_hits(hit, chosen, length, gc, openness)))
    return pd.DataFrame(rows, columns=["source", "n", "n_supported", "expected"])


def _passes(regions: AnnData, name: str, min_signal: float | None) -> np.ndarray:
    column = regions.var[name]
    if pd.api.types.is_bool_dtype(column):
        return column.to_numpy(bool, na_value=False)
    if min_signal is None or not pd.api.types.is_numeric_dtype(column):
        raise ValueError(f"var[{name!r}] must hold booleans, or numbers with `min_signal=` as the level that counts.")
    return column.to_numpy(float, na_value=np.nan) >= min_signal


def _known_counts(network: StoredNetwork, identifiers: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    known = listed
    for end in "source", "target":
        codes, names = pd.factorize(known[end].astype(str))
        matches = match_genes(names, identifiers, as_library=True).set_axis(["code", end], axis=1)
        known = known.drop(columns=end).assign(code=codes).merge(matches, on="code").drop(columns="code")
    if known.empty:
        raise ValueError(
            f"No known edge joins two of the genes. The list has {examples(listed['source'].unique(), 3)}, "
            f"and the data {examples(identifiers['name'], 3)}. See `gene_symbols`."
        )
    logger.info("%d of %d known edges join two of the genes.", len(known), len(listed))
    candidates = np.bincount(network.links.candidates["target"], minlength=len(identifiers)) > 0
    return known_edge_counts(network.edges[["source", "target"]].drop_duplicates(), known.drop_duplicates(), candidates)
