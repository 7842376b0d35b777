"""Each cell's score for each metacluster."""

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.messages import examples, warn
from somics._core.parallel import threads
from somics._core.som.scores import metacluster_scores
from somics._resolve import arguments
from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._resolve.values import AUTO, layer_values
from somics._results.maps import StoredMetaclusters, stored_metaclusters, weights_key


@shared_docs
def scores(data: Data, *, on: Data | None = None, mod: Mods = None, key: str = "som") -> AnnData:
    """Return metacluster scores as an AnnData, ready for any scanpy plot.

    A score is the mean value of the metacluster's features. Counts are first brought to the median depth.

    Parameters
    ----------
    data
        The result of :func:`somics.tl.metacluster`.
    on
        New cells to score instead, preprocessed as `data` was. Modalities and features are matched by name.
    mod
        The modalities; by default all that have metaclusters.
    key
        $map_key

    Returns
    -------
    Cells × metaclusters, with the cells' `obs`, embeddings and colours, and each metacluster's `mod`, sizes, `strength`
    and `noise` in `var`. A cell that a modality lacks has NaN for its metaclusters.

    See Also
    --------
    somics.tl.metacluster, somics.pl.embedding

    Examples
    --------
    .. plot::

        >>> mdata = som.datasets.analysed()
        >>> scores = som.get.scores(mdata, mod="rna")
        >>> sc.pl.matrixplot(scores, scores.var_names, groupby="time", standard_scale="var")
    """
    stored = stored_metaclusters(data, key, mod)
    if on is None:
        sources = {name: clusters.map.adata for name, clusters in stored.items()}
        frames = [clusters.scores for clusters in stored.values()]
    else:
        sources = _new_modalities(on, list(stored))
        frames = [_score_new_cells(stored[name], adata) for name, adata in sources.items()]
    table = pd.concat(frames, axis=1)
    result = AnnData(
        table.to_numpy(dtype=np.float32, copy=True),
        obs=pd.DataFrame(index=table.index),
        var=pd.concat([stored[name].describe() for name in sources]).set_index("metacluster").rename_axis(None),
    )
    copy_cell_annotations(result, data if on is None else on, list(sources.values()), key)
    return result


def _new_modalities(on: Data, names: list[str]) -> dict[str, AnnData]:
    if isinstance(on, AnnData):
        return {arguments.only_one({name: name for name in names}): on}
    return arguments.modalities(on, [name for name in names if name in on.mod] or names)


def _score_new_cells(stored: StoredMetaclusters, adata: AnnData) -> pd.DataFrame:
    names = stored.map.adata.var_names
    on_map = stored.of_feature >= 0
    if adata.var_names.equals(names):
        codes = stored.of_feature
    elif names.is_unique:
        codes = np.append(stored.of_feature, -1)[names.get_indexer(adata.var_names)]
    else:
        raise ValueError(f"Features are matched by name, but these repeat: {examples(names[names.duplicated()])}.")
    if not (codes >= 0).any():
        raise ValueError(f"The new cells have {examples(adata.var_names)}, but the map has {examples(names[on_map])}.")
    if (n_lacking := on_map.sum() - np.count_nonzero(codes >= 0)) > 0:
        warn(f"The new cells lack {n_lacking:,} of the map's {on_map.sum():,} features; scores rest on the others.")
    params = stored.map.result.params
    with threads(None):
        values = layer_values(adata, params["layer"], params.get("values", AUTO))
        kind = stored.score_kind
        if values.summary.kind.is_linear != kind.is_linear:
            warn(
                f"The new cells hold {values.encoding} values, but the scores of the map were made from {kind} values."
            )
        new = metacluster_scores(values.matrix, codes, len(stored.names), kind, stored.score_depth)
    return pd.DataFrame(new.values, index=adata.obs_names, columns=stored.names)


def copy_cell_annotations(result: AnnData, data: Data, sources: list[AnnData], key: str) -> None:
    """Copy `obs`, embeddings and colours. Where they differ, the first modality wins."""
    holders = [*sources, data]
    columns = dict.fromkeys(column for holder in holders for column in holder.obs)
    result.obs = pd.DataFrame(
        {column: arguments.merged_column(result.obs_names, holders, str(column)) for column in columns},
        index=result.obs_names,
    )
    for holder in reversed(holders):
        position = arguments.cell_positions(result.obs_names, holder.obs_names)
        for name, embedding in holder.obsm.items():
            if name.startswith("X_") and name != weights_key(key) and (position >= 0).all():
                result.obsm[name] = np.asarray(embedding)[position]
        result.uns.update({name: list(colors) for name, colors in holder.uns.items() if name.endswith("_colors")})
