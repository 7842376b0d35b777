import shutil

import mudata
import pandas as pd
import pytest

import somics as som

MM10 = "GREATv4.genes.mm10.tsv.gz"
pytestmark = pytest.mark.usefixtures("served")


def test_snare_cortex_from_a_filled_cache(data_dir, cache, tmp_path):
    for path in (data_dir / "snare_cortex/upstream").iterdir():
        shutil.copyfile(path, cache / path.name)
    mdata = som.datasets.snare_cortex()

    expected = mudata.read_h5mu(data_dir / "snare_cortex/snare_cortex_mm10.h5mu")
    pd.testing.assert_frame_equal(mdata.obs.astype(str), expected.obs.astype(str))
    for name, adata in expected.mod.items():
        assert (mdata[name].X != adata.X).nnz == 0
        assert list(mdata[name].var_names) == list(adata.var_names)
        assert list(mdata[name].obs["cell_type"]) == list(adata.obs["cell_type"])
    mdata.write(tmp_path / "snare.h5mu")


@pytest.mark.parametrize(("build", "n_genes"), [("hg19", 18_549), ("hg38", 18_777), ("mm10", 21_395)])
def test_tss_is_downloaded_once(data_dir, cache, served, build, n_genes):
    name = f"GREATv4.genes.{build}.tsv.gz"
    shutil.copyfile(data_dir / "annotation" / name, served / name)
    genes = som.datasets.tss(build)
    assert len(genes) == n_genes

    (served / name).unlink()
    pd.testing.assert_frame_equal(som.datasets.tss(build), som.io.read_genes(data_dir / "annotation" / name))


def test_a_damaged_copy_is_replaced(data_dir, cache, served):
    shutil.copyfile(data_dir / "annotation" / MM10, served / MM10)
    (cache / MM10).write_bytes(b"cut short")
    assert len(som.datasets.tss("mm10")) == 21_395


def test_a_download_with_another_checksum_is_not_kept(cache, served):
    (served / MM10).write_bytes(b"something else")
    with pytest.raises(ValueError, match="SHA256"):
        som.datasets.tss("mm10")
    assert not list(cache.iterdir())


def test_a_failed_download_says_where_to_put_the_file(cache):
    with pytest.raises(OSError, match=f"put that file in {cache}"):
        som.datasets.tss("mm10")


def test_an_unknown_build_lists_the_known_ones(cache):
    with pytest.raises(ValueError, match="'hg19', 'hg38', 'mm10'"):
        som.datasets.tss("mm39")
