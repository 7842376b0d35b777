import gzip
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import somics as som
from somics._core.motifs.motif import Motif
from somics._core.motifs.tf_names import tf_genes, tf_names, tf_symbols

COUNTS = np.array([[10, 0, 0, 0], [1, 2, 3, 4], [0, 5, 5, 0], [0, 0, 1, 9], [2, 6, 1, 1]])


def rows(matrix, template="{row}"):
    lines = ("\t".join(map(str, row)) for row in matrix)
    return "\n".join(template.format(n=n + 1, base="ACGT"[n % 4], row=row) for n, row in enumerate(lines))


def formats(counts):
    shares = counts / counts.sum(axis=1, keepdims=True)
    return {
        "meme": f"MEME version 4\n\nMOTIF M1 Tf\nletter-probability matrix: w= {len(counts)}\n{rows(shares)}",
        "meme without w": f"MOTIF M1 Tf\n\nletter-probability matrix:\n{rows(shares)}\nURL http://example.org",
        "full meme": (
            f"MEME version 5\n****\nMOTIF M1 Tf\twidth =  5  sites = 10\n-----\nlog-odds matrix: alength= 4\n"
            f"{rows(-counts)}\n-----\nletter-probability matrix: alength= 4 nsites= 10 E= 1e-5\n{rows(shares)}\n-----\n"
        ),
        "jaspar": f">M1\tTf\n{rows(counts.T, '{base} [ {row} ]')}",
        "pfm": f">M1 Tf\n{rows(counts.T)}",
        "pcm": f">M1 Tf\n{rows(counts)}",
        "transfac": f"VV  all\n//\nAC  M1\nXX\nID  Tf\nP0  A  C  G  T\n{rows(counts, '{n:02}  {row}  N')}\nXX\n//",
        "transfac reordered": f"AC  M1\nNA  Tf\nPO  T  G  C  A\n{rows(counts[:, ::-1], '{n:02}  {row}')}",
        "homer": f">ACGTA\tTf(Zf)/Cell-ChIP-Seq/Homer\t6.1\t-100\n{rows(shares)}",
        "cisbp": f"TF\tT1\nTF Name\tTf\nMotif\tM1\nPos\tA\tC\tG\tT\n{rows(shares, '{n}\t{row}')}",
    }


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "motifs.txt").write_text(text, newline="")
        return som.io.read_motifs(tmp_path / "motifs.txt", **options)

    return read


@pytest.mark.parametrize("name", formats(COUNTS))
@pytest.mark.parametrize("counts", [COUNTS, COUNTS[:4]], ids=["wide", "square"])
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n") + "\r\n\r\n"])
def test_every_format_gives_the_same_matrix(read, name, counts, save):
    (motif,) = read(save(formats(counts)[name]))
    np.testing.assert_allclose(motif.probabilities, counts / 10)
    assert motif.tfs == ("Tf",)
    assert motif.n_sites == (20 if name in {"meme", "meme without w", "homer", "cisbp"} else 10)


def test_a_gzipped_bare_matrix_is_named_after_its_file(tmp_path):
    (tmp_path / "SRF.pfm.gz").write_bytes(gzip.compress(rows(COUNTS.T).encode()))
    assert som.io.read_motifs(tmp_path / "SRF.pfm.gz")[0].id == "SRF"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f">ok\n{rows(COUNTS)}\n>bad\n{rows(COUNTS - 1)}", "line 7: Motif 'bad' has negative values, as log-odds"),
        (f"MEME version 4\nMOTIF bad\nlog-odds matrix:\n{rows(COUNTS)}", "line 2: motif 'bad' has only log-odds"),
        (f"MOTIF bad\nMOTIF ok\nletter-probability matrix:\n{rows(COUNTS)}", "line 1: motif 'bad' has no matrix"),
        (f">bad\n>ok\n{rows(COUNTS)}", "line 1: motif 'bad' has no matrix"),
        ("AC  bad\nP0 A C G T\nXX\n//", "line 1: motif 'bad' has no matrix"),
        (f"MOTIF cut\nletter-probability matrix: w= 6\n{rows(COUNTS)}", "line 2: motif 'cut' has 5 rows, but w= 6"),
        ("MOTIF a\nletter-probability matrix:\n1 0 0 0\nNA 0 0 1\n1 0 0 0", "line 4: 'NA 0 0 1' interrupts"),
        (">a\nA [1 2]\nC [1 2]\nG [1]\nT [1 2]", "line 4: this matrix row has 1 numbers, not 2"),
        (">a\nA [1 2]\nC [1 2]\nG [1 2]", "line 2: a matrix needs A, C, G and T"),
        (">a\n" + "1 0 0 0\n" * 101, "line 1: Motif 'a' is 101 bases wide; the limit is 100"),
        (">chr1\nACGTACGT", "line 2: 'ACGTACGT' is not a matrix row"),
        ("", "line 1: the file holds no motifs"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=re.escape(f"motifs.txt, {message}")):
        read(text)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.sampled_from([text.encode() for text in formats(COUNTS).values()] + [b""]),
    st.integers(0, 200),
    st.integers(0, 40),
    st.binary(max_size=8) | st.sampled_from([b"\n", b"\n>", b"nan", b"1e999", b"\nMOTIF\n", b"\n//\n", b"\t", b"-"]),
)
def test_any_bytes_give_motifs_or_a_line(tmp_path_factory, text, start, n_cut, inserted):
    path = tmp_path_factory.getbasetemp() / "damaged.txt"
    path.write_bytes(text[:start] + inserted + text[start + n_cut :])
    try:
        motifs = som.io.read_motifs(path)
    except ValueError as error:
        assert re.search(r"damaged.txt, line \d+: ", str(error))
    else:
        for motif in motifs:
            np.testing.assert_allclose(motif.probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    "matrix",
    [COUNTS, COUNTS.T, COUNTS / 10, COUNTS.tolist(), pd.DataFrame(COUNTS[:, ::-1], columns=list("TGCA"))],
)
def test_a_mapping_names_its_factors(matrix):
    (motif,) = som.io.read_motifs({"Fos::Jun": matrix})
    np.testing.assert_allclose(motif.probabilities, COUNTS / 10)
    assert motif.tfs == ("Fos", "Jun")
    assert som.io.read_motifs([motif]) == [motif]


def test_repeats_are_merged_and_clashes_renamed(read):
    motifs = read(f">M1 A\n{rows(COUNTS)}\n>M1 B\n{rows(COUNTS)}\n>M1 C\n{rows(COUNTS[::-1])}")
    assert [(motif.id, motif.tfs) for motif in motifs] == [("M1", ("A", "B")), ("M1-1", ("C",))]


@pytest.mark.parametrize(
    ("name", "tfs"),
    [
        ("Pou5f1::Sox2", ("Pou5f1", "Sox2")),
        ("ANDR_MOUSE.H11MO.0.A", ("ANDR",)),
        ("AHR.H12CORE.0.P.B", ("AHR",)),
        ("GATA3(Zf)/iTreg-Gata3-ChIP-Seq(GSE20898)/Homer", ("GATA3",)),
        ("Arnt:Ahr(bHLH)", ("Arnt", "Ahr")),
        ("Nkx2.1(Homeobox)", ("Nkx2-1",)),
        ("NKX2-1", ("NKX2-1",)),
        ("TFAP2A(var.2)", ("TFAP2A",)),
        ("(Tfap2a)_(Mus_musculus)_(DBD_0.99)", ("Tfap2a",)),
        ("tf_7", ("tf_7",)),
        ("Su(H)", ("Su(H)",)),
        ("E(spl)m3-HLH", ("E(spl)m3-HLH",)),
        ("l(3)neo38", ("l(3)neo38",)),
    ],
)
def test_factors_in_names(name, tfs):
    assert tf_names("M1", name) == tfs


def test_a_table_or_mapping_replaces_the_factors(tmp_path):
    (tmp_path / "tfs.csv").write_text("My motifs\n\nMotif;TF\none;Ar\none;Pgr\n")
    library = {"one": COUNTS, "two": COUNTS}
    frame = pd.DataFrame({"motif": ["one"], "tf": ["Ar::Pgr"]})
    for table in (tmp_path / "tfs.csv", frame, {"one": ["Ar", "Pgr"]}):
        assert [motif.tfs for motif in som.io.read_motifs(library, motif_to_tf=table)] == [("Ar", "Pgr"), ("two",)]
    with pytest.raises(ValueError, match="'other', but none of the motifs: 'one'"):
        som.io.read_motifs(library, motif_to_tf={"other": "Ar"})


def test_public_collections_agree_across_formats(data_dir):
    folder = data_dir / "motifs"
    table = folder / "HOCOMOCOv11_core_annotation_MOUSE_mono.tsv"
    meme = som.io.read_motifs(folder / "HOCOMOCOv11_core_MOUSE_mono_meme_format.meme", motif_to_tf=table)
    transfac = {motif.id: motif for motif in som.io.read_motifs(folder / "HOCOMOCOv11_full_MOUSE.transfac")}
    assert (len(meme), len(transfac), len(som.io.read_motifs(folder / "Homer_motifs.homer"))) == (358, 531, 332)
    assert {motif.id: motif.tfs for motif in meme}["ANDR_MOUSE.H11MO.0.A"] == ("Ar",)
    for motif in meme:  # the second file has rounded counts, and some motifs on the other strand
        strands = transfac[motif.id].probabilities, transfac[motif.id].probabilities[::-1, ::-1]
        assert min(np.abs(motif.probabilities - strand).max() for strand in strands) < 2 / motif.n_sites


def test_jaspar_by_name():
    motifs = som.io.read_motifs("jaspar")
    assert len(motifs) >= 879
    assert next(motif for motif in motifs if motif.id.startswith("MA0004")).consensus == "CACGTG"
    assert "Su(H)" in {tf for motif in som.io.read_motifs("jaspar:insects") for tf in motif.tfs}


def test_only_early_jaspar_motifs_number_their_variants():
    assert tf_names("MA0071.1", "RORA_1") == ("RORA",)
    assert tf_names("MA1020.1", "PHYPADRAFT_64121") == ("PHYPADRAFT_64121",)


@pytest.mark.parametrize("letters", ["ATCTC", "ACGT"])
def test_encodes_rows_start_with_the_consensus(read, letters):
    shares = COUNTS[: len(letters)] / 10
    text = "".join(f"{letter} {' '.join(map(str, row))}\n" for letter, row in zip(letters, shares, strict=True))
    (motif,) = read(f">SIX5_disc1 SIX5_GM12878_encode\n{text}")
    np.testing.assert_allclose(motif.probabilities, shares)
    assert motif.tfs == ("SIX5",)


def test_a_folder_of_scenic_clusters_with_its_table(tmp_path):
    (tmp_path / "cluster_1.2.cb").write_text(f">db__B1\n{rows(COUNTS)}\n>db__B2\n{rows(COUNTS[:4])}")
    (tmp_path / "db__A1.cb").write_text(f">db__A1\n{rows(COUNTS)}")
    (tmp_path / "motifs.tbl").write_text("#motif_id\tmotif_name\tgene_name\ndb__A1\tA1\tAbc\ncluster_1.2\tB1\tDef\n")
    motifs = som.io.read_motifs(tmp_path, motif_to_tf=tmp_path / "motifs.tbl")
    assert {motif.id: motif.tfs for motif in motifs} == {"db__B1": ("Def",), "db__B2": ("Def",), "db__A1": ("Abc",)}


def genes_of(names, genes):
    motifs = [Motif(name, name, tf_names(name, name), COUNTS) for name in names]
    pairs = tf_genes(motifs, pd.DataFrame({"name": genes}))
    return {names[motif]: genes[gene] for motif, gene in pairs.to_numpy()}


def test_hocomocos_names_find_their_genes():
    genes = {"GCR": "Nr3c1", "COE1": "Ebf1", "HXA9": "Hoxa9", "P53": "Trp53", "ZN143": "Zfp143", "CTCF": "Ctcf"}
    expected = {f"{entry}_MOUSE.H11MO.0.A": gene for entry, gene in genes.items()}
    assert genes_of(list(expected), list(expected.values())) == expected
    assert tf_symbols(som.io.read_motifs({"GCR_HUMAN.H11MO.0.A": COUNTS})[0]) == ("NR3C1",)


def test_a_whole_name_that_is_a_gene_is_not_cut():
    assert genes_of(["mod(mdg4)"], ["mod", "mod(mdg4)"]) == {"mod(mdg4)": "mod(mdg4)"}


def test_a_fly_tf_does_not_take_the_gene_of_another_case():
    with pytest.warns(UserWarning, match="1 of 2 TFs .* 'dl'"):
        assert genes_of(["dl", "Su(H)"], ["Dl", "Su(H)"]) == {"Su(H)": "Su(H)"}


def test_filtered_genes_explain_missing_tfs_but_a_whole_genome_does_not():
    tfs = [f"TF{number}" for number in range(100)]
    others = [f"G{number}" for number in range(30_000)]
    with warnings.catch_warnings(action="error"):
        assert len(genes_of(tfs, tfs[:10] + others[:2_000])) == 10
    with pytest.warns(UserWarning, match="20 of 100 TFs .* 'TF80'"):
        genes_of(tfs, tfs[:80] + others)


@pytest.mark.parametrize("species", ["HUMAN", "MOUSE"])
def test_hocomoco_without_its_table_agrees_with_its_table(data_dir, species):
    motifs = som.io.read_motifs(data_dir / f"motifs/HOCOMOCOv11_core_{species}_mono_meme_format.meme")
    table = pd.read_table(data_dir / f"motifs/HOCOMOCOv11_core_annotation_{species}_mono.tsv", index_col=0).iloc[:, 0]
    genes = table.unique()
    pairs = tf_genes(motifs, pd.DataFrame({"name": genes})).to_numpy()
    found = {motifs[motif].id: genes[gene] for motif, gene in pairs if motifs[motif].id in table}
    assert found == {motif.id: table[motif.id] for motif in motifs if motif.id in table}
