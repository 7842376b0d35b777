from functools import partial
from typing import Literal

from somics._core.matrix.sets import FeatureSets
from somics._core.messages import check_alpha, check_choice, logger
from somics._core.parallel import threads
from somics._core.stats.enrichment import matched_tests, random_control, zscore_tests
from somics._core.stats.matched import MatchedModel
from somics._resolve.arguments import Data, Mods, Seed, copied, seed
from somics._resolve.docs import shared_docs
from somics._results.enrichment import MAX_QVAL, MOTIFS, enrichment_draft
from somics._results.groups import default_groupby, feature_groups
from somics._results.motifs import stored_scans
from somics._store.calls import recorded
from somics._store.results import store


@recorded
@shared_docs
def enrich_motifs(
    data: Data,
    *,
    groupby: str | None = None,
    method: Literal["matched", "zscore"] = "matched",
    alpha: float = 0.05,
    max_qval: float | None = None,
    include_noise: bool = False,
    n_random: int = 0,
    mod: Mods = None,
    key: str = "som",
    rng: Seed = 0,
    n_jobs: int | None = None,
    copy: bool = False,
) -> Data | None:
    r"""Test groups of regions for motifs that they hold more often than expected.

    ``"matched"`` models each motif's presence in a region by its GC content :math:`g` and length :math:`l`,

    .. math:: \operatorname{logit} \pi = \text{spline}(g) + \text{quadratic}(\log l) + \beta g \log l,

    and compares the number of a group's regions that have a site with :math:`\text{Binomial}(n, \bar\pi)`. For linked
    metaclusters, the region metaclusters are tested first, and then each linked metacluster on its own regions.

    ``"zscore"`` is the test of Jansen et al. (2019): the share of a group's regions that have a site with a q-value
    under `max_qval`, against the mean and standard deviation of that share over groups. It is not calibrated.

    Parameters
    ----------
    data
        An AnnData or MuData after :func:`somics.tl.scan_motifs`. Regions that were not scanned take no part.
    groupby
        $region_groups
    method
        The test.
    alpha
        A pair is significant if its ``padj`` is under this; for ``"zscore"``, as published, its ``pval``.
    max_qval
        For ``"zscore"``: the q-value within its group under which a site counts. By default 0.05.
    include_noise
        $include_noise
    n_random
        How often to repeat the test on random groups of the same sizes, as a control. The paper took 100.
    mod
        The modalities to test. By default all that were scanned and have such groups.
    key
        $map_key
    rng
        The seed of the random groups.
    n_jobs
        $n_jobs
    copy
        $copy

    Returns
    -------
    The copy if `copy` is set, else None. The tests are stored for each `groupby` in ``uns[key]`` of the modality, or
    of the MuData for linked metaclusters. Read them, and the control, with :func:`somics.get.motif_enrichment`.

    See Also
    --------
    somics.get.motif_enrichment, somics.pl.enrichment

    Examples
    --------
    >>> mdata = som.datasets.analysed()
    >>> som.tl.enrich_motifs(mdata, groupby="metacluster")
    >>> enriched = som.get.motif_enrichment(mdata, groupby="metacluster", alpha=0.05)
    """
    check_choice("method", method, ["matched", "zscore"])
    check_alpha(alpha)
    data = copied(data) if copy else data
    scans = stored_scans(data, mod)
    rng = seed(rng)
    if max_qval is not None and method != "zscore":
        raise ValueError("max_qval goes with method='zscore'. The matched test counts every site of the scan.")
    max_qval = MAX_QVAL if max_qval is None else max_qval
    params = {"method": method, "alpha": alpha, "include_noise": include_noise, "n_random": n_random, "rng": rng}
    if method == "zscore":
        params["max_qval"] = max_qval
    drafts = []
    for groups in feature_groups(data, groupby or default_groupby(data, key), mod=mod, key=key, among=scans):
        scan = scans[groups.mod]
        background = groups.background(scan.scanned)
        tested = groups.among(background, include_noise=include_noise)
        with threads(n_jobs):
            if method == "matched":
                regions = scan.regions.iloc[background]
                with_site = FeatureSets.of(scan.best).take(background)
                model = MatchedModel.fit(with_site, regions["length"].to_numpy(), regions["gc"].to_numpy())
                test = partial(matched_tests, model=model, alpha=alpha)
            else:
                count_hits = partial(scan.regions_with_site, regions=background, max_qval=max_qval)
                test = partial(zscore_tests, count_hits=count_hits, alpha=alpha)
            levels = test(tested)
            control = random_control(test, tested, levels[-1], n_random, rng) if n_random else None
        logger.info("%d pairs of %r group and motif are significant.", levels[-1].significant.sum(), groups.groupby)
        drafts.append(
            enrichment_draft(MOTIFS, key, groups, scan.ids, levels, params, built_on=[scan.result], control=control)
        )
    store(data, drafts)
    return data if copy else None
