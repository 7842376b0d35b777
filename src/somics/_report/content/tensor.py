"""The tensor's factors: the cells in them, the groups that they separate, and the features at their ends."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from somics import get
from somics._core.matrix.moments import ratio
from somics._core.messages import MissingStepError
from somics._report.content.analysis import Analysis, once
from somics._report.content.features import with_symbols
from somics._report.content.groupings import Grouping, describe_profiles, groupings
from somics._report.content.tables import Table, best_rows
from somics._report.packing import to_three_digits
from somics._results.tensor import StoredTensor

MAX_CELLS = 20_000
MAX_FACTORS = 20  # that the cells can be drawn in
N_END_FEATURES = 30  # of each modality, at each end of a factor
MAX_SELECTED = 40_000
_MIN_DISTANCE = 0.5  # of a group from the mean of all cells, in their standard deviations
_MIN_SHARE = 1 / 3  # of the distance of the farthest group on its side


def describe_tensor(analysis: Analysis, columns: list[str]) -> dict[str, Any] | None:
    """Return the factors' profiles, and some cells in a random order, so that no group is drawn over the others."""
    if analysis.tensor is None or not analysis.data.n_obs:
        return None
    zscores = _zscores(analysis.tensor)
    by = groupings(analysis.data, analysis.data, columns)
    cells = np.random.default_rng(0).permutation(len(zscores))[:MAX_CELLS]
    names = [str(factor) for factor in range(zscores.shape[1])]
    return {
        "nCells": len(zscores),
        "axes": [to_three_digits(values) for values in zscores[cells, :MAX_FACTORS].T],
        "groupings": [grouping.describe() | {"codes": grouping.codes[cells]} for grouping in by],
        "profiles": describe_profiles("mean of the factor (SD of cells)", names, zscores, by),
    }


def tensor_tables(analysis: Analysis, columns: list[str]) -> Iterator[Table]:
    """Yield the tables, if there is a tensor."""
    if analysis.tensor is None:
        return
    data = analysis.data
    tests = get.tensor_factors(data, key=analysis.tensor_key)
    factors = tests.drop_duplicates("factor").set_index("factor")
    by = [grouping for grouping in groupings(data, data, columns) if grouping.name in columns]
    if by:
        factors = factors.join(_separated_groups(_zscores(analysis.tensor), by[0]))
    yield Table("tensor_factors", factors.reset_index())

    if (loadings := _features_at_ends(analysis)) is not None:
        left_out = f"Of each modality, only the {N_END_FEATURES} features at each end of a factor are held."
        yield Table("tensor_loadings", with_symbols(analysis, loadings, "mod", "feature", "symbol"), left_out)
    if analysis.has("tensor_select"):
        yield Table("tensor_tests", tests.sort_values("r2", ascending=False, kind="stable"))
        selected = _selected_features(analysis)
        yield best_rows("tensor_features", selected, analysis.limit(MAX_SELECTED), shared_by=("trait", "mod"))


def _zscores(tensor: StoredTensor) -> np.ndarray:
    """Return cells × factors, each with a mean of 0 and a standard deviation of 1."""
    factors = tensor.embedding.astype(np.float64)
    return np.nan_to_num(ratio(factors - factors.mean(axis=0), factors.std(axis=0)))


def _separated_groups(zscores: np.ndarray, grouping: Grouping) -> pd.DataFrame:
    """Return, by factor, the groups that lie clearly on each side, the farthest first."""
    means = pd.DataFrame(grouping.means(zscores), columns=grouping.groups)
    return pd.DataFrame({"high_in": means.apply(_far_groups, axis=1), "low_in": (-means).apply(_far_groups, axis=1)})


def _far_groups(means: pd.Series) -> str:
    far = means[means >= max(_MIN_DISTANCE, _MIN_SHARE * means.max())]
    return ", ".join(far.sort_values(ascending=False).index)


@once
def _selected_features(analysis: Analysis) -> pd.DataFrame:
    selected = get.tensor_features(analysis.data, selected_only=True, key=analysis.tensor_key)
    # The accessor ranks within each modality.
    selected = selected.iloc[np.lexsort((-selected["score"].abs(), selected["pval"]))]
    return with_symbols(analysis, selected, "mod", "feature", "symbol")


@once
def _features_at_ends(analysis: Analysis) -> pd.DataFrame | None:
    assert analysis.tensor is not None
    tables = []
    for mod, part in analysis.tensor.reductions.items():
        try:
            loadings = part.factor_loadings()
        except MissingStepError:  # they can be left out, and the page says so
            return None
        feature, factor = _ends(loadings)
        loading = loadings[feature, factor]
        table = pd.DataFrame({"feature": part.adata.var_names[feature], "loading": loading, "factor": factor})
        tables.append(table.assign(mod=mod, direction=np.where(loading > 0, "rises", "falls")))
    return pd.concat(tables).sort_values("loading", key=abs, ascending=False, kind="stable")


def _ends(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the highest positive and the lowest negative loadings of features × factors."""
    features = []
    for weights in map(np.ascontiguousarray, loadings.T):
        n_wanted = min(N_END_FEATURES, len(weights))
        highest = np.argpartition(-weights, n_wanted - 1)[:n_wanted]
        lowest = np.argpartition(weights, n_wanted - 1)[:n_wanted]
        rising = highest[weights[highest] > 0]
        falling = lowest[weights[lowest] < 0]
        features.append(np.union1d(rising, falling))
    factors = [np.full(len(ends), factor) for factor, ends in enumerate(features)]
    return np.concatenate(features), np.concatenate(factors)
