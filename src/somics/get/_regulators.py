import pandas as pd

from somics._resolve.arguments import Data
from somics._results.regulators import regulator_table


def regulators(data: Data, *, trait: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """Return the rankings of :func:`somics.tl.regulators`.

    Parameters
    ----------
    data
        The object that was analysed.
    trait, mod
        Only this trait or region modality. By default, all that are stored.

    Returns
    -------
    A row for each group and TF; within a group, the best first:

    ``group``, ``within``
        The contrast, as in :func:`somics.get.associations`. ``within`` is there only for tests in strata.
    ``tf``, ``motif``
        The TF, as in the RNA's ``var_names`` where it is there, and the id of its best motif. If those are Ensembl
        ids, there is also ``symbol``.
    ``score``
        The effect, times the support of the TF's mRNA. It is 0 for a TF whose family has a better member.
    ``effect``
        The difference in the motif's activity, in standard deviations of cells within groups.
    ``pval``, ``padj``
        Two-sided, and adjusted by Benjamini–Hochberg over all motifs and groups.
    ``family``
        The best-supported TF among those that share the motif.
    ``expression``, ``log2_fold_change``
        With RNA: the TF's mean in the group at the median depth, and its change from the other cells.
    ``trait``, ``mod``
        What was tested.

    See Also
    --------
    somics.tl.regulators, somics.pl.regulators

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> best = som.get.regulators(mdata).query("padj < 0.05").groupby("group").head(3)
    """
    return regulator_table(data, trait, mod)
