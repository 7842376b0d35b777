from collections.abc import Mapping
from os import PathLike

import pandas as pd

from somics._core.messages import examples, logger
from somics._core.motifs.scan import scan
from somics._core.motifs.scores import ScoreMatrix
from somics._core.parallel import threads
from somics._formats.background import Background, read_background
from somics._formats.builds import jaspar_taxon
from somics._formats.genome_files import Genome
from somics._formats.motifs import MotifSource, MotifToTf, is_jaspar, read_motifs
from somics._formats.sequences import read_sequences
from somics._resolve.arguments import Data, Mods, copied
from somics._resolve.docs import shared_docs
from somics._resolve.features import regions_to_scan
from somics._results.motifs import scan_draft
from somics._store.calls import recorded
from somics._store.results import store


@recorded
@shared_docs
def scan_motifs(
    data: Data,
    genome: Genome,
    motifs: MotifSource,
    *,
    threshold: float = 1e-4,
    background: Background | None = None,
    motif_to_tf: MotifToTf | None = None,
    contig_aliases: Mapping[str, str] | None = None,
    mod: Mods = None,
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    r"""Find the sites of motifs in regions, on both strands, with FIMO's scores and exact p-values.

    A window :math:`x` scores :math:`\sum_i \log_2 (q_{i,x_i} / b_{x_i})`, where :math:`b` is the background and
    :math:`q_i = (n p_i + 0.1\,b) / (n + 0.1)` for a motif :math:`p` made from :math:`n` sites. Its p-value is the
    chance that a window drawn from the background scores as much. Windows that hold an N are not scored.

    Parameters
    ----------
    data
        An AnnData of regions, or a MuData. No map is needed.
    genome
        A FASTA file (plain, gzip or bgzip; an index is used if it is there), a 2bit file, or a mapping from names to
        sequences. It holds either contigs, or one record per region, named like it.
    motifs
        A motif file, ``"jaspar"``, or anything else that :func:`somics.io.read_motifs` takes or returns.
        ``"jaspar"`` is the collection for vertebrates, unless the genome's file name or its chromosomes show an insect,
        a nematode, a fungus or a plant. ``"jaspar:plants"`` and the like choose one.
    threshold
        A site is a window with a p-value under this.
    background
        A MEME background file, the frequencies of A, C, G and T, or ``"uniform"``. By default those of the regions.
        They are averaged over both strands.
    motif_to_tf
        The TFs of the motifs, as in :func:`somics.io.read_motifs`.
    contig_aliases
        $contig_aliases
    mod
        The modalities to scan. By default all whose features are regions.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if `copy` is set, else None. Read the sites with :func:`somics.get.motif_sites`. Each modality gets:

    ``varm["motifs"]``
        Sparse regions × motifs: :math:`-\log_{10} p` of the best site.
    ``var["motifs_scanned"]``
        False for regions that the genome lacks or that are all N. They take no part in enrichment.
    ``uns["motifs"]``
        The ``background``, the matrices, and the table ``motifs``: ``id``, ``name``, ``tfs``, ``width``, and
        ``too_short`` for a motif that cannot reach the threshold.
    ``varm["motif_sites"]``, ``varm["motif_stretches"]``, ``varm["motif_regions"]``
        The packed sites; the runs of known bases; each region's ``start``, ``length`` and ``gc``.

    See Also
    --------
    somics.get.motif_sites, somics.tl.regulators, somics.tl.network

    Examples
    --------
    >>> mdata = som.datasets.simulate(directory=".")
    >>> som.tl.scan_motifs(mdata, "genome.fa", "motifs.meme")
    """
    if not 0 < threshold <= 1:
        raise ValueError(f"threshold is a p-value, above 0 and at most 1, not {threshold!r}.")
    data = copied(data) if copy else data
    chosen = regions_to_scan(data, mod)
    if isinstance(motifs, str) and is_jaspar(motifs) and ":" not in motifs:
        contigs = {name for _, regions in chosen.values() if regions is not None for name in regions["chrom"].unique()}
        motifs = f"jaspar:{jaspar_taxon(genome, contigs)}"
        logger.info("Scanning for the motifs of %r.", motifs)
    library = read_motifs(motifs, motif_to_tf=motif_to_tf)
    given = None if background is None else read_background(background)
    files = {"genome": genome, "motifs": motifs, "background": background}
    params = {name: path for name, path in files.items() if isinstance(path, str | PathLike)}

    drafts = []
    for name, (adata, regions) in chosen.items():
        sequences = read_sequences(genome, adata.var_names, regions, contig_aliases)
        frequencies = sequences.base_frequencies() if given is None else given
        matrices = [ScoreMatrix.from_motif(motif, frequencies) for motif in library]
        with threads(n_jobs):
            found = scan(sequences, matrices, frequencies, threshold)
        if too_short := [motif.id for motif, reached in zip(library, found.reachable, strict=True) if not reached]:
            logger.info("%d motifs are too short to reach p < %g: %s.", len(too_short), threshold, examples(too_short))
        starts = pd.Series(0 if regions is None else regions["start"].to_numpy(), index=adata.var_names)
        settings = {**params, "threshold": float(threshold)}
        drafts.append(scan_draft(name, starts, sequences, library, matrices, frequencies, found, settings))
    store(data, drafts)
    return data if copy else None
