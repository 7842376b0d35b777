"""Reading the inputs of `somics run`, and refusing bad ones before any long work."""

from argparse import Namespace
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import pandas as pd
from mudata import MuData

from somics import datasets, io
from somics._core.genome.linking import on_contigs_of
from somics._core.genome.names import look_like_regions
from somics._core.genome.symbols import match_genes
from somics._core.messages import examples, warn
from somics._core.som.lattice import Lattice
from somics._core.som.metaclusters import candidate_sizes
from somics._formats.pairs import read_pairs
from somics._formats.sequences import check_genome
from somics._formats.somatic_files import as_groups_if_labels
from somics._resolve.arguments import has_obs_column, modalities, modality, obs_column, values
from somics._resolve.features import (
    gene_identifiers,
    gene_modalities,
    holds_regions,
    region_coordinates,
    region_modalities,
    regions_to_scan,
)
from somics._resolve.traits import trait_model
from somics._resolve.values import check_values_argument
from somics.cli._inputs import by_modality, read_inputs


@dataclass(frozen=True)
class Inputs:
    """What was read, and the traits to test."""

    mdata: MuData
    traits: list[str]
    genes: pd.DataFrame | None
    pairs: pd.DataFrame | None
    libraries: list[pd.DataFrame]


def read_and_check(arguments: Namespace) -> Inputs:
    """Read all files, and check that they fit together and with the options."""
    # An annotation is parsed while the matrices come from the disk. An error need not wait for this kind of thread.
    with ThreadPool(1) as background:
        pending = background.apply_async(_read_genes, [arguments.annotation])
        mdata, from_tables = read_inputs(arguments.inputs, arguments.samples, arguments.traits, arguments.sample_key)
        genes = pending.get()
    _check_maps(mdata, arguments)
    traits = _choose_traits(mdata, from_tables, arguments)
    if arguments.build:  # only now, so that a slip in the arguments does not wait for a download
        _fetch_references(mdata, arguments)

    if genes is None:
        genes = _read_genes(arguments.annotation)
    if genes is not None:
        for adata in region_modalities(mdata).values():
            on_contigs_of(region_coordinates(adata), genes, None)
        _check_names(mdata, pd.concat([genes["gene_name"], genes["gene_id"]]), arguments.annotation)
    libraries = [io.read_gene_sets(path) for path in arguments.gene_sets]
    for library, path in zip(libraries, arguments.gene_sets, strict=True):
        _check_names(mdata, library["target"], path)
    pairs = arguments.pairs and read_pairs(arguments.pairs)
    if pairs is not None:
        _check_pairs(mdata, pairs, arguments.pairs)
    if arguments.genome:
        io.read_motifs(arguments.motifs, motif_to_tf=arguments.motif_to_tf)
        for adata, regions in regions_to_scan(mdata).values():
            check_genome(arguments.genome, adata.var_names, regions)
    return Inputs(mdata, traits, genes, pairs, libraries)


def _read_genes(path: Path | None) -> pd.DataFrame | None:
    return None if path is None else io.read_genes(path)


def _choose_traits(mdata: MuData, from_tables: list[str], arguments: Namespace) -> list[str]:
    """Return the traits that were named, or else the columns of the tables that can be tested."""
    for name in [*arguments.trait, *arguments.covariate]:
        _prepare_column(mdata, name)
    for trait in arguments.trait:
        _check_trait(mdata, trait, arguments)
    if arguments.trait:
        return arguments.trait

    candidates = [name for name in from_tables if name not in {arguments.sample_key, *arguments.covariate}]
    if not candidates and any(design_options(arguments).values()):
        raise ValueError(
            "--covariate, --sample-key and the rest of a design need a trait to test. Name one with --trait."
        )
    problems = {}
    for name in candidates:
        try:
            _check_trait(mdata, name, arguments)
        except ValueError as error:  # a sample sheet also holds file names and the like
            problems[name] = f"The column {name!r} cannot be tested: {error}"
    if problems and len(problems) == len(candidates):
        raise ValueError(f"{problems[candidates[0]]} Name a column to test with --trait.")
    for problem in problems.values():
        warn(f"{problem} It is left out; --trait names the columns to test.")
    return [name for name in candidates if name not in problems]


def _prepare_column(mdata: MuData, name: str) -> None:
    if not any(has_obs_column(mdata, adata, name) for adata in mdata.mod.values()):
        present = dict.fromkeys(column for holder in (*mdata.mod.values(), mdata) for column in holder.obs)
        raise KeyError(
            f"No column {name!r} in obs. There are {examples(present, 10)}. "
            "Add columns with --traits FILE, a table with a row for each cell."
        )
    for holder in (mdata, *mdata.mod.values()):
        if name in holder.obs:
            holder.obs[name] = as_groups_if_labels(holder.obs[name], name)


def _check_trait(mdata: MuData, trait: str, arguments: Namespace) -> None:
    known = [adata for adata in mdata.mod.values() if obs_column(mdata, adata, trait).notna().any()]
    for adata in known or mdata.mod.values():
        trait_model(mdata, adata, trait, quiet=True, **design_options(arguments))


def design_options(arguments: Namespace) -> dict[str, Any]:
    """Return the arguments of a test that describe its design."""
    design = {name: getattr(arguments, name) for name in ("reference", "within", "interaction", "trend")}
    sample_key = False if arguments.test_cells else arguments.sample_key
    return design | {"covariates": arguments.covariate, "sample_key": sample_key}


def _fetch_references(mdata: MuData, arguments: Namespace) -> None:
    """Fill in, from `--build`, the files that the data can use and that were not given."""
    is_regions = [holds_regions(adata, mod) for mod, adata in modalities(mdata).items()]
    has_regions = any(is_regions)
    has_genes = not all(is_regions)
    if has_regions and has_genes and not arguments.annotation and not arguments.pairs:
        arguments.annotation = datasets.annotation(arguments.build)
    if has_genes and not arguments.gene_sets:
        arguments.gene_sets = [datasets.gene_sets("GO_BP", arguments.build)]
    if has_regions:
        arguments.genome = arguments.genome or datasets.genome(arguments.build)
        arguments.motifs = arguments.motifs or "jaspar"


def _check_maps(mdata: MuData, arguments: Namespace) -> None:
    for mod, layer in by_modality(mdata, arguments.layer).items():
        values(modality(mdata, mod), layer)
    for kind in by_modality(mdata, arguments.values).values():
        check_values_argument(kind)
    sizes = by_modality(mdata, arguments.n_clusters)
    for mod, (rows, cols) in by_modality(mdata, arguments.shape).items():
        candidate_sizes(
            sizes.get(mod),
            Lattice(rows, cols, **given_options(arguments, "topology")).n_units,
            modality(mdata, mod).n_vars,
        )


def _check_pairs(mdata: MuData, pairs: pd.DataFrame, path: Path) -> None:
    for side in "source", "target":
        names = pd.Index(pairs[side].unique())
        if not any(
            (holds_regions(adata, mod) and look_like_regions(names)) or len(match_genes(names, gene_identifiers(adata)))
            for mod, adata in modalities(mdata).items()
        ):
            raise ValueError(
                f"No {side} of {path} ({examples(names, 3)}) is in the data ({examples(mdata.var_names, 3)})."
            )


def _check_names(mdata: MuData, names: pd.Series, path: Path) -> None:
    with_genes = gene_modalities(mdata).values()
    distinct = pd.Index(names.dropna().unique())
    if all(match_genes(distinct, gene_identifiers(adata)).empty for adata in with_genes):
        in_data = examples(next(iter(with_genes)).var_names, 3)
        raise ValueError(f"No gene of {path} ({examples(distinct, 3)}) is in the data ({in_data}). Check the species.")


def given_options(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options that were typed, so that the others keep the defaults of their step."""
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}
