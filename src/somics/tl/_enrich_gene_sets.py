import numpy as np
import pandas as pd
import scipy.sparse as sp

from somics._core.genome.symbols import match_genes, report_lost_names
from somics._core.messages import MissingStepError, examples, logger, warn
from somics._core.parallel import threads
from somics._core.stats.overlap import overlap_tests
from somics._formats.gene_sets import GeneSets, read_gene_sets
from somics._formats.headers import ColumnMap
from somics._resolve.arguments import Data, Mods, PerMod, copied, describe, for_modality
from somics._resolve.docs import shared_docs
from somics._resolve.features import gene_identifiers, holds_regions
from somics._results.gene_sets import gene_sets_draft
from somics._results.groups import LINKED, Groups, feature_groups
from somics._results.links import links_from
from somics._store.calls import recorded
from somics._store.results import store


@recorded
@shared_docs
def enrich_gene_sets(
    data: Data,
    gene_sets: GeneSets,
    *,
    groupby: str = "metacluster",
    library: str | None = None,
    columns: ColumnMap = None,
    min_size: int = 2,
    max_size: int | None = None,
    match_links: bool = True,
    include_noise: bool = False,
    mod: Mods = None,
    gene_symbols: PerMod[str | None] = None,
    key: str = "som",
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    r"""Test groups of genes, or the linked genes of groups of regions, for an excess of each gene set.

    With :math:`N` genes in the background, :math:`K` of them in the set and :math:`n` in the group, an overlap of
    :math:`k` has Fisher's one-sided

    .. math:: p = \sum_{i \ge k} \binom{K}{i} \binom{N - K}{n - i} \Big/ \binom{N}{n}.

    The background is the genes that could have been chosen: those on the map, those linked to any region, or those
    with a value in the column. Each gene counts once. All groups and sets of a modality are adjusted as one family.

    A gene with many regions falls into many groups of regions, which Fisher's test mistakes for enrichment. For such
    groups the adjusted p-value therefore comes from ``pval_matched``, in which :math:`K` is raised to the size of a set
    of average genes with the same expected overlap.

    Parameters
    ----------
    data
        Genes, or regions that :func:`~somics.tl.link` has linked to genes.
    gene_sets
        The result of :func:`~somics.io.read_gene_sets`, or anything that it takes.
    groupby
        ``"metacluster"``, ``"linked"``, ``"unit"``, or a boolean or categorical ``var`` column, which needs no map.
        ``"tensor_direction"`` tests the up and the down features of a tensor selection apart, and
        ``"tensor_loadings"`` :ref:`both ends of each factor <factor-enrichment>`.
    library
        The name to keep the results under; by default the file's, or ``"gene_sets"``.
    columns
        What a table of sets calls ``source`` (the set) and ``target`` (the gene), if not by a usual name.
    min_size, max_size
        Test only the sets with so many genes in the background.
    match_links
        Whether to allow for each gene's number of links. If not, ``padj`` always comes from Fisher's p-value.
    include_noise
        $include_noise
    mod
        The modalities whose features are grouped; by default, all that have genes or links to genes.
    gene_symbols
        A ``var`` column that names genes as the sets do. ``var_names`` and the usual columns are always tried.
    key
        $map_key
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if ``copy=True``, else None. Sets:

    ``uns[key]`` of the modality, or of the MuData where links are used
        The tests, for each library and `groupby`. Read them with :func:`~somics.get.gene_set_enrichment`.

    See Also
    --------
    somics.get.gene_set_enrichment, somics.pl.enrichment

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> sets = {"cascade": ["Tf1", "Tf2", "Tf4"]}  # or the path of a GMT file
    >>> som.tl.enrich_gene_sets(mdata, sets, library="mine")
    >>> tests = som.get.gene_set_enrichment(mdata, library="mine", genes=True)
    """
    data = copied(data) if copy else data
    all_genes = _gene_groups(data, groupby, mod, key)
    table = read_gene_sets(gene_sets, columns=columns)
    params = {
        "library": library or table.attrs["library"],
        "min_size": min_size,
        "max_size": max_size,
        "match_links": match_links,
        "include_noise": include_noise,
    }
    term_codes, terms = pd.factorize(table["source"].astype(str))
    name_codes, names = pd.factorize(table["target"].astype(str))
    named = sp.csr_array((np.ones(len(table), dtype=bool), (term_codes, name_codes)))
    drafts = []
    problems = []
    for all_groups in all_genes:
        genes = all_groups.testable(include_noise)
        sets = named @ _find_genes(names, genes, for_modality(data, gene_symbols, genes.mod))
        sizes = sets.sum(axis=1)
        tested = (sizes >= max(min_size, 1)) & (sizes <= (np.inf if max_size is None else max_size))
        if problem := _why_untestable(all_groups, names, sizes, tested):
            problems.append(problem)
            continue
        n_links = genes.n_links[genes.universe] if match_links and genes.n_links is not None else None
        with threads(n_jobs):
            tests = overlap_tests(genes.members[:, genes.universe], sets[tested], n_links)
        drafts.append(gene_sets_draft(data, key, genes, terms[tested], sets[tested], tests, params))
        if genes.names.empty:
            warn(f"All groups of {describe(genes.label['mod'])} are empty or noise; `include_noise=True` tests noise.")
    if problems and (mod is not None or not drafts):
        raise ValueError(problems[0])
    for problem in problems:
        warn(f"Skipped a modality. {problem}")
    store(data, drafts)
    return data if copy else None


def _gene_groups(data: Data, groupby: str, mod: Mods, key: str) -> list[Groups]:
    """Return the groups as genes, which for regions means following their links."""
    found = []
    unlinked = []
    for groups in feature_groups(data, groupby, mod=mod, key=key):
        if groupby == LINKED:
            found.append(groups.target_side())
        elif not holds_regions(groups.adata, groups.mod):
            found.append(groups)
        elif links := links_from(data, key, groups.mod):
            found.extend(map(groups.through, links))
        else:
            unlinked.append(groups.mod)
    if unlinked and (mod is not None or not found):
        raise MissingStepError(f"The regions of {describe(unlinked[0])} have no genes yet. Run `som.tl.link` first.")
    return found


def _find_genes(names: pd.Index, genes: Groups, gene_symbols: str | None) -> sp.csr_array:
    """Return the library's names × the background genes."""
    # Among all features, so that a name is not given to a look-alike because its own gene is off the map.
    pairs = match_genes(names, gene_identifiers(genes.adata, gene_symbols), as_library=True)
    if len(pairs):  # none at all is an error
        report_lost_names(
            names.delete(pairs["query"].unique()),
            len(names),
            genes.adata.n_vars,
            what="genes of the gene sets",
            advice="Check the species, or name a var column of such names with `gene_symbols=`.",
        )
    shape = (len(names), genes.adata.n_vars)
    is_pair = np.ones(len(pairs), dtype=bool)
    found = sp.csr_array((is_pair, (pairs["query"], pairs["gene"])), shape=shape)
    found = found[:, genes.universe]
    logger.info(f"{len(np.unique(found.indices)):,} of {found.shape[1]:,} background genes are in a gene set.")
    return found


def _why_untestable(genes: Groups, names: pd.Index, sizes: np.ndarray, tested: np.ndarray) -> str | None:
    if not sizes.any():
        return (
            f"No gene of {describe(genes.mod)} ({examples(genes.adata.var_names[genes.universe], 3)}) is in the gene "
            f"sets ({examples(names, 3)}). Check the species, or name a var column with `gene_symbols=`."
        )
    if not tested.any():
        return (
            f"The gene sets have {sizes.min()} to {sizes.max()} genes of {describe(genes.mod)} in the background, "
            "and none is within min_size and max_size."
        )
    return None
