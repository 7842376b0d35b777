"""Tables of known edges from TFs to their target genes."""

import pandas as pd

from somics._formats.headers import ColumnMap, Only
from somics._formats.tables import Table, read_table

# OmniPath has UniProt ids under `source` and `target`, so its symbols come first.
_COLUMNS = {
    "source": Only(["source_genesymbol", "source", "tf", "regulator", "transcription_factor", "tf_symbol", "from"]),
    "target": Only(["target_genesymbol", "target", "target_gene", "gene", "target_symbol", "gene_symbol", "to"]),
}


def read_edges(source: Table, columns: ColumnMap = None) -> pd.DataFrame:
    """Return `source` (the TF) and `target` of each edge, as text."""
    table = read_table(source, _COLUMNS, headerless=list(_COLUMNS), renamed=columns)
    return table.astype(str).drop_duplicates(ignore_index=True)
