"""Groups of regions as BED files."""

import re
from pathlib import Path

from somics._formats.table_writer import write_table
from somics._formats.text_files import FilePath
from somics._resolve.arguments import Data, Mods
from somics._resolve.docs import shared_docs
from somics._resolve.features import region_coordinates, region_modalities
from somics._results.groups import LINKED, METACLUSTER, Groups, feature_groups

_MAX_STEM = 80  # characters; file systems allow 255 bytes


@shared_docs
def write_regions(
    data: Data, directory: FilePath, *, groupby: str = "metacluster", mod: Mods = None, key: str = "som"
) -> list[Path]:
    """Write a BED file for each group of regions, for a genome browser, GREAT or HOMER.

    Parameters
    ----------
    data
        Data with regions.
    directory
        The folder, which is made if need be. Files of the same names are replaced and others are left.
    groupby
        ``"metacluster"``, ``"linked"``, ``"unit"``, or a boolean or categorical ``var`` column, which needs no map.
    mod
        The modalities; by default, all with such groups of regions.
    key
        $map_key

    Returns
    -------
    The files, one per group that has regions: ``atac_7.bed``, ``atac_7_rna_3.bed`` for the linked metacluster
    ``atac_7|rna_3``, ``atac_unit_12.bed``, or ``atac_<column>_<value>.bed``. Each is sorted and has the columns contig,
    start, end (0-based, half-open) and the region's name.

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> files = som.io.write_regions(mdata, "regions", groupby="metacluster")
    """
    all_groups = feature_groups(data, groupby, mod=mod, key=key, among=region_modalities(data, mod))
    coordinates = [region_coordinates(groups.adata) for groups in all_groups]
    directory = Path(directory).expanduser()
    directory.mkdir(parents=True, exist_ok=True)
    paths: dict[str, Path] = {}
    for groups, regions in zip(all_groups, coordinates, strict=True):
        bed = regions.assign(name=groups.adata.var_names.str.replace(r"\s", "_", regex=True))
        filled = groups.testable(include_noise=True)
        for row, name in enumerate(filled.names):
            stem = _stem(groups, name)
            while stem.casefold() in paths:  # names can differ only in case or in characters that were replaced
                stem += f"_{row}"
            path = directory / f"{stem}.bed"
            paths[stem.casefold()] = path
            members = bed.iloc[filled.members[[row]].indices]
            write_table(members.sort_values(["chrom", "start", "end"]), path, header=False)
    return list(paths.values())


def _stem(groups: Groups, name: str) -> str:
    parts = [name] if groups.groupby in {LINKED, METACLUSTER} else [groups.mod, groups.groupby, name]
    return re.sub(r"[^\w+-]", "_", "_".join(filter(None, parts)))[:_MAX_STEM]
