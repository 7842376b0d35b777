"""What the features of a modality are: regions with coordinates, or genes with names."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.genome.names import MODALITY_NAME, look_like_regions, parse_regions
from somics._core.genome.symbols import bare_name, names_before_made_unique
from somics._core.messages import examples
from somics._formats.headers import find_columns
from somics._formats.intervals import INTERVAL
from somics._formats.tables import TEXT
from somics._resolve.arguments import Data, Mods, describe, modalities

_GENE_IDS = ("gene_ids", "gene_id", "ensembl_id", "ensembl_ids", "ensembl_gene_id", "feature_id", "accession")
_GENE_SYMBOLS = ("gene_symbols", "gene_symbol", "gene_name", "gene_names", "symbol", "feature_name", "gene_short_name")
_GENE_MODALITIES = ("rna", "gex", "scrna", "mrna", "expression")


def region_coordinates(adata: AnnData) -> pd.DataFrame:
    """Return `chrom`, `start` and `end` of each feature, in the order of `var`, with a plain index.

    They come from `var` columns of those names, else from `var["interval"]`, else from `var_names`.
    """
    if columns := _coordinate_columns(adata):
        return _from_columns(pd.DataFrame(adata.var[columns]).set_axis(list(INTERVAL), axis=1))
    regions = parse_regions(adata.var["interval"] if _has_intervals(adata) else adata.var_names)
    # MuData makes names unique by putting the modality in front.
    contigs = {name: _without_modality(name) for name in regions["chrom"].unique()}
    if any(name != contig for name, contig in contigs.items()):
        regions["chrom"] = regions["chrom"].map(contigs)
    return regions


def holds_regions(adata: AnnData, mod: str = "") -> bool:
    """Whether the features are regions. Genes can have coordinates too, as in 10x files."""
    if look_like_regions(adata.var_names):
        return True
    return _has_coordinates(adata) and not _marked_as_genes(adata, mod)


def mixes_genes_and_regions(adata: AnnData) -> bool:
    """Whether one matrix holds both, as `scanpy.read_10x_h5(gex_only=False)` returns a multiome."""
    return "feature_types" in adata.var and {"Gene Expression", "Peaks"} <= set(adata.var["feature_types"].unique())


def feature_modalities(data: Data, mod: Mods = None) -> dict[str, AnnData]:
    """Return the chosen modalities, and refuse one that holds both genes and regions."""
    chosen = modalities(data, mod)
    for name, adata in chosen.items():
        if mixes_genes_and_regions(adata):
            raise ValueError(
                f"There are both genes and peaks in {describe(name)}, and each needs a modality of its own. "
                "`mudata.MuData(adata)` splits them by var['feature_types']."
            )
    return chosen


def region_modalities(data: Data, mod: Mods = None) -> dict[str, AnnData]:
    """Return the chosen modalities; by default, all whose features are regions."""
    chosen = feature_modalities(data, mod)
    # Genes can have coordinates too, so those alone count only for a modality that was named or is the only one.
    is_singled_out = mod is not None or len(chosen) == 1
    found = {
        name: adata
        for name, adata in chosen.items()
        if holds_regions(adata, name) or (is_singled_out and _has_coordinates(adata))
    }
    lacking = [name for name in chosen if name not in found]
    if not found or (lacking and mod is not None):
        raise ValueError(
            f"The features of {describe(lacking[0])} are not regions: {examples(chosen[lacking[0]].var_names, 3)}. "
            "Name them like 'chr1:100-600', or add the var columns 'chrom', 'start' and 'end'."
        )
    return found


def regions_to_scan(data: Data, mod: Mods = None) -> dict[str, tuple[AnnData, pd.DataFrame | None]]:
    """Return the modalities with their coordinates. A lone one needs none, as records can have its features' names."""
    chosen = feature_modalities(data, mod)
    try:
        located = region_modalities(data, mod)
    except ValueError:
        if len(chosen) > 1:
            raise
        return {name: (adata, None) for name, adata in chosen.items()}
    return {name: (adata, region_coordinates(adata)) for name, adata in located.items()}


def gene_modalities(data: Data, mod: Mods = None) -> dict[str, AnnData]:
    """Return the chosen modalities; by default, all whose features are not regions."""
    chosen = feature_modalities(data, mod)
    found = {name: adata for name, adata in chosen.items() if mod is not None or not holds_regions(adata, name)}
    if not found:
        raise ValueError("This step needs genes, but all features are regions.")
    return found


def gene_identifiers(adata: AnnData, gene_symbols: str | None = None) -> pd.DataFrame:
    """Return what each feature may be called, for `match_genes`: `name`, `id`, `symbol` and `original`.

    `original` is the name before it was made unique, for features with an id. What is not known is missing.
    """
    names = adata.var_names.astype(str)
    ids = _texts(adata, _column(adata, _GENE_IDS))
    symbols = _texts(adata, _symbol_column(adata, gene_symbols))
    before_unique = np.array(names_before_made_unique(names.tolist()))
    original = np.where(pd.isna(ids), ids, before_unique)
    return pd.DataFrame({"name": names.to_numpy(dtype=object), "id": ids, "symbol": symbols, "original": original})


def gene_labels(adata: AnnData, gene_symbols: str | None = None) -> pd.Index:
    """Return a name to show for each feature: its symbol if that was asked for, or if the name is an Ensembl id."""
    names = adata.var_names.astype(str)
    if gene_symbols is None and not _are_ensembl_ids(names):
        return names
    symbols = _texts(adata, _symbol_column(adata, gene_symbols))
    return names.where(pd.isna(symbols), symbols).astype(str)


def feature_labels(adata: AnnData, gene_symbols: str | None) -> pd.Index:
    """Return `gene_labels` for one of several modalities, of which only some have the column `gene_symbols`."""
    return gene_labels(adata, gene_symbols if gene_symbols in adata.var else None)


def _column(adata: AnnData, candidates: tuple[str, ...]) -> str | None:
    present = {str(column).casefold(): column for column in adata.var.columns}
    return next((present[name] for name in candidates if name in present), None)


def _symbol_column(adata: AnnData, gene_symbols: str | None) -> str | None:
    if gene_symbols is not None and gene_symbols not in adata.var:
        raise KeyError(f"No column {gene_symbols!r} in var for gene_symbols. There are {examples(adata.var.columns)}.")
    return gene_symbols or _column(adata, _GENE_SYMBOLS)


def _texts(adata: AnnData, column: str | None) -> np.ndarray:
    if column is None:
        return np.full(adata.n_vars, None)
    texts = adata.var[column].convert_dtypes().astype(TEXT)  # Entrez ids with gaps are held as floats
    return texts.mask(texts.isin(["", "nan"])).to_numpy(dtype=object, na_value=None)


def _are_ensembl_ids(names: pd.Index | np.ndarray) -> bool:
    sample = names[:100]
    n_ensembl = sum(bare_name(str(name)).startswith("ENS") for name in sample)
    return 2 * n_ensembl > len(sample)


def _coordinate_columns(adata: AnnData) -> list[str]:
    found = find_columns(list(adata.var.columns), INTERVAL)
    if len(found) < len(INTERVAL):
        return []
    return [adata.var.columns[positions[0]] for positions in found.values()]


def _has_intervals(adata: AnnData) -> bool:
    return "interval" in adata.var and look_like_regions(adata.var["interval"])


def _has_coordinates(adata: AnnData) -> bool:
    return bool(_coordinate_columns(adata)) or _has_intervals(adata)


def _marked_as_genes(adata: AnnData, mod: str) -> bool:
    def texts_of(name: str) -> np.ndarray:
        return _texts(adata, _column(adata, (name,)))

    return (
        mod.casefold() in _GENE_MODALITIES
        or "Gene Expression" in texts_of("feature_types")
        or "-" in texts_of("strand")
        or _are_ensembl_ids(adata.var_names)
        or _are_ensembl_ids(texts_of("gene_ids"))
    )


def _without_modality(contig: str) -> str:
    prefix, _, rest = contig.partition(":")
    return rest if rest and re.fullmatch(MODALITY_NAME, prefix) else contig


def _from_columns(table: pd.DataFrame) -> pd.DataFrame:
    start = pd.to_numeric(table["start"].astype(object), errors="coerce").astype(float)
    end = pd.to_numeric(table["end"].astype(object), errors="coerce").astype(float)
    valid = table["chrom"].notna() & (start >= 0) & (start <= end) & np.isfinite(end)
    if not valid.all():
        raise ValueError(f"The coordinates in var are missing or out of order for {examples(table.index[~valid])}.")
    regions = pd.DataFrame({"chrom": table["chrom"].astype(str), "start": start, "end": np.maximum(end, start + 1)})
    return regions.astype({"start": np.int64, "end": np.int64}).reset_index(drop=True)
