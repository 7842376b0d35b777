"""A tensor decomposition and its selections, read back for the features and cells that are present now.

Each modality holds its own reduction, and the MuData holds the decomposition that is built on them. Likewise, a
selection is one result in each modality (the features) and one in the MuData (the tests of the factors). A lone
AnnData holds both parts in one result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from somics._core.matrix import Values
from somics._core.messages import MissingStepError, examples
from somics._core.tensor.feature_scores import FeatureScores
from somics._core.tensor.joint import JointFactors
from somics._resolve.arguments import LONE, Data, Mods, modalities
from somics._results.inputs import StoredInput, input_content
from somics._store.results import Draft, Result, find, require, require_by_modality
from somics._store.storable import escape, short_hash

LATEST = "tensor_latest_selection"  # the step that owns the `var` columns, which all traits share
SCORE_COLUMNS = ("score", "pval", "padj", "contrast")  # format 1 has no contrast


def embedding_key(key: str) -> str:
    """Name the `obsm` entry for neighbour search."""
    return f"X_{key}"


def factors_key(key: str) -> str:
    """Name the `obsm` entry of the orthonormal cell factors."""
    return f"{key}_factors"


def loadings_key(key: str) -> str:
    """Name a modality's `varm` entry of the loadings on the cell factors."""
    return f"{key}_loadings"


def mask_key(key: str) -> str:
    """Name a modality's `varm` entry: whether each feature was in the mask."""
    return f"{key}_mask"


def feature_scores_key(key: str, trait: str) -> str:
    """Name a modality's `varm` entry of one trait: `SCORE_COLUMNS` of each feature."""
    return f"{key}_scores_{escape(trait)[:80]}_{short_hash(trait)}"


def selected_key(key: str) -> str:
    """Name the `var` column of the latest selection."""
    return f"{key}_selected"


def direction_key(key: str) -> str:
    """Name the `var` column of the latest selection's groups and directions."""
    return f"{key}_direction"


def padj_key(key: str) -> str:
    """Name the `var` column of the latest selection's adjusted p-values."""
    return f"{key}_padj"


@dataclass(frozen=True)
class StoredReduction(StoredInput):
    """One modality's part of a decomposition. `result` holds its singular values as `component_values`."""

    @property
    def loadings(self) -> np.ndarray | None:
        """Features × components, or None if they were left out."""
        key = self.result.key
        return np.asarray(self.adata.varm[key]) if key in self.result.owns["varm"] else None

    def require_loadings(self) -> np.ndarray:
        """Return the loadings, or say how to get them."""
        if (loadings := self.loadings) is None:
            raise MissingStepError("The loadings were left out. Run `som.tl.tensor` with `loadings=True` first.")
        return loadings

    def factor_loadings(self) -> np.ndarray:
        """Return features × cell factors, or say how to get them."""
        name = loadings_key(self.result.key)
        if name not in self.result.owns["varm"]:
            raise MissingStepError("The factors' loadings are not stored. Run `som.tl.tensor` with `loadings=True`.")
        return np.asarray(self.adata.varm[name])

    @property
    def mask(self) -> np.ndarray:
        """Whether each feature was in the mask."""
        return np.asarray(self.adata.varm[mask_key(self.result.key)])[:, 0]


@dataclass(frozen=True)
class StoredTensor:
    """A decomposition. Factors and components are numbered from 0, strongest first.

    `result` also holds `modality_factors` (modalities × modalities).
    """

    data: Data
    result: Result
    reductions: dict[str, StoredReduction]

    @property
    def embedding(self) -> np.ndarray:
        """Cells × factors, weighted for neighbour search."""
        return np.asarray(self.data.obsm[embedding_key(self.result.key)])

    @property
    def factors(self) -> np.ndarray:
        """Cells × factors, orthonormal over the cells that were decomposed; zeros for a cell without any values."""
        return np.asarray(self.data.obsm[factors_key(self.result.key)])

    @property
    def reliable_factors(self) -> np.ndarray:
        """The leading `factors`, which stand well above the noise. Format 1 does not tell, so there it is all."""
        return self.factors[:, : self.result.content.get("n_reliable")]

    @property
    def core(self) -> np.ndarray:
        """Component factors × cell factors × modality factors."""
        return self.result["core"]

    @property
    def component_factors(self) -> np.ndarray:
        """Components × component factors."""
        return self.result["component_factors"]

    @property
    def variance_ratio(self) -> np.ndarray:
        """Each cell factor's share of the tensor, which holds only the leading components. `r2` is that of the data."""
        squares = np.square(self.core).sum(axis=(0, 2))
        return squares / squares.sum()

    @property
    def r2(self) -> pd.DataFrame | None:
        """Factors × modalities: the share of each scaled matrix that a factor explains. None in format 1."""
        if "r2" not in self.result.content:
            return None
        return pd.DataFrame(self.result["r2"], columns=list(self.reductions)).rename_axis("factor")

    def require_r2(self) -> pd.DataFrame:
        """Return `r2`, or say how to get it."""
        if (r2 := self.r2) is None:
            raise MissingStepError("This tensor was stored without its R². Run `som.tl.tensor` again.")
        return r2

    def chosen_reductions(self, mod: Mods) -> dict[str, StoredReduction]:
        """Return the parts of some modalities; by default, of all in the tensor."""
        names = list(self.reductions if mod is None else modalities(self.data, mod))
        if outside := [name for name in names if name not in self.reductions]:
            raise MissingStepError(
                f"The tensor does not hold {examples(outside)}. Run `som.tl.tensor` with them first."
            )
        return {name: self.reductions[name] for name in names}

    @property
    def shares(self) -> pd.DataFrame:
        """Factors × modalities: each modality's share of each cell factor. Rows sum to 1."""
        return pd.DataFrame(self.result["shares"], columns=list(self.reductions)).rename_axis("factor")


@dataclass(frozen=True)
class StoredSelection:
    """The selection for one trait."""

    tensor: StoredTensor
    result: Result
    parts: dict[str, Result]  # of each modality whose features were scored

    @property
    def mods(self) -> list[str]:
        """The modalities whose features were scored."""
        return list(self.parts)

    @property
    def trait(self) -> str:
        """The `obs` column that was tested."""
        return self.result.label["trait"]

    @property
    def alpha(self) -> float:
        """The false discovery rate among each modality's features."""
        return self.result.params["alpha"]

    @property
    def component_factor(self) -> int | None:
        """The component factor that `method="core"` chose, if it did."""
        return self.result.content.get("component_factor")

    @property
    def tests(self) -> pd.DataFrame:
        """`statistic` (F), `r2`, `pval`, `padj` and `selected` of each cell factor."""
        return self.result["tests"].reset_index(drop=True).rename_axis("factor")

    def features(self, mod: str) -> pd.DataFrame:
        """Return `score`, `pval`, `padj`, `selected`, `group` and `direction` of a modality's features, as in `var`."""
        adata = self.tensor.reductions[mod].adata
        (scores_key,) = self.parts[mod].owns["varm"]
        scores: np.ndarray = np.asarray(adata.varm[scores_key])
        table = pd.DataFrame(scores, index=adata.var_names, columns=SCORE_COLUMNS[: scores.shape[1]])
        contrast = table.pop("contrast").to_numpy() if "contrast" in table else np.zeros(len(table))
        table["selected"] = table["padj"] < self.alpha
        return table.assign(**_name_contrasts(contrast, self.parts[mod].content.get("groups", [])))


def _name_contrasts(contrast: np.ndarray, groups: Sequence[str]) -> dict[str, np.ndarray]:
    """Return the `group` and the `direction` of each `FeatureScores.contrast`; both are empty where it is not known."""
    codes = contrast.astype(int)  # the size is 1 + the group's position, and the sign is the direction
    names = np.array(["", *groups], dtype=object)
    direction = np.select([codes > 0, codes < 0], ["up", "down"], default="")
    return {"group": names[np.abs(codes)], "direction": direction.astype(object)}


def stored_tensor(data: Data, key: str) -> StoredTensor:
    """Return the decomposition of this object."""
    joint = [result for result in require(data, "tensor", key) if result.holder == LONE and "core" in result.content]
    if not joint:
        raise MissingStepError(
            f"There is no whole decomposition {key!r} here, only the part that a modality holds. "
            "Pass the object that was decomposed, or run `som.tl.tensor` on this one first."
        )
    mods = None if isinstance(data, AnnData) else list(joint[0]["modalities"])
    parts = require_by_modality(data, "tensor", key, mods)
    reductions = {name: StoredReduction(modalities(data)[name], result) for name, result in parts.items()}
    return StoredTensor(data, joint[0], reductions)


def tested_selections(data: Data, key: str) -> dict[str, StoredSelection]:
    """Return the selections by trait, which are none until `tensor_select` has run."""
    return stored_selections(data, key) if find(data, "tensor_select", key) else {}


def stored_selections(data: Data, key: str, trait: str | None = None, mod: Mods = None) -> dict[str, StoredSelection]:
    """Return the selections by trait; by default, all of them."""
    tensor = stored_tensor(data, key)
    results = require(data, "tensor_select", key, trait=trait)
    chosen = [name for name in tensor.reductions if name in modalities(data, mod)]
    selections = {}
    for joint in results:
        if joint.holder == LONE:
            parts = {result.holder: result for result in results if result.label == joint.label}
            chosen_parts = {name: parts[name] for name in chosen if name in parts}
            selections[joint.label["trait"]] = StoredSelection(tensor, joint, chosen_parts)
    return selections


def reduction_with_loadings(data: Data, mod: str, name: str) -> StoredReduction | None:
    """Return a modality's part of the tensor whose `loadings_key` is `name`, if there is one."""
    for result in find(data, "tensor"):
        if result.holder == mod and loadings_key(result.key) == name:
            return StoredReduction(modalities(data)[mod], result)
    return None


def selection_behind(data: Data, mod: str, column: str) -> Result | None:
    """Return the selection that wrote a `var` column of a modality, if one did."""
    for result in find(data, LATEST):
        if result.holder == mod and column in result.owns["var"]:
            return result
    return None


def selected_for(adata: AnnData, column: object) -> str | None:
    """Return the trait that a `var` column of a modality was selected for, or None if it is no tensor selection."""
    selection = selection_behind(adata, LONE, column) if isinstance(column, str) else None
    return None if selection is None else selection.params["trait"]


@dataclass(frozen=True)
class TensorInput:
    """What one modality gave to a decomposition."""

    params: Mapping[str, Any]
    mask: np.ndarray
    layer: Values  # of all features


def decomposition_drafts(
    key: str, params: Mapping[str, Any], inputs: Mapping[str, TensorInput], joint: JointFactors
) -> list[Draft]:
    """Build the records of a decomposition and of each modality's part in it."""
    decomposition = joint.decomposition
    content = {
        "core": decomposition.core,
        "component_factors": decomposition.component_factors,
        "modality_factors": decomposition.modality_factors,
        "singular_values": decomposition.singular_values,
        "shares": decomposition.shares,
        "r2": np.column_stack([fit.r2 for fit in joint.fits.values()]),
        "n_reliable": joint.n_reliable,
        "modalities": list(inputs),
    }
    obsm = {
        embedding_key(key): joint.embedding.astype(np.float32),
        factors_key(key): decomposition.cell_factors.astype(np.float32),
    }
    parts = [_reduction_draft(key, mod, given, joint) for mod, given in inputs.items()]
    return _with_parts(Draft(step="tensor", key=key, params=params, content=content, obsm=obsm), parts)


def _reduction_draft(key: str, mod: str, given: TensorInput, joint: JointFactors) -> Draft:
    reduction = joint.reductions[mod]
    varm = {mask_key(key): given.mask[:, None]}
    for name, loadings in {key: reduction.loadings, loadings_key(key): joint.fits[mod].loadings}.items():
        if loadings is not None:
            varm[name] = _for_all_features(loadings, given.mask)
    content = {"component_values": reduction.values, **input_content(given.layer)}
    return Draft(step="tensor", key=key, holder=mod, params=given.params, content=content, varm=varm)


def _for_all_features(loadings: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Give zeros to the features outside the mask."""
    if mask.all():
        return loadings
    padded = np.zeros((len(mask), loadings.shape[1]), dtype=np.float32)
    padded[mask] = loadings
    return padded


def selection_drafts(
    tensor: StoredTensor,
    params: Mapping[str, Any],
    tests: pd.DataFrame,
    component_factor: int | None,
    scores: Mapping[str, FeatureScores],
) -> list[Draft]:
    """Build the records of a selection, given the tests of the factors and each modality's scores."""
    key = tensor.result.key
    trait = params["trait"]
    content: dict[str, Any] = {"tests": tests}
    if component_factor is not None:
        content["component_factor"] = component_factor
    joint = Draft(
        step="tensor_select", key=key, label={"trait": trait}, params=params, content=content, built_on=[tensor.result]
    )

    parts = []
    var_columns = []
    for mod, own in scores.items():
        padj = own.adjusted_pvalues()
        pval = np.nan_to_num(own.pval, nan=1)
        columns = np.column_stack([own.score, pval, padj, own.contrast])  # in the order of SCORE_COLUMNS
        part = replace(
            joint,
            holder=mod,
            built_on=[tensor.reductions[mod].result],
            content={"groups": own.groups} if own.groups else {},
            varm={feature_scores_key(key, trait): columns},
        )
        parts.append(part)
        selected = padj < params["alpha"]
        var: dict[str, Any] = {selected_key(key): selected, padj_key(key): padj}
        if params["method"] == "trait":
            var[direction_key(key)] = _directions(own, selected)
        var_columns.append(var)

    drafts = _with_parts(joint, parts)
    latest = [
        Draft(step=LATEST, key=key, holder=part.holder, params={"trait": trait}, built_on=[part], var=var)
        for part, var in zip(drafts[: len(parts)], var_columns, strict=True)
    ]
    return drafts + latest


def _directions(scores: FeatureScores, selected: np.ndarray) -> pd.Categorical:
    """Label the selected features by their direction, after their group if there are several."""
    is_down = scores.contrast < 0
    if len(set(scores.groups)) > 1:
        labels = [f"{group} {direction}" for group in scores.groups for direction in ("up", "down")]
        group = np.abs(scores.contrast).astype(int) - 1
        codes = 2 * group + is_down
    else:
        labels = ["up", "down"]
        codes = is_down.astype(int)
    is_labelled = selected & (scores.contrast != 0)
    return pd.Categorical.from_codes(np.where(is_labelled, codes, -1), labels)


def _with_parts(joint: Draft, parts: Sequence[Draft]) -> list[Draft]:
    """Return the drafts of a step: the modalities' parts and the joint one, built on them or merged with a lone one."""
    if parts[0].holder != LONE:
        return [*parts, replace(joint, built_on=[*joint.built_on, *parts])]
    merged: dict[str, Any] = {
        name: {**getattr(joint, name), **getattr(parts[0], name)} for name in ("params", "content", "obsm", "varm")
    }
    return [replace(joint, **merged)]
