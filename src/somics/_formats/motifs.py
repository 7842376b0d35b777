"""Libraries of motifs, from files, JASPAR or arrays, with their TFs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from somics._core.messages import check_choice, examples, logger
from somics._core.motifs.motif import BASES, Motif
from somics._core.motifs.tf_names import split_tfs
from somics._formats.headers import ColumnMap
from somics._formats.motif_formats import motif_from_matrix, parse_motif_file
from somics._formats.tables import read_table
from somics._formats.text_files import FilePath, unzipped_name

type MotifSource = FilePath | Motif | Mapping[str, Any] | Iterable[Any]
type MotifToTf = FilePath | pd.DataFrame | pd.Series | Mapping[str, str | Iterable[str]]

_TF_TABLE = {
    "motif": ("motif_id", "model", "matrix_id", "motif_name", "id"),
    "tf": ("transcription_factor", "tf_name", "tfs", "factor", "gene_name", "gene_symbol", "gene", "symbol"),
}
_JASPAR_TAXA = ("vertebrates", "insects", "nematodes", "plants", "fungi", "urochordates")
_MOTIF_SUFFIXES = {".cb", ".homer", ".jaspar", ".meme", ".motif", ".pcm", ".pfm", ".ppm", ".pwm", ".transfac", ".txt"}


def read_motifs(motifs: MotifSource, *, motif_to_tf: MotifToTf | None = None, columns: ColumnMap = None) -> list[Motif]:
    """Read transcription factor binding motifs.

    Parameters
    ----------
    motifs
        A MEME, JASPAR, pfm, TRANSFAC, HOMER, CIS-BP, ENCODE or Cluster-Buster file, plain or gzipped, or a folder of
        them; ``"jaspar"`` for JASPAR's CORE vertebrates, or ``"jaspar:insects"`` and so on for another group; a mapping
        from a TF's name to its counts or probabilities (positions × A, C, G, T); motifs from this function or from
        Biopython; or a list of any of these.
    motif_to_tf
        The TFs of motifs, by id or name: a mapping, or a table with the columns ``motif`` and ``tf``, such as
        HOCOMOCO's annotation table. Other motifs keep the TFs that their names give.
    columns
        What that table calls its two columns, if not by a usual name: ``{"motif": "pwm", "tf": "hugo"}``.

    Returns
    -------
    The motifs in order, each with ``id``, ``name``, ``tfs``, ``probabilities`` (positions × 4) and ``n_sites``.
    Ids are unique: a repeated motif is kept once, and another motif with a taken id gets ``-1`` appended.

    Examples
    --------
    >>> import somics as som
    >>> som.io.read_motifs({"Max::Myc": [[0, 9, 0, 0], [9, 0, 0, 0], [0, 9, 0, 0], [0, 0, 9, 0], [0, 0, 0, 9]]})
    [Motif('Max::Myc', name='Max::Myc', tfs=('Max', 'Myc'), consensus='CACGT')]
    """
    found = _with_unique_ids(_motifs(motifs))
    if not found:
        raise ValueError("There are no motifs.")
    return found if motif_to_tf is None else _with_tfs(found, motif_to_tf, columns)


def is_jaspar(source: object) -> bool:
    """Whether motifs are asked for as `"jaspar"` or `"jaspar:insects"`, rather than as a file."""
    return isinstance(source, str) and source.lower().partition(":")[0] == "jaspar" and not Path(source).is_file()


def _motifs(source: Any) -> Iterator[Motif]:
    if isinstance(source, Motif):
        yield source
    elif is_jaspar(source):
        taxon = source.lower().partition(":")[2] or "vertebrates"
        yield from _motifs(_jaspar(taxon))
    elif isinstance(source, str | PathLike):
        for path in _motif_files(Path(source).expanduser()):
            yield from parse_motif_file(path)
    elif isinstance(source, Mapping):
        for name, item in source.items():
            yield item if isinstance(item, Motif) else motif_from_matrix(str(name), str(name), _matrix(item))
    elif isinstance(getattr(source, "counts", None), Mapping):  # Biopython's and pyjaspar's
        motif_id = getattr(source, "matrix_id", None) or source.name or "motif"
        yield motif_from_matrix(motif_id, source.name or motif_id, _matrix(source))
    elif isinstance(source, Iterable) and not isinstance(source, pd.DataFrame | np.ndarray):
        for item in source:
            yield from _motifs(item)
    else:
        raise TypeError(f"Motifs must be a file, 'jaspar' or a dict of matrices by name, not {type(source).__name__}.")


def _jaspar(taxon: str) -> list[Any]:
    from pyjaspar import jaspardb

    check_choice("The group after 'jaspar:'", taxon, _JASPAR_TAXA)
    database = jaspardb()
    with closing(database.conn):
        return database.fetch_motifs(collection="CORE", tax_group=taxon)


def _motif_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.glob("[!.]*") if unzipped_name(file).suffix.lower() in _MOTIF_SUFFIXES)
    if not files:
        raise FileNotFoundError(
            f"The folder {path} has no motif file, named with {examples(sorted(_MOTIF_SUFFIXES), 20)}."
        )
    return files


def _matrix(item: Any) -> np.ndarray:
    item = getattr(item, "counts", item)
    if isinstance(item, Mapping):
        item = pd.DataFrame(dict(item))
    if isinstance(item, pd.DataFrame):
        for table in (item, item.T):
            if set(table.columns) == set(BASES):
                return table[list(BASES)].to_numpy(dtype=float)
    matrix = np.atleast_2d(np.asarray(item, dtype=float))
    return matrix.T if len(matrix) == len(BASES) != matrix.shape[1] else matrix


def _with_unique_ids(motifs: Iterable[Motif]) -> list[Motif]:
    unique: dict[str, Motif] = {}
    repeats: dict[str, int] = {}
    for motif in motifs:
        earlier = unique.get(motif.id)
        if earlier and np.array_equal(earlier.probabilities, motif.probabilities):
            # CIS-BP repeats a motif for each of its TFs.
            unique[motif.id] = replace(earlier, tfs=tuple(dict.fromkeys(earlier.tfs + motif.tfs)))
            continue
        free_id = motif.id
        while free_id in unique:
            repeats[motif.id] = repeats.get(motif.id, 0) + 1
            free_id = f"{motif.id}-{repeats[motif.id]}"
        unique[free_id] = replace(motif, id=free_id) if earlier else motif
    if repeats:
        logger.info("Different motifs share an id, which was made unique: %s.", examples(repeats))
    return list(unique.values())


def _with_tfs(motifs: list[Motif], motif_to_tf: MotifToTf, columns: ColumnMap) -> list[Motif]:
    if isinstance(motif_to_tf, Mapping | pd.Series):
        rows = list(motif_to_tf.items())
    else:
        rows = read_table(motif_to_tf, _TF_TABLE, headerless=list(_TF_TABLE), renamed=columns).to_numpy().tolist()
    listed: dict[str, list[str]] = {}
    for motif, tfs in rows:
        names = listed.setdefault(str(motif), [])
        if isinstance(tfs, str):
            names.append(tfs)
        elif isinstance(tfs, Iterable):  # else it is a missing value
            names.extend(map(str, tfs))
    keys = [motif.id if motif.id in listed else motif.name for motif in motifs]
    unlisted = [motif.id for motif, key in zip(motifs, keys, strict=True) if key not in listed]
    if len(unlisted) == len(motifs):
        raise ValueError(f"motif_to_tf lists {examples(listed, 3)}, but none of the motifs: {examples(unlisted, 3)}.")
    if unlisted:
        logger.info("Motifs that motif_to_tf lacks keep the TFs in their names: %s.", examples(unlisted))
    return [
        replace(motif, tfs=split_tfs("::".join(listed[key]))) if key in listed else motif
        for motif, key in zip(motifs, keys, strict=True)
    ]
