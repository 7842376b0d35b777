from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from somics._core.genome.overlap import highest_signal, overlaps_any
from somics._core.genome.symbols import match_genes
from somics._core.messages import examples, logger
from somics._core.network.validation import Pool, chip_counts, chip_counts_over_time, known_edge_counts, support_table
from somics._core.parallel import threads
from somics._formats.edges import read_edges
from somics._formats.headers import ColumnMap
from somics._formats.peaks import Peaks, read_peaks
from somics._formats.tables import FilePath
from somics._resolve.arguments import copied
from somics._resolve.docs import shared_docs
from somics._resolve.features import gene_identifiers, region_coordinates
from somics._results.network import StoredNetwork, stored_networks, validation_draft
from somics._store.calls import recorded
from somics._store.results import store

type Chip = Mapping[str, Peaks | Mapping[str, Peaks]]

MIN_FOLD = 2.0


@recorded
@shared_docs
def validate_network(
    mdata: MuData,
    *,
    chip: Chip | None = None,
    known: FilePath | pd.DataFrame | None = None,
    columns: ColumnMap = None,
    min_signal: float | None = None,
    min_fold: float | None = None,
    contig_aliases: Mapping[str, str] | None = None,
    gene_symbols: str | None = None,
    mod: str | None = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> MuData | None:
    """Measure how much of the network ChIP data and known edges support, beside what chance would give.

    Chance is measured on all linked regions, matched on GC content, length and the number of cells in which they are
    open; and on all linked genes, matched on how many other TFs the list gives them.

    Parameters
    ----------
    mdata
        Data after :func:`somics.tl.network`.
    chip
        By TF: its peaks, as for :func:`somics.tl.enrich_regions`, or the name of a ``var`` column of the regions
        that holds its signal or says whether it is bound. For two times or conditions, a dict of two signals on one
        scale, as in ``{"Ikzf1": {"0h": "a.bedGraph", "24h": "b.bedGraph"}}``. A region is then supported by either.
    known
        A table with the columns ``source`` (or ``tf``) and ``target``, such as DoRothEA's, or a TRRUST file.
        :func:`somics.get.network` and :func:`somics.pl.network` then tell known edges from new ones.
    columns
        The columns of `known`, if they have unusual names, such as ``{"source": "Regulator"}``.
    min_signal
        The least signal that counts: of a ``var`` column, or of a peak or bedGraph interval. By default every peak
        counts.
    min_fold
        With two times: a supported region has changed if one signal is over this many times the other. By default 2.
        A region's signal is the highest among the intervals that it overlaps, or 0.
    contig_aliases
        $contig_aliases
    gene_symbols
        The ``var`` column of symbols. By default the one that the network was made with.
    mod
        The region modality. By default all that have a network.
    key
        $map_key
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy, or None. The latest result of each kind of evidence is in ``mdata.uns[key]``; read them with
    :func:`somics.get.validation`.

    See Also
    --------
    somics.get.validation, somics.pl.network

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> known = mdata.uns["simulation"]["network"]  # or the path of a table, such as TRRUST's
    >>> som.tl.validate_network(mdata, known=known)
    >>> support = som.get.validation(mdata)
    """
    if chip is not None and not isinstance(chip, Mapping):
        raise TypeError("chip must say which TF the peaks belong to, as in chip={'Ikzf1': 'ikaros.bed'}.")
    if not chip and known is None:
        raise ValueError("Give `chip=`, `known=` or both.")
    min_fold = _checked_fold(chip or {}, min_fold)
    mdata = copied(mdata) if copy else mdata
    networks = stored_networks(mdata, key, mod)
    listed = None if known is None else read_edges(known, columns)
    drafts = []
    for network in networks:
        symbols = gene_symbols or network.gene_symbols
        identifiers = gene_identifiers(network.genes.adata, symbols)
        if chip:
            with threads(n_jobs):
                counts = _chip_counts(network, identifiers, chip, min_signal, min_fold, contig_aliases)
            params = {"min_signal": min_signal, "min_fold": min_fold}
            drafts.append(validation_draft(network, "chip", support_table(counts), params))
        if listed is not None:
            known_edges = _among_genes(listed, identifiers)
            table = support_table(_known_counts(network, known_edges))
            drafts.append(validation_draft(network, "known", table, {"n_listed": len(listed)}, known_edges))
    store(mdata, drafts)
    return mdata if copy else None


def _checked_fold(chip: Chip, min_fold: float | None) -> float:
    timed = {tf: times for tf, times in chip.items() if isinstance(times, Mapping)}
    for tf, times in timed.items():
        if len(times) != 2:
            raise ValueError(f"chip[{tf!r}] must hold two times to compare, not {len(times)}.")
    if min_fold is None:
        return MIN_FOLD
    if not timed:
        raise ValueError("`min_fold` goes with two times, as in chip={'Ikzf1': {'0h': 'a.bed', '24h': 'b.bed'}}.")
    if not 1 <= min_fold < np.inf:
        raise ValueError(f"min_fold must be a number of at least 1, not {min_fold!r}.")
    return min_fold


def _chip_counts(
    network: StoredNetwork,
    identifiers: pd.DataFrame,
    chip: Chip,
    min_signal: float | None,
    min_fold: float,
    aliases: Mapping[str, str] | None,
) -> pd.DataFrame:
    regions = network.regions
    edges = network.edges
    pool = np.intersect1d(network.links.candidates["source"], np.flatnonzero(network.scan.scanned))
    coordinates = region_coordinates(regions.adata).iloc[pool]
    length, gc = network.scan.regions[["length", "gc"]].to_numpy()[pool].T
    matched_on = Pool(length, gc, openness=regions.unscaled.summary.feature_nonzero[pool])
    rows = []
    for tf, peaks in chip.items():
        genes = match_genes([tf], identifiers)["gene"]
        if genes.empty:
            raise KeyError(f"The TF {tf!r} of `chip` is not among the genes: {examples(identifiers['name'], 3)}.")
        own = edges[edges["tf"].isin(genes)]
        chosen = np.isin(pool, own["region"])
        title = f"the peaks of {tf!r}"
        if isinstance(peaks, Mapping):
            first, second = (
                _signal(regions.adata, pool, at_one_time, aliases, title) for at_one_time in peaks.values()
            )
            counts = chip_counts_over_time(chosen, first, second, matched_on, min_signal, min_fold)
        elif isinstance(peaks, str) and peaks in regions.adata.var:
            counts = chip_counts(chosen, _passes(regions.adata, peaks, min_signal)[pool], matched_on)
        else:
            table = read_peaks(peaks, signal=min_signal is not None)
            table = table if min_signal is None else table[table["signal"] >= min_signal]
            counts = chip_counts(chosen, overlaps_any(coordinates, table, aliases, name=title), matched_on)
        gene = (own["tf"] if len(own) else genes).iloc[0]
        rows.append({"tf": gene, **counts})
    return pd.DataFrame(rows)


def _signal(
    regions: AnnData, pool: np.ndarray, peaks: Peaks, aliases: Mapping[str, str] | None, title: str
) -> np.ndarray:
    """Return the signal of the regions in `pool` at one time, from a `var` column or from intervals."""
    if isinstance(peaks, str) and peaks in regions.var:
        column = regions.var[peaks]
        if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
            raise ValueError(f"var[{peaks!r}] must hold numbers, since a fold change needs a signal.")
        signal = column.to_numpy(float, na_value=np.nan)[pool]
    else:
        coordinates = region_coordinates(regions).iloc[pool]
        signal = highest_signal(coordinates, read_peaks(peaks, signal=True), aliases, name=title)
    if (signal < 0).any():
        raise ValueError(f"A fold change needs a signal such as RPKM, and {title} have negative values.")
    return signal


def _passes(regions: AnnData, name: str, min_signal: float | None) -> np.ndarray:
    column = regions.var[name]
    if pd.api.types.is_bool_dtype(column):
        return column.to_numpy(bool, na_value=False)
    if min_signal is None or not pd.api.types.is_numeric_dtype(column):
        raise ValueError(f"var[{name!r}] must hold booleans, or numbers with `min_signal=` as the level that counts.")
    return column.to_numpy(float, na_value=np.nan) >= min_signal


def _among_genes(listed: pd.DataFrame, identifiers: pd.DataFrame) -> pd.DataFrame:
    """Return the listed edges that join two of the genes, as positions in `var`."""
    known = listed.rename(columns={"source": "tf", "target": "gene"})
    for end in "tf", "gene":
        codes, names = pd.factorize(known[end].astype(str))
        matches = match_genes(names, identifiers, as_library=True).set_axis(["code", end], axis=1)
        known = known.drop(columns=end).assign(code=codes).merge(matches, on="code").drop(columns="code")
    if known.empty:
        raise ValueError(
            f"No known edge joins two of the genes. The list has {examples(listed['source'].unique(), 3)}, "
            f"and the data {examples(identifiers['name'], 3)}. See `gene_symbols`."
        )
    logger.info("%d of %d known edges join two of the genes.", len(known), len(listed))
    return known.drop_duplicates()


def _known_counts(network: StoredNetwork, known: pd.DataFrame) -> pd.DataFrame:
    n_genes = network.genes.adata.n_vars
    candidates = np.bincount(network.links.candidates["target"], minlength=n_genes) > 0
    return known_edge_counts(network.edges[["tf", "gene"]].drop_duplicates(), known, candidates)
