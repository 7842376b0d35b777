import pandas as pd

from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._results.associations import association_table


@shared_docs
def associations(
    data: Data, *, trait: str | None = None, mod: Mods = None, overall: bool = False, key: str = "som"
) -> pd.DataFrame:
    """Return the tests of :func:`somics.tl.associate`.

    Parameters
    ----------
    data
        AnnData or MuData.
    trait, mod
        Keep only these. By default, all that were tested.
    overall
        Return the global change instead: the test of each cell's mean over all features, with no ``metacluster``
        column. In raw counts it cannot be told from a difference in sequencing depth.
    key
        $map_key

    Returns
    -------
    A row for each metacluster and contrast:

    ``mod``, ``trait``, ``metacluster``
        What was tested.
    ``within``
        Only after ``within=``: the group of cells that the test was made in.
    ``group``
        The group that is compared with the reference or the rest; for a numeric trait, its name. An interaction is
        named by both sides, as in ``treated × 24h``.
    ``effect``
        The difference in standard deviations of cells within groups; for a slope, over two of the trait's own; for a
        spline, from its lowest point to its highest.
    ``baseline``, ``difference``
        The fitted share or level of the reference or the rest, and the group's difference from it.
    ``log2_fold_change``
        Not for signed values. For an interaction, the ratio of the two fold changes.
    ``peak``
        Only for a spline: the value of the trait at which it is highest.
    ``pval``, ``padj``
        Two-sided, and adjusted by Benjamini–Hochberg over all rows of the trait that were tested together.

    See Also
    --------
    somics.tl.associate, somics.pl.associations

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> late = som.get.associations(mdata, trait="time").query("group == '20h' and padj < 0.05")
    """
    return association_table(data, key, mod=mod, trait=trait, overall=overall)
