"""One matrix in every form that users bring."""

import anndata as ad
import dask.array as da
import h5py
import numpy as np
import scipy.sparse as sp
import zarr


def _unsorted(values, _):
    csr = sp.csr_matrix(values[:, ::-1])
    return sp.csr_matrix((csr.data, values.shape[1] - 1 - csr.indices, csr.indptr), shape=values.shape)


def _h5(values, folder):
    file = h5py.File(folder / "x.h5", "w")
    ad.io.write_elem(file, "X", values)
    return ad.io.sparse_dataset(file["X"]) if sp.issparse(values) else file["X"]


def _zarr(values, folder):
    group = zarr.open_group(folder / "x.zarr", mode="w")
    ad.io.write_elem(group, "X", sp.csr_matrix(values))
    return ad.io.sparse_dataset(group["X"])


STORAGE = {
    "dense": lambda values, _: values.astype(np.float32),
    "fortran64": lambda values, _: np.asfortranarray(values, dtype=np.float64),
    "float16": lambda values, _: values.astype(np.float16),
    "integer": lambda values, _: sp.csr_array(values.astype(np.int64)),
    "csc": lambda values, _: sp.csc_matrix(values),
    "unsorted": _unsorted,
    "h5 dense": _h5,
    "h5 csr": lambda values, folder: _h5(sp.csr_matrix(values), folder),
    "h5 csc": lambda values, folder: _h5(sp.csc_matrix(values), folder),
    "zarr": _zarr,
    "dask dense": lambda values, _: da.from_array(values, chunks=(70, 50)),
    "dask sparse": lambda values, _: da.from_array(values, chunks=(70, -1)).map_blocks(sp.csr_matrix),
}
