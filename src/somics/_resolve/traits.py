"""From the names of `obs` columns to the design of a test, or to groups to show."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from somics._core.messages import check_choice, examples, logger, warn
from somics._core.stats.design import Design, UntestableError, build_design, share_between_samples
from somics._core.stats.terms import is_known, is_numeric
from somics._resolve.arguments import Data, as_list, modalities, obs_column

type Covariates = str | Sequence[str] | None
type SampleKey = str | Literal[False] | None
type Trend = Literal["linear", "spline"] | None

_MAX_NUMBERS_AS_GROUPS = 12
_MAX_CODES = 100
_N_RANGES = 5
# The share of a trait's variance between samples from which they are its replicates. It is 1 for a trait that is
# constant in each, 0.5 if half of them hold both groups, and near 0 for cell types.
_BETWEEN_SAMPLES = 0.3

_SAMPLE_WORDS = "sample|biosample|specimen|donor|patient|subject|individual|participant|animal|mouse|embryo|replicate"
_SAMPLE_NAME = re.compile(rf"(\w+ )?({_SAMPLE_WORDS}|rep|library|orig ident)s?( ?(id|name|no|number|label|uuid))?")
_CODE_NAME = re.compile(rf"\b({_SAMPLE_WORDS}|batch|cluster|leiden|louvain|lane|plate|run|pool|type|label|id)(s|es)?\b")
_CONDITION_NAME = re.compile(
    r"\b(condition|treatment|treated|stim|stimulation|stimulus|genotype|disease|diagnosis|diet|drug|dose"
    r"|time ?point|time|day|hour|week)s?\b"
)
_INFERRED_TIME = re.compile("pseudo|latent")
_MEASURE_NAME = re.compile(
    r"time|dose|conc|\b(n|num|hour|hr|h|day|week|month|year|minute|age|passage|count|size|score|grade|stage)s?\b"
)


@dataclass(frozen=True)
class TraitModel:
    """What a test of a trait comes to for one set of cells."""

    designs: list[Design]  # one, or one for each group of `within`
    samples: np.ndarray | None  # each cell's sample as a code, or -1; None where cells are tested
    params: dict[str, Any]  # the arguments, to store; `sample_key` is the column that was used


def covariate_names(covariates: Covariates) -> list[str]:
    """Return the `covariates` argument as a list."""
    return [] if covariates is None else as_list(covariates)


def trait_model(
    data: Data,
    cells_of: Data,
    trait: str,
    *,
    reference: object = None,
    covariates: Covariates = None,
    sample_key: SampleKey = None,
    within: str | None = None,
    interaction: str | None = None,
    trend: Trend = None,
    usable: np.ndarray | None = None,
    quiet: bool = False,
) -> TraitModel:
    """Build the designs for the `usable` cells of a modality, or of `data` itself.

    Without a `sample_key`, a column with a usual name for samples is used if the trait goes with it; False tests cells.
    What was decided is said, unless `quiet`.
    """
    check_choice("trend", trend, (None, "linear", "spline"))
    roles = [name for name in (trait, within, interaction) if name is not None]
    if len(set(roles)) < len(roles):
        raise ValueError(f"The trait, `within` and `interaction` must be different columns, not {examples(roles)}.")
    if sample_key is True:
        raise ValueError("sample_key must name a column, or be None to look for one, or False to test cells.")

    notes: list[str] = []
    tested = [obs_column(data, cells_of, name, shared=True) for name in (trait, interaction) if name is not None]
    if trend is None:
        tested = [_codes_as_groups(column, notes) for column in tested]
    elif not any(is_numeric(column) for column in tested):
        raise ValueError(f"trend={trend!r} needs numbers, but {trait!r} holds groups.")
    if reference is not None and trend is None and pd.api.types.is_integer_dtype(tested[0]):
        tested[0] = _as_groups(tested[0])
    adjusted_for = {
        name: _codes_as_groups(obs_column(data, cells_of, str(name)), notes, is_covariate=True).array
        for name in covariate_names(covariates)
    }
    strata = None
    if within is not None:
        strata = binned(obs_column(data, cells_of, within, shared=True), codes=True)
    build = partial(
        _build_designs,
        tested[0],
        strata=strata,
        usable=np.ones(cells_of.n_obs, dtype=bool) if usable is None else usable,
        covariates=pd.DataFrame(adjusted_for),
        reference=reference,
        interaction=None if interaction is None else tested[1],
        spline=trend == "spline",
    )

    if sample_key is None:
        candidates = _replicates_among(_sample_columns(data, cells_of, tested[0], roles), tested)
        samples, designs = _with_usual_samples(build, candidates, notes, quiet=quiet)
    else:
        samples = None if sample_key is False else obs_column(data, cells_of, sample_key)
        designs = build(samples=samples)
    if not quiet:
        for note in notes:
            logger.warning(note)
    params = {
        "trait": trait,
        "reference": None if reference is None else str(reference),
        "covariates": covariate_names(covariates),
        "sample_key": None if samples is None else samples.name,
        "within": within,
        "interaction": interaction,
        "trend": trend,
    }
    sample_codes = None if samples is None else pd.factorize(samples)[0]
    return TraitModel(designs, sample_codes, params)


def trait_design(data: Data, cells_of: Data, trait: str, **options: Any) -> Design:
    """Return the one design of a test without strata, with nothing said. The options are those of `trait_model`."""
    (design,) = trait_model(data, cells_of, trait, quiet=True, **options).designs
    return design


def _build_designs(trait: pd.Series, *, strata: pd.Series | None, usable: np.ndarray, **options: Any) -> list[Design]:
    if strata is None:
        return [build_design(trait, usable=usable, **options)]
    reference = options["reference"]
    if reference is not None:
        build_design(trait, reference=reference)  # refuses a reference that no stratum has
    codes, names = pd.factorize(strata, sort=True)
    designs = []
    failures = {}
    for code, name in enumerate(map(str, names)):
        cells = usable & (codes == code)
        try:
            if reference is not None and str(reference) not in map(str, trait[cells].dropna().unique()):
                raise UntestableError(f"No cell is in the reference group {reference!r}.")
            designs.append(replace(build_design(trait, usable=cells, **options), stratum=name))
        except UntestableError as error:
            failures[name] = error
    reason = next(iter(failures.values()), "No cell has a value.")
    if not designs:
        raise UntestableError(f"No group of {strata.name!r} can be tested. {reason}")
    if failures:
        warn(f"These groups of {strata.name!r} are left out: {examples(failures)}. In the first: {reason}")
    return designs


def _with_usual_samples(
    build: partial[list[Design]], candidates: list[pd.Series], notes: list[str], *, quiet: bool
) -> tuple[pd.Series | None, list[Design]]:
    """Test the coarsest samples that leave replicates, since donors with several samples each are the replicates."""
    unreplicated = []
    for samples in sorted(candidates, key=pd.Series.nunique):
        try:
            designs = build(samples=samples)
        except UntestableError:
            unreplicated.append(samples.name)
            continue
        notes.append(
            f"The {samples.nunique()} values of {samples.name!r} are tested as replicates, since the trait goes with "
            "them. Pass sample_key=False to test cells."
        )
        return samples, designs
    designs = build(samples=None)
    if unreplicated and not quiet:
        warn(
            f"The trait has no replicates in {unreplicated[0]!r}, so cells are tested, and any difference between "
            "those samples passes for the trait. Pass sample_key=False to accept that."
        )
    return None, designs


def _sample_columns(data: Data, cells_of: Data, trait: pd.Series, taken: list[str]) -> Iterator[pd.Series]:
    """Yield the columns with a usual name for samples that nearly all cells with the trait have."""
    holders = {"": data, **modalities(data)}
    for mod, holder in holders.items():
        for name in holder.obs:
            if name in taken or not _SAMPLE_NAME.fullmatch(_words(str(name).rpartition(":")[2])):
                continue
            # Each copy is a candidate of its own: modalities may name their libraries differently.
            in_several = mod and sum(name in other.obs for other in holders.values()) > 1
            try:
                samples = obs_column(data, cells_of, str(name))
            except ValueError:
                if not in_several:
                    continue
                samples = obs_column(data, cells_of, f"{mod}:{name}")
            has_trait = is_known(trait)
            is_complete = is_known(samples)[has_trait].sum() >= 0.9 * has_trait.sum()
            if is_complete:
                yield samples


def _is_condition(trait: pd.Series) -> bool:
    name = _words(trait.name)
    return bool(_CONDITION_NAME.search(name)) and not _INFERRED_TIME.search(name) and not is_measurement(trait)


def _replicates_among(columns: Iterable[pd.Series], tested: list[pd.Series]) -> list[pd.Series]:
    """Return the columns of samples that a tested column goes with.

    A condition belongs to samples even if each of them holds all of its groups: donors were then sampled in each
    condition, or the replicates of each are numbered from 1. Bulk samples are their own replicates.
    """
    columns = list(columns)
    nested = [
        samples
        for samples in columns
        if any(share_between_samples(column, samples) >= _BETWEEN_SAMPLES for column in tested)
    ]
    if nested or not any(map(_is_condition, tested)):
        return nested
    n_groups = math.prod(column.nunique() for column in tested if not is_measurement(column))
    return [samples for samples in columns if 1 < samples.nunique() < len(samples) / n_groups]


def _words(name: object) -> str:
    """Spell a column's name as lower-case words: `DonorID` and `donor_id` are `donor id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall("[a-z]+", spaced.lower()))


def _are_codes(column: pd.Series, *, is_covariate: bool = False) -> bool:
    """Whether whole numbers name groups, by the column's name or because they count up from 0 or 1."""
    if not is_numeric(column):
        return False
    numbers = np.unique(column[is_known(column)].to_numpy(float))
    words = _words(column.name)
    if len(numbers) < 3 or (numbers != numbers.round()).any() or _MEASURE_NAME.search(words):
        return False
    if len(numbers) > column.count() / 2:
        return False
    if _CODE_NAME.search(words):
        return True
    has_few_gaps = numbers[-1] < 1.5 * len(numbers)
    count_up = numbers[0] in (0, 1) and has_few_gaps and len(numbers) <= _MAX_CODES
    # Groups adjust for all that a slope would, so a covariate with few values loses nothing.
    are_few = is_covariate and len(numbers) <= _MAX_NUMBERS_AS_GROUPS
    return pd.api.types.is_integer_dtype(column) and (count_up or are_few)


def _codes_as_groups(column: pd.Series, notes: list[str], *, is_covariate: bool = False) -> pd.Series:
    if not _are_codes(column, is_covariate=is_covariate):
        return column
    advice = (
        "Make it a float column, with a name that does not suggest groups," if is_covariate else "Pass trend='linear'"
    )
    notes.append(f"The whole numbers in {column.name!r} are taken for groups. {advice} to fit a slope.")
    return _as_groups(column)


def _as_groups(whole_numbers: pd.Series) -> pd.Series:
    return whole_numbers.where(is_known(whole_numbers)).astype("Int64").astype("category")


def is_measurement(column: pd.Series) -> bool:
    """Whether a column holds numbers with too many values for each to be a group."""
    return column.dtype.kind in "iuf" and column.nunique() > _MAX_NUMBERS_AS_GROUPS


def binned(column: pd.Series, *, codes: bool = False) -> pd.Series:
    """Return a column as groups. Measurements are cut into ranges of equal size; with `codes`, not batch numbers."""
    if codes and _are_codes(column):
        return _as_groups(column)
    if not is_measurement(column):
        return column.astype(str).where(column.notna()) if column.dtype == object else column
    return equal_ranges(column, _N_RANGES)


def equal_ranges(column: pd.Series, n_ranges: int) -> pd.Series:
    """Cut numbers into ranges with about as many cells each. Infinities are in none."""
    numbers = column.astype(float)
    return pd.qcut(numbers.where(np.isfinite(numbers)), n_ranges, duplicates="drop")
