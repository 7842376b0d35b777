from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.genome.overlap import overlaps_any
from somics._core.matrix.sets import FeatureSets
from somics._core.messages import check_alpha
from somics._core.parallel import threads
from somics._core.stats.enrichment import matched_tests
from somics._core.stats.matched import MatchedModel
from somics._formats.genome_files import Genome
from somics._formats.headers import ColumnMap
from somics._formats.peaks import PeakSets, read_peak_sets
from somics._formats.sequences import read_sequences
from somics._resolve.arguments import Data, Mods, copied
from somics._resolve.docs import shared_docs
from somics._resolve.features import region_coordinates, region_modalities
from somics._results.enrichment import REGIONS, enrichment_draft
from somics._results.groups import Groups, default_groupby, feature_groups
from somics._results.motifs import scanned_gc
from somics._store.calls import recorded
from somics._store.results import store
from somics._store.storable import short_hash


@recorded
@shared_docs
def enrich_regions(
    data: Data,
    regions: PeakSets,
    *,
    groupby: str | None = None,
    genome: Genome | None = None,
    library: str | None = None,
    columns: ColumnMap = None,
    alpha: float = 0.05,
    include_noise: bool = False,
    contig_aliases: Mapping[str, str] | None = None,
    mod: Mods = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    """Test groups of regions for overlap with named sets of intervals, such as ChIP peaks or GWAS loci.

    It is the ``"matched"`` test of :func:`somics.tl.enrich_motifs`, where a region is a hit if it shares a base with
    an interval of the set. GC content comes from `genome`, else from an earlier :func:`somics.tl.scan_motifs`.
    Regions whose sequence is not known are matched on length alone.

    Parameters
    ----------
    data
        An AnnData of regions, or a MuData.
    regions
        The sets by name, or files, which give their names. A set is a BED, narrowPeak, broadPeak or bedGraph file,
        a table or PyRanges with chromosome, start and end, a peak table of CLC or MACS, or a list of region names.
    groupby
        $region_groups
    genome
        The sequence, as for :func:`somics.tl.scan_motifs`.
    library
        A name for these sets together; results are kept per library. By default the sets' names, joined.
    columns
        What tables call ``chrom``, ``start`` and ``end``, if not by a usual name: ``{"start": "left"}``.
    alpha
        A pair is significant if its ``padj`` is under this.
    include_noise
        $include_noise
    contig_aliases
        $contig_aliases
    mod
        The modalities to test. By default all whose features are regions and have such groups.
    key
        $map_key
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if `copy` is set, else None. The tests are stored for each `groupby` and `library` in ``uns[key]`` of the
    modality, or of the MuData for linked metaclusters. Read them with :func:`somics.get.region_enrichment`.

    See Also
    --------
    somics.get.region_enrichment, somics.pl.enrichment

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> import pandas as pd
    >>> peaks = pd.DataFrame({"chrom": ["chr1"], "start": [0], "end": [500_000]})  # or the path of a BED file
    >>> som.tl.enrich_regions(mdata, {"my peaks": peaks}, groupby="metacluster")
    """
    check_alpha(alpha)
    data = copied(data) if copy else data
    among = region_modalities(data, mod)
    groupings = feature_groups(data, groupby or default_groupby(data, key), mod=mod, key=key, among=among)
    sets = read_peak_sets(regions, columns)
    label = {"library": library or _library_name(sorted(sets))}
    drafts = []
    for groups in groupings:
        background = groups.background()
        tested = groups.among(background, include_noise=include_noise)
        coordinates = region_coordinates(groups.adata).iloc[background]
        hits = [
            sp.csc_matrix(overlaps_any(coordinates, peaks, contig_aliases, name=f"the set {name!r}")[:, None])
            for name, peaks in sets.items()
        ]
        gc = _gc(data, groups, background, coordinates, genome, contig_aliases)
        with threads(n_jobs):
            length = (coordinates["end"] - coordinates["start"]).to_numpy()
            model = MatchedModel.fit(FeatureSets.of(*hits), length, gc)
            levels = matched_tests(tested, model=model, alpha=alpha)
        params = {
            "method": "matched",
            "alpha": alpha,
            "include_noise": include_noise,
            "n_matched_on_gc": np.count_nonzero(~np.isnan(gc)),
        }
        drafts.append(enrichment_draft(REGIONS, key, groups, list(sets), levels, params, label=label))
    store(data, drafts)
    return data if copy else None


def _library_name(names: list[str]) -> str:
    listed = ", ".join(names)
    return listed if len(names) <= 5 else f"{names[0]} and {len(names) - 1} more ({short_hash(listed)})"


def _gc(
    data: Data,
    groups: Groups,
    background: np.ndarray,
    coordinates: pd.DataFrame,
    genome: Genome | None,
    aliases: Mapping[str, str] | None,
) -> np.ndarray:
    if genome is None:
        return scanned_gc(data, groups.mod)[background]
    sequences = read_sequences(genome, groups.adata.var_names[background], coordinates, aliases)
    return np.where(sequences.lengths > 0, sequences.gc, np.nan)
