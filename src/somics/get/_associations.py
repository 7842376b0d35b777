import pandas as pd

from somics._resolve.arguments import Data, Mods
from somics._results.associations import association_table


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
        The map's key.

    Returns
    -------
    A row for each metacluster and contrast:

    ``mod``, ``trait``, ``metacluster``
        What was tested.
    ``group``
        The group that is compared with the reference or the rest; for a numeric trait, its name.
    ``effect``
        The difference in standard deviations of cells within groups; for a numeric trait, over two of its own.
    ``baseline``, ``difference``
        The fitted share or level of the reference or the rest, and the group's difference from it.
    ``log2_fold_change``
        Only for shares and counts.
    ``pval``, ``padj``
        Two-sided, and adjusted by Benjamini–Hochberg over all modalities that were tested together.
    """
    return association_table(data, key, mod=mod, trait=trait, overall=overall)
