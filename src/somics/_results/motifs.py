"""A motif scan, read back for the regions that are present now."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData

from somics._core.messages import examples
from somics._core.motifs.motif import Motif
from somics._core.motifs.scan import Scan
from somics._core.motifs.scores import ScoreMatrix
from somics._core.motifs.sequences import Sequences
from somics._core.motifs.shuffle import count_dinucleotides, independent_dinucleotides
from somics._core.motifs.sites import Sites, qvalues, windows_by_group
from somics._core.motifs.tf_names import split_tfs
from somics._core.network.bound_sites import MotifScan
from somics._resolve.arguments import Data, Mods, modalities
from somics._resolve.features import region_coordinates
from somics._store.results import Draft, Result, has_run, require_by_modality

STEP = "scan_motifs"
KEY = "motifs"
SCANNED = "motifs_scanned"
_SITES = "motif_sites"
_STRETCHES = "motif_stretches"
_REGIONS = "motif_regions"
_DINUCLEOTIDES = "motif_dinucleotides"


@dataclass(frozen=True)
class StoredScan:
    """One modality's scan. A motif's code is its position in `ids`, and a region's is its position in `var`."""

    adata: AnnData
    result: Result

    @property
    def mod(self) -> str:
        """The modality's name."""
        return self.result.holder

    @property
    def table(self) -> pd.DataFrame:
        """`id`, `name`, `tfs`, `width`, `n_sites`, `scale`, `offset` and `too_short` of each motif."""
        return self.result["motifs"]

    @cached_property
    def ids(self) -> pd.Index:
        """The motifs' ids."""
        return pd.Index(self.table["id"].astype(str), name="motif")

    @cached_property
    def motifs(self) -> list[Motif]:
        """The motifs that were scanned for."""
        columns = (self.table[column].tolist() for column in ("id", "name", "tfs", "n_sites"))
        return [
            Motif(motif_id, name, split_tfs(tfs), probabilities, n_sites)
            for motif_id, name, tfs, n_sites, probabilities in zip(*columns, self._split("probabilities"), strict=True)
        ]

    @cached_property
    def matrices(self) -> list[ScoreMatrix]:
        """The integer matrices that the stored scores refer to."""
        return list(map(ScoreMatrix, self._split("weights"), self.table["scale"], self.table["offset"]))

    @property
    def regions(self) -> pd.DataFrame:
        """`start`, `length` (known bases; 0 if it was not scanned) and `gc` of each region."""
        return self.adata.varm[_REGIONS]

    @property
    def scanned(self) -> np.ndarray:
        """Whether each region was scanned."""
        return self.regions["length"].to_numpy() > 0

    @property
    def best(self) -> sp.csr_matrix:
        """Regions × motifs: -log10 p of the best site."""
        return sp.csr_matrix(self.adata.varm[KEY])

    @property
    def dinucleotides(self) -> np.ndarray:
        """Regions × 16 counts. Format 1 holds only each region's GC content, which then stands in for them."""
        if _DINUCLEOTIDES in self.result.owns["varm"]:
            return np.asarray(self.adata.varm[_DINUCLEOTIDES])
        return independent_dinucleotides(self.regions["length"].to_numpy(), self.regions["gc"].to_numpy())

    def require_sites(self) -> sp.csr_matrix:
        """Return `best`, or say that it is empty."""
        if not self.best.nnz:
            raise ValueError("`scan_motifs` found no site. Check the genome and the motifs, or raise `threshold`.")
        return self.best

    def for_binding(self) -> MotifScan:
        """Return the scan as the model of binding takes it."""
        coordinates = region_coordinates(self.adata)
        return MotifScan(
            best=self.best,
            packed_sites=sp.csr_matrix(self.adata.varm[_SITES]),
            dinucleotides=self.dinucleotides,
            widths=(coordinates["end"] - coordinates["start"]).to_numpy(),
            matrices=self.matrices,
            background=self.result["background"],
            threshold=self.result.params["threshold"],
        )

    def codes(self, motifs: str | Iterable[str]) -> np.ndarray:
        """Return the codes of motifs, each given by its id, else by its name or a TF in any case."""
        codes: list[int] = []
        for wanted in [motifs] if isinstance(motifs, str) else motifs:
            found = [self.ids.get_loc(wanted)] if wanted in self.ids else self._by_name.get(wanted.casefold())
            if not found:
                raise KeyError(f"No motif {wanted!r} was scanned for. There are {examples(self.ids)}.")
            codes += found
        return np.unique(np.array(codes, dtype=int))

    def sites(self, motifs: np.ndarray | None = None, regions: np.ndarray | None = None) -> Sites:
        """Return the sites of some motif codes. With `regions`, `Sites.region` is a position in that array."""
        packed = sp.csr_matrix(self.adata.varm[_SITES])
        return Sites.unpack(packed if regions is None else packed[regions], len(self.ids), motifs)

    def sites_of_pairs(self, region: np.ndarray, motif: np.ndarray) -> Sites:
        """Return the sites of each motif code in its region. `Sites.region` is the position of the pair."""
        return Sites.of_pairs(sp.csr_matrix(self.adata.varm[_SITES]), len(self.ids), region, motif)

    def site_table(self, sites: Sites, regions: np.ndarray) -> pd.DataFrame:
        """Return sites with names and coordinates. `Sites.region` is a position in `regions`."""
        position = regions[sites.region]
        start = self.regions["start"].to_numpy()[position] + sites.offset
        width = self.table["width"].to_numpy()
        return pd.DataFrame(
            {
                "region": self.adata.var_names[position].astype(str),
                "motif": self.ids[sites.motif],
                "start": start,
                "end": start + width[sites.motif],
                "strand": pd.Index(["+", "-"])[sites.reverse.view(np.uint8)],
                "score": sites.log_odds(self.matrices),
                "pval": self.pvalues(sites),
                "mod": pd.Index([self.mod]).repeat(len(sites)),
            },
            copy=False,
        )

    def pvalues(self, sites: Sites) -> np.ndarray:
        """Return the p-values of sites."""
        return sites.pvalues(self.matrices, self.result["background"], self.result.params["threshold"])

    def regions_with_site(self, members: sp.csr_array, regions: np.ndarray, max_qval: float) -> np.ndarray:
        """Return groups × motifs: the regions with a site under `max_qval`, for `members` of groups × `regions`."""
        shape = (members.shape[0], self.adata.n_vars)
        of_all_regions = sp.csr_array((members.data, regions[members.indices], members.indptr), shape=shape)
        sites, group, qvalues = self.grouped_sites(of_all_regions)
        return sites.count_regions(group, qvalues < max_qval, shape=(members.shape[0], len(self.ids)))

    def grouped_sites(
        self, members: sp.csr_matrix, motifs: np.ndarray | None = None
    ) -> tuple[Sites, np.ndarray, np.ndarray]:
        """Return the sites of groups × regions, with the group and the q-value of each.

        `Sites.region` is a position in `members.indices`, so a site comes once for each group of its region.
        """
        sites = self.sites(motifs, members.indices)
        group_of_member = np.repeat(np.arange(members.shape[0]), np.diff(members.indptr))
        groups = group_of_member[sites.region]
        stretches = sp.csr_matrix(self.adata.varm[_STRETCHES])
        windows = windows_by_group(members, stretches, self.table["width"].to_numpy())
        # Each motif in each group is a family of tests, with one test for every window that the motif fits in.
        families = groups * len(self.ids) + sites.motif
        return sites, groups, qvalues(families, sites.score, self.pvalues(sites), windows.ravel())

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        codes: dict[str, list[int]] = {}
        for code, motif in enumerate(self.motifs):
            for name in (motif.name, *motif.tfs):
                codes.setdefault(name.casefold(), []).append(code)
        return codes

    def _split(self, name: str) -> list[np.ndarray]:
        """Cut an array that holds all motifs' positions, end to end, into one for each motif."""
        ends = np.cumsum(self.table["width"].to_numpy())
        return np.split(self.result[name], ends[:-1])


def stored_scans(data: Data, mod: Mods = None) -> dict[str, StoredScan]:
    """Return the scans of the chosen modalities; by default, of all that have one."""
    scanned = require_by_modality(data, STEP, KEY, mod)
    return {name: StoredScan(modalities(data)[name], result) for name, result in scanned.items()}


def has_scan(data: Data, mod: str) -> bool:
    """Whether a modality's regions were scanned for motifs."""
    return has_run(data, STEP, mod, KEY)


def scanned_gc(data: Data, mod: str) -> np.ndarray:
    """Return each region's GC content as the scan found it: NaN where it was skipped, or if there is no scan."""
    adata = modalities(data)[mod]
    if not has_scan(data, mod):
        return np.full(adata.n_vars, np.nan)
    regions: pd.DataFrame = adata.varm[_REGIONS]
    return regions["gc"].where(regions["length"] > 0).to_numpy()


def scan_draft(
    mod: str,
    starts: pd.Series,
    sequences: Sequences,
    motifs: Sequence[Motif],
    matrices: Sequence[ScoreMatrix],
    background: np.ndarray,
    scan: Scan,
    params: Mapping[str, Any],
) -> Draft:
    """Lay out a scan. `starts` is the coordinate of each sequence's first base, indexed like `var`."""
    rows = [
        (motif.id, motif.name, "::".join(motif.tfs), motif.width, motif.n_sites, matrix.scale, matrix.offset)
        for motif, matrix in zip(motifs, matrices, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["id", "name", "tfs", "width", "n_sites", "scale", "offset"])
    content = {
        "motifs": table.assign(too_short=~scan.reachable),
        "probabilities": np.concatenate([motif.probabilities for motif in motifs]),
        "weights": np.concatenate([matrix.weights for matrix in matrices]),
        "background": background,
        "n_sites": scan.sites.nnz,
    }
    varm = {
        KEY: scan.best,
        _SITES: scan.sites,
        _STRETCHES: sequences.stretches,
        _DINUCLEOTIDES: count_dinucleotides(sequences),
        _REGIONS: pd.DataFrame({"start": starts, "length": sequences.lengths, "gc": sequences.gc}),
    }
    var = {SCANNED: sequences.lengths > 0}
    return Draft(step=STEP, key=KEY, holder=mod, params=params, content=content, varm=varm, var=var)
