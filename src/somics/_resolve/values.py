"""What kind of values a modality holds, and where its counts are."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from anndata import AnnData

from somics._core.matrix import Encoding, Matrix, Summary, ValueKind, Values
from somics._core.matrix.encoding import DECLARABLE, LOG_BASES, Record, detect_encoding, is_only_scaled
from somics._core.matrix.log_cpm import amounts_of_log_cpm
from somics._core.matrix.summary import MAX_LOG_VALUE
from somics._core.messages import check_choice, logger
from somics._resolve import arguments
from somics._resolve.arguments import LONE, describe, layer_names

AUTO = "auto"

_COUNTS_LAYER = re.compile(r"(raw|umi)?[ ._]?(counts?|umis?)([ ._]?(raw|rna|atac))?|raw", re.IGNORECASE)
_LOG_LAYER = re.compile(r"log|norm|^data$", re.IGNORECASE)
_WHY_UNTESTABLE = {
    Encoding.SCALED: (
        "are scaled or centred, which hides the cells' depth",
        "If they never had a depth, pass values='signed'.",
    ),
    Encoding.FLOORED: (
        "look like logarithms with a pseudocount, but nothing shows their base",
        "Or name it with values='log', 'log2' or 'log10'. If they never had a depth, pass values='signed'.",
    ),
    Encoding.WEIGHTED: (
        "have a weight for each feature, as after TF-IDF, which hides the cells' depth",
        "If they are log1p of weighted counts, as in Signac, pass values='log'.",
    ),
    Encoding.SPARSE_RATES: (
        "are rates with many zeros, which could be unmethylated or unobserved",
        "For methylation, run `som.pp.signed_methylation`; if 0 is a value, pass values='rates'.",
    ),
}


def check_values_argument(values: str) -> None:
    """Refuse a `values=` that names no encoding."""
    check_choice("values", values, [AUTO, *(encoding.value for encoding in DECLARABLE)])


def layer_values(adata: AnnData, layer: str | None = None, values: str = AUTO) -> Values:
    """Return `X` or a layer as it is, in the encoding that `values` declares or that is detected."""
    matrix = Matrix(arguments.values(adata, layer))
    return decide_values(adata, matrix, matrix.summary(), values)


def decide_values(adata: AnnData, matrix: Matrix, summary: Summary, values: str = AUTO) -> Values:
    """Do what `layer_values` does, for a matrix of `adata` that is summarised already."""
    check_values_argument(values)
    if values == AUTO:
        return Values.of(matrix, summary, detect_encoding(matrix, summary, _record(adata)))
    encoding = Encoding(values)
    if encoding in LOG_BASES and summary.highest >= MAX_LOG_VALUE:
        raise ValueError(f"values={values!r} means logarithms, but these go up to {summary.highest:.3g}.")
    if encoding.kind is not ValueKind.SIGNED and summary.lowest < -0.01 * summary.highest:
        detected = detect_encoding(matrix, summary, Record())
        if encoding not in LOG_BASES or detected is Encoding.SCALED or summary.zeros_are_unobserved:
            raise ValueError(f"values={values!r} cannot be negative, but these go down to {summary.lowest:.3g}.")
        encoding = detected  # the pseudocount is below 1, and `amounts_of_log_cpm` undoes that
    return Values.of(matrix, summary, encoding)


def linear_values(adata: AnnData, layer: str | None = None, values: str = AUTO, *, mod: str = LONE) -> Values:
    """Return what tests read: counts, values in proportion to them, or values that have no depth (`kind` SIGNED).

    Counts that the object has kept are preferred. Otherwise logarithms are undone, in the layer itself or, where that
    is scaled, in another layer or `.raw`. If nothing serves, the error names the ways out. `mod` is for messages.
    """
    own = layer_values(adata, layer, values)
    return linear_values_for(adata, own, layer, declared=values, mod=mod)


def linear_values_for(adata: AnnData, own: Values, layer: str | None, *, declared: str, mod: str = LONE) -> Values:
    """Do what `linear_values` does, given the layer's `own` values and what `values=` has `declared`."""
    own.summary.check_finite(adata.var_names)
    place = _place(layer)
    chosen = own
    have_no_depth = own.encoding in (Encoding.SIGNED, Encoding.RATES, Encoding.SPARSE_RATES)
    are_counts = own.encoding is Encoding.COUNTS and not own.saturating
    if declared != AUTO:
        chosen = _as_declared(own, declared)
    elif amounts := amounts_of_log_cpm(own):
        place, chosen = _best_source(adata, amounts, layer)
    elif not (have_no_depth or are_counts):
        place, chosen = _best_source(adata, own, layer)
    if chosen.encoding in _WHY_UNTESTABLE:
        reason, advice = _WHY_UNTESTABLE[chosen.encoding]
        keep_counts = "" if have_no_depth else "Put the raw counts in layers['counts']. "
        raise ValueError(f"The values of {describe(mod)} cannot be tested: they {reason}. {keep_counts}{advice}")
    if chosen.encoding is Encoding.UNKNOWN:
        logger.warning(
            f"It cannot be told how the values of {describe(mod)} were made from counts, so tests are conservative and "
            "fold changes are rough. Put the counts in layers['counts'], or pass values='log', 'log2' or 'linear'."
        )
    logger.info("Tests of %s read %s, as %s.", describe(mod), place, chosen.encoding)
    may_shift = declared == AUTO and chosen.summary.could_be_logarithms
    if may_shift:
        logger.warning(
            f"The values of {describe(mod)} could be logarithms of shares, so a change that most features have in "
            "common is not called. If they never had a depth, pass values='signed'."
        )
    return replace(chosen.linear(), may_shift=may_shift)


def before_scaling(adata: AnnData, own: Values, layer: str | None, *, declared: str) -> Values:
    """Return the amounts behind log CPM, the kept counts or logarithms behind scaled values, or else the values.

    The denoised metric has a scaling of its own, which does better where it knows each cell's depth.
    """
    if declared != AUTO:
        return _as_declared(own, declared)
    if amounts := amounts_of_log_cpm(own):
        return _best_source(adata, amounts, layer)[1]
    return _best_source(adata, own, layer)[1] if is_only_scaled(own) else own


def _as_declared(own: Values, declared: str) -> Values:
    """Return the values, or the amounts behind them if they are declared logarithms with another pseudocount than 1."""
    base = LOG_BASES.get(Encoding(declared))
    amounts = amounts_of_log_cpm(own, base) if base else None
    return amounts or own


def _best_source(adata: AnnData, own: Values, layer: str | None) -> tuple[str, Values]:
    """Return the first kept counts, else the layer itself if it can be tested, else the first kept logarithms."""
    own_is_testable = own.encoding in DECLARABLE
    fallback = None
    for place, other in _kept_values(adata, layer, counts_only=own_is_testable):
        if other.encoding not in DECLARABLE or other.summary.kind is ValueKind.SIGNED or len(other.summary.infinite):
            continue
        # Normalising keeps the zeros, so counts with other zeros are of something else, such as unspliced reads.
        if own_is_testable and not np.array_equal(other.summary.cell_nonzero, own.summary.cell_nonzero):
            continue
        if other.encoding is Encoding.COUNTS:
            return place, other
        fallback = fallback or (place, other)
    return (_place(layer), own) if own_is_testable or fallback is None else fallback


def _kept_values(adata: AnnData, layer: str | None, *, counts_only: bool) -> Iterator[tuple[str, Values]]:
    """Read, one at a time, the places where workflows keep earlier states of the matrix."""
    names = [name for name in layer_names(adata) if name != layer]
    for name in filter(_COUNTS_LAYER.fullmatch, names):
        yield _place(name), layer_values(adata, name)
    if layer is not None and adata.X is not None:
        yield _place(None), layer_values(adata)
    if adata.raw is not None and adata.raw.var_names.is_unique:
        positions = adata.raw.var_names.get_indexer(adata.var_names)
        if (positions >= 0).all():
            matrix = Matrix(adata.raw.X)
            yield ".raw", decide_values(adata, matrix, matrix.summary()).columns(positions)
    if not counts_only:
        for name in filter(_LOG_LAYER.search, names):
            yield _place(name), layer_values(adata, name)


def _place(layer: str | None) -> str:
    return "X" if layer is None else f"layers[{layer!r}]"


def _record(adata: AnnData) -> Record:
    """Read what scanpy's `log1p`, `scale` and Pearson residuals leave behind."""
    log = None
    if "log1p" in adata.uns:
        base = dict(adata.uns["log1p"]).get("base") or np.e
        log = next((encoding for encoding, known in LOG_BASES.items() if np.isclose(base, known)), None)
    scaled = {"mean", "std"} <= set(adata.var) or "pearson_residuals_normalization" in adata.uns
    return Record(log, scaled)
