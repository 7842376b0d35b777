"""Tables of a tensor decomposition."""

import pandas as pd

from somics._resolve.arguments import LONE, Data, Mods, only_one
from somics._resolve.docs import shared_docs
from somics._results.links import linked_genes
from somics._results.tensor import stored_selections, stored_tensor, tested_selections


@shared_docs
def tensor_factors(data: Data, *, trait: str | None = None, key: str = "tensor") -> pd.DataFrame:
    """Return the cell factors' sizes, their modalities' shares and their tests against traits.

    Parameters
    ----------
    data
        The object that :func:`somics.tl.tensor` decomposed.
    trait
        Only the tests against this trait. By default, all that are stored.
    key
        $tensor_key

    Returns
    -------
    One row for each factor and tested trait, strongest factor first.

    `factor`
        The column of `obsm["X_tensor"]`, from 0.
    `variance_ratio`
        The factor's share of the tensor's sum of squares. The tensor holds only each modality's leading components, so
        this is far more than the variance that it explains.
    `r2_<modality>`
        The variance explained, as in :func:`somics.get.tensor_variance`. For an AnnData, `r2_data`.
    `share_<modality>`
        Each modality's share of the factor.
    `trait`, `statistic`, `r2`, `pval`, `padj`, `selected`
        After :func:`somics.tl.tensor_select`: the F-test, and whether the factor follows the trait.

    See Also
    --------
    somics.tl.tensor, somics.pl.tensor_factors

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> follow_time = som.get.tensor_factors(mdata, trait="time").query("padj < 0.05")
    """
    tensor = stored_tensor(data, key)
    factors = pd.DataFrame({"variance_ratio": tensor.variance_ratio}).rename_axis("factor")
    if len(tensor.reductions) > 1:
        factors = factors.join(tensor.shares.add_prefix("share_"))
    if tensor.r2 is not None:
        factors = factors.join(tensor_variance(data, key=key).rename_axis(columns=None).add_prefix("r2_"))
    selections = tested_selections(data, key) if trait is None else stored_selections(data, key, trait)
    if not selections:
        return factors.reset_index()
    tables = [factors.assign(trait=name).join(selection.tests) for name, selection in selections.items()]
    return pd.concat(tables).reset_index()


@shared_docs
def tensor_variance(data: Data, *, key: str = "tensor") -> pd.DataFrame:
    """Return the variance that each cell factor explains in each modality.

    It is the R² of a regression of the modality's scaled features on the factor, over the cells that have the modality.
    A factor that is unrelated to a modality of n cells explains about 1 / n of it.

    Parameters
    ----------
    data
        The object that :func:`somics.tl.tensor` decomposed.
    key
        $tensor_key

    Returns
    -------
    Factors × modalities, from 0 to 1. For an AnnData, the one column is `data`.

    See Also
    --------
    somics.pl.tensor_factors : Draws it as a heat map, with ``kind="variance"``.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> main_factors = som.get.tensor_variance(mdata).idxmax()
    """
    return stored_tensor(data, key).require_r2().rename(columns={LONE: "data"}).rename_axis(columns="mod")


@shared_docs
def tensor_loadings(data: Data, *, mod: Mods = None, key: str = "tensor") -> pd.DataFrame:
    """Return the signed weight of each feature in each cell factor.

    A loading is the slope of the scaled feature on the factor, which is taken at a mean square of 1. Denoised features
    have that size too, so their loadings are close to correlations, and compare between modalities.

    Parameters
    ----------
    data
        The object that :func:`somics.tl.tensor` decomposed.
    mod
        Only these modalities. By default, all in the tensor.
    key
        $tensor_key

    Returns
    -------
    Features × factors, in the order of `var`; zeros for a feature that took no part. The index is `feature` for an
    AnnData or if `mod` is one name, else `mod` and `feature`.

    See Also
    --------
    somics.tl.enrich_gene_sets : Tests both ends of each factor, with ``groupby="tensor_loadings"``.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> top_of_first_factor = som.get.tensor_loadings(mdata, mod="rna")[0].nlargest(10)
    """
    tables = {
        name: pd.DataFrame(part.factor_loadings(), index=part.adata.var_names.rename("feature"), copy=True)
        for name, part in stored_tensor(data, key).chosen_reductions(mod).items()
    }
    is_one = isinstance(mod, str) or LONE in tables
    table = only_one(tables) if is_one else pd.concat(tables, names=["mod"])
    return table.rename_axis(columns="factor")


@shared_docs
def tensor_features(
    data: Data, *, trait: str | None = None, mod: Mods = None, selected_only: bool = False, key: str = "tensor"
) -> pd.DataFrame:
    """Return the features' scores for the traits that :func:`somics.tl.tensor_select` tested.

    Parameters
    ----------
    data
        The object that :func:`somics.tl.tensor` decomposed.
    trait
        Only this trait. By default, all that are stored.
    mod
        Only these modalities.
    selected_only
        Leave out the features that were not selected.
    key
        $tensor_key

    Returns
    -------
    One row for each trait and feature; within a trait and modality, the best first.

    `trait`, `mod`, `feature`
        What was tested.
    `score`
        On the scale of a z-score. For a numeric trait or two groups it is positive where the feature rises with the
        trait or is higher in the second group; for more groups it has no sign.
    `pval`, `padj`
        The p-value, and its adjustment within the modality. Both are 1 for a feature that took no part.
    `selected`
        Whether `padj` is below the selection's `alpha`.
    `group`, `direction`
        The group that differs most from the rest, and whether the feature is `"up"` or `"down"` there. Of two groups
        it is the second. For numbers it is the trait's name, and `"up"` is a rise or, on a curve, a peak. Both are
        empty for a feature that took no part, and with `method="core"`.
    `linked_genes`
        If :func:`somics.tl.link` has linked the tensor's features: a region's genes, joined by commas.

    See Also
    --------
    somics.tl.tensor_select, somics.pl.tensor_features

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> selected = som.get.tensor_features(mdata, trait="time", mod="rna", selected_only=True)
    """
    tables = {}
    for name, selection in stored_selections(data, key, trait, mod).items():
        for modality in selection.mods:
            table = selection.features(modality)
            if (genes := linked_genes(data, key, modality)) is not None:
                table["linked_genes"] = genes.array
            table = table[table["selected"]] if selected_only else table
            # The score orders the features whose p-values are too small to tell apart.
            ranked = table.assign(size=-table["score"].abs()).sort_values(["pval", "size"])
            tables[name, modality] = ranked.drop(columns="size")
    if not tables:
        raise KeyError(f"No features of {mod!r} were scored. Run `som.tl.tensor_select` for them first.")
    features = pd.concat(tables, names=["trait", "mod", "feature"]).reset_index()
    return features.fillna({"linked_genes": ""})
