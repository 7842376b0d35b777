"""All that a page carries."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd

from somics._report.content.activity import describe_activity
from somics._report.content.analysis import Analysis
from somics._report.content.enrichment import enrichment_tables
from somics._report.content.features import feature_table
from somics._report.content.groupings import choose_columns, columns_with_findings, groupings
from somics._report.content.links import link_tables
from somics._report.content.maps import describe_maps
from somics._report.content.modalities import N_MARKERS, DescribedModality, describe_modality
from somics._report.content.network import network_tables, why_no_edges
from somics._report.content.programs import program_tables
from somics._report.content.script import write_script
from somics._report.content.steps import describe_settings, missing_steps, versions
from somics._report.content.tables import Table, describe_table
from somics._report.content.tensor import describe_tensor, tensor_tables
from somics._report.content.tfs import tf_tables


def describe_analysis(
    analysis: Analysis, groupby: str | Sequence[str] | None, data_path: str | PathLike[str] | None
) -> dict[str, Any]:
    """Return the content that `scripts/data/report.js` reads."""
    columns, groupings_note = choose_columns(analysis, groupby)
    # What reads the matrices comes first, so that its work space does not stand on top of the tables.
    activities = describe_activity(analysis, columns)
    maps = describe_maps(analysis, columns)
    features = feature_table(analysis)
    modalities = [
        describe_modality(analysis, mod, features.rows[features.rows["mod"] == mod], columns)
        for mod in analysis.modalities
    ]
    tables = [
        *_feature_tables(features, modalities),
        *program_tables(analysis, columns),
        *enrichment_tables(analysis),
        *network_tables(analysis, columns),
        *tensor_tables(analysis, columns),
    ]
    by_name = {table.name: table for table in tables}
    tables += [*tf_tables(analysis, by_name), *link_tables(analysis, by_name)]
    by = [grouping for grouping in groupings(analysis.data, analysis.data, columns) if grouping.name in columns]
    return {
        "modalities": [modality.description for modality in modalities],
        "groupings": [grouping.describe() for grouping in by],
        "traits": columns_with_findings(analysis, columns),
        "groupingsNote": groupings_note,
        "tables": [describe_table(table) for table in tables],
        "maps": maps,
        "activities": activities,
        "tensor": describe_tensor(analysis, columns),
        "whyNoEdges": why_no_edges(analysis),
        "missingSteps": missing_steps(analysis),
        "script": write_script(analysis, data_path),
        "settings": describe_settings(analysis),
        "versions": versions(),
    }


def default_title(analysis: Analysis) -> str:
    """Name the modalities and count the cells."""
    names = [mod.upper() if mod in ("rna", "atac") else mod for mod in analysis.modalities if mod]
    if len(names) > 1:
        what = f"{', '.join(names[:-1])} and {names[-1]}"
    else:
        what = names[0] if names else f"{analysis.data.n_vars:,} features"
    return f"{what} in {analysis.data.n_obs:,} cells"


def _feature_tables(features: Table, modalities: list[DescribedModality]) -> list[Table]:
    """Return the features with the group in which each is highest, and the groups' markers."""
    highest = [modality.highest_in for modality in modalities if modality.highest_in is not None]
    if not highest:
        return [features]
    markers = pd.concat([table for modality in modalities for table in modality.markers])
    markers = markers.sort_values("effect", ascending=False, kind="stable")
    return [
        replace(features, rows=features.rows.assign(highest_in=pd.concat(highest))),
        Table("markers", markers, f"Of each modality, only a group's best {N_MARKERS} markers are held."),
    ]
