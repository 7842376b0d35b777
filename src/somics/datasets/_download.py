"""Public data, downloaded once and checked against its checksum."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from anndata import AnnData
from mudata import MuData

from somics._core.messages import check_choice
from somics.datasets._cache import fetch
from somics.io import read_genes

_SNARE = (
    "https://raw.githubusercontent.com/PeterZZQ/scMoMaT/dbd954de4b1be415cdea543baf2856df0fda6992/"
    "data/real/MOp_5batches/"
)
_GREAT = "https://raw.githubusercontent.com/jokergoo/rGREAT/f5c3ad1bbf46485bac2fbc9dc05a3051e974cafa/inst/extdata/"
_SHA256 = {
    "GxC1.npz": "44e48e6243954feafe0541f33b6b116093ca1ed4a25fc2f3ca146d89d1ab1bab",
    "RxC1.npz": "59d6f46dc4e908194bfc859b7773bc666d96ab74d9386b0a8f92d6b29dfcacf7",
    "genes.txt": "9d722d1d281f5ff152dc8a1fb257fec883b8aa28ea3f4f79783d0595dd8b4833",
    "meta_c1.csv": "05ea13be8042f66ee51516ccf9fd28ca43972498a69748a9e89b5b1ca280b037",
    "regions.txt": "d77319b1ad8a51af2c97ffa5d23d5458e95356b1926e9ae4e0ab821cc7e492a3",
    "GREATv4.genes.hg19.tsv.gz": "259eafcb166e66d20cf20f2ddc8438dfe877ab569643d7c88d6aba2394c47fab",
    "GREATv4.genes.hg38.tsv.gz": "17f8b94ce0c1b086e95804c26691729d6767de175c68fbb0dfa4b1e46ad3ef1a",
    "GREATv4.genes.mm10.tsv.gz": "3394d060e4bb27a1e57034134e2595013ea4f92a08f463d7499a542e4092a147",
}


def snare_cortex() -> MuData:
    """Return SNARE-seq of the adult mouse cortex: RNA and accessibility of the same 10,309 nuclei, on mm10.

    The data are by Chen, Lake and Zhang (2019; GEO GSE126074), with the features and labels chosen for scMoMaT
    (https://github.com/PeterZZQ/scMoMaT, MIT licence). They are downloaded once, to the folder in the environment
    variable `SOMICS_DATA` or else to the user's cache folder.

    Returns
    -------
    Raw counts of 1,677 genes (`rna`) and 25,734 peaks (`atac`). The `obs` of the MuData and of both modalities has

    `cell_type`
        15 types; `Mis` stands for miscellaneous.
    `Ident`
        23 finer clusters.
    `Batch`
        12 libraries.
    """
    cells = pd.read_csv(_fetch(_SNARE, "meta_c1.csv"), index_col=0).rename(columns={"cluster (remapped)": "cell_type"})
    obs = cells[["Batch", "Ident", "cell_type"]].astype("category")
    mdata = MuData({"rna": _counts("GxC1.npz", "genes.txt", obs), "atac": _counts("RxC1.npz", "regions.txt", obs)})
    mdata.obs = obs
    return mdata


def tss(build: str) -> pd.DataFrame:
    """Return the transcription start sites that GREAT 4 uses, for :func:`somics.tl.link`.

    The tables are by McLean et al. (2010), as rGREAT ships them (https://github.com/jokergoo/rGREAT, MIT licence).
    They are downloaded once, to the folder in the environment variable `SOMICS_DATA` or else to the user's cache
    folder.

    Parameters
    ----------
    build
        `"hg19"`, `"hg38"` or `"mm10"`.

    Returns
    -------
    The genes, as :func:`somics.io.read_genes` returns them.
    """
    check_choice("build", build, ("hg19", "hg38", "mm10"))
    return read_genes(_fetch(_GREAT, f"GREATv4.genes.{build}.tsv.gz"))


def _counts(matrix: str, features: str, obs: pd.DataFrame) -> AnnData:
    counts = sp.csr_matrix(sp.load_npz(_fetch(_SNARE, matrix)).T, dtype=np.float32)
    names = _fetch(_SNARE, features).read_text(encoding="utf-8").split()
    return AnnData(counts, obs=obs.copy(), var=pd.DataFrame(index=names))


def _fetch(base_url: str, name: str) -> Path:
    return fetch(base_url + name, sha256=_SHA256[name])
