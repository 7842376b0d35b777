"""`somics run`: the whole analysis of files, for batch jobs."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from mudata import MuData

from somics import datasets, io, tl
from somics._core.genome.linking import on_contigs_of
from somics._core.genome.names import is_among, look_like_regions
from somics._core.genome.symbols import match_genes
from somics._core.matrix import ValueKind, normalize
from somics._core.matrix.memo import Memo, unchanged
from somics._core.messages import examples, warn
from somics._core.som.lattice import Lattice
from somics._core.som.metaclusters import candidate_sizes
from somics._formats.builds import refuse_build_name
from somics._formats.pairs import read_pairs
from somics._formats.sequences import check_genome
from somics._formats.somatic_files import as_groups_if_labels
from somics._resolve.arguments import has_obs_column, matrices, modalities, modality, obs_column, values
from somics._resolve.features import (
    gene_identifiers,
    gene_modalities,
    holds_regions,
    region_coordinates,
    region_modalities,
    regions_to_scan,
)
from somics._resolve.traits import trait_model
from somics._resolve.values import check_values_argument, layer_values
from somics._results.links import has_links
from somics._results.motifs import stored_scans
from somics._results.regulators import regulator_traits
from somics._store.calls import read_from
from somics.cli._inputs import by_modality, read_inputs
from somics.cli._output import best_regulators, output_folder, save_analysis, stage


@dataclass(frozen=True)
class _Inputs:
    mdata: MuData
    traits: list[str]
    genes: pd.DataFrame | None
    pairs: pd.DataFrame | None
    libraries: list[pd.DataFrame]


def main(arguments: Namespace) -> None:
    """Analyse the inputs, and write the results to the output folder."""
    output: Path = arguments.output.expanduser().absolute()
    refuse_build_name(arguments.genome, "genome")
    if arguments.pairs and (arguments.rule not in (None, "scored") or arguments.max_distance is not None):
        raise ValueError("--rule and --max-distance go with --annotation. A table of --pairs is taken as it is.")
    if arguments.build is None and (arguments.genome is None) != (arguments.motifs is None):
        raise ValueError("--genome and --motifs go together.")
    if arguments.test_cells and arguments.sample_key:
        raise ValueError("--test-cells and --sample-key exclude each other.")
    # mudata looks names up with `isin` as it reads and writes, which takes seconds on text that Arrow holds.
    with output_folder(output), pd.option_context("mode.string_storage", "python"):
        with stage("Reading and checking the inputs"):
            inputs = _read_and_check(arguments)
        with unchanged(matrices(inputs.mdata)) as memo:
            _analyse(inputs, arguments, memo)
            with stage("Writing"):
                save_analysis(inputs.mdata, output, arguments.title or _default_title(arguments))
    if regulator_traits(inputs.mdata):
        print(*best_regulators(inputs.mdata), sep="\n")
    print(f"Wrote {output}. Open {output / 'report.html'} in a browser.")


def _default_title(arguments: Namespace) -> str:
    """Name the inputs. Cell Ranger calls every folder `outs`, and the one above it after the sample."""
    paths = [path.absolute() for _, path in arguments.inputs]
    return ", ".join(path.parent.name if path.name == "outs" else path.name for path in paths)


def _read_and_check(arguments: Namespace) -> _Inputs:
    with ThreadPoolExecutor(1) as background:  # an annotation is parsed while the matrices come from the disk
        given_genes = arguments.annotation and background.submit(io.read_genes, arguments.annotation)
        mdata, from_tables = read_inputs(arguments.inputs, arguments.samples, arguments.traits, arguments.sample_key)
    _check_maps(mdata, arguments)
    traits = _choose_traits(mdata, from_tables, arguments)
    if arguments.build:  # only now, so that a slip in the arguments does not wait for a download
        _fetch_references(mdata, arguments)

    genes = given_genes.result() if given_genes else arguments.annotation and io.read_genes(arguments.annotation)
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
    return _Inputs(mdata, traits, genes, pairs, libraries)


def _choose_traits(mdata: MuData, from_tables: list[str], arguments: Namespace) -> list[str]:
    """Return the traits that were named, or else the columns of the tables that can be tested."""
    for name in [*arguments.trait, *arguments.covariate]:
        _prepare_column(mdata, name)
    for trait in arguments.trait:
        _check_trait(mdata, trait, arguments)
    if arguments.trait:
        return arguments.trait

    candidates = [name for name in from_tables if name not in {arguments.sample_key, *arguments.covariate}]
    if not candidates and any(_design(arguments).values()):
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
        trait_model(mdata, adata, trait, quiet=True, **_design(arguments))


def _design(arguments: Namespace) -> dict[str, Any]:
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
            sizes.get(mod), Lattice(rows, cols, **_given(arguments, "topology")).n_units, modality(mdata, mod).n_vars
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


def _analyse(inputs: _Inputs, arguments: Namespace, memo: Memo) -> None:
    mdata = inputs.mdata
    n_jobs = arguments.n_jobs
    layer = by_modality(mdata, arguments.layer)
    kinds = by_modality(mdata, arguments.values)
    design = _design(arguments) | {"n_jobs": n_jobs}
    with stage("Training maps"):
        recipe = _given(arguments, "metric", "algorithm", "topology", "n_epochs", "n_trials", "train_fraction")
        shape = by_modality(mdata, arguments.shape)
        tl.train(mdata, shape=shape, layer=layer, values=kinds, rng=arguments.seed, n_jobs=n_jobs, **recipe)
    with stage("Finding metaclusters"):
        tl.metacluster(mdata, n_clusters=by_modality(mdata, arguments.n_clusters), n_jobs=n_jobs)
    if inputs.traits:
        with stage(f"Testing {', '.join(inputs.traits)}"):
            tl.associate(mdata, inputs.traits, **design)
    if inputs.genes is not None or inputs.pairs is not None:
        table = inputs.pairs if inputs.genes is None else inputs.genes
        with stage("Linking"), read_from(table, arguments.annotation or arguments.pairs):
            tl.link(mdata, inputs.genes, pairs=inputs.pairs, **_given(arguments, "rule", "max_distance"))
    for library, path in zip(inputs.libraries, arguments.gene_sets, strict=True):
        with stage(f"Testing the gene sets of {library.attrs['library']}"), read_from(library, path):
            tl.enrich_gene_sets(mdata, library, n_jobs=n_jobs)
    has_tensor = not arguments.no_tensor and _share_cells(mdata)
    if has_tensor:
        with stage("Decomposing the tensor"):
            tl.tensor(mdata, layer=layer, values=kinds, n_jobs=n_jobs)
    memo.forget(normalize)  # a copy of the values, which no later step is worth
    if has_tensor and inputs.traits:
        main_effect = {name: design[name] for name in ("covariates", "sample_key", "trend", "n_jobs")}
        with stage("Selecting features"):
            for trait in inputs.traits:
                tl.tensor_select(mdata, trait, rng=arguments.seed, **main_effect)
    if arguments.genome:  # last, so that the sites need no room beside the work space of the other steps
        _analyse_motifs(inputs, arguments)


def _analyse_motifs(inputs: _Inputs, arguments: Namespace) -> None:
    mdata = inputs.mdata
    n_jobs = arguments.n_jobs
    layer = by_modality(mdata, arguments.layer)
    with stage("Scanning motifs"):
        tl.scan_motifs(mdata, arguments.genome, arguments.motifs, motif_to_tf=arguments.motif_to_tf, n_jobs=n_jobs)
    scanned = list(stored_scans(mdata))
    with stage("Testing motifs"):
        tl.enrich_motifs(mdata, n_jobs=n_jobs)
    if any(has_links(mdata, "som", source_mod=mod) for mod in scanned):
        with stage("Building the network"):
            tl.network(mdata, n_jobs=n_jobs)
    if inputs.traits and any(_holds_reads(mdata, mod, layer) for mod in scanned):
        with stage("Ranking regulators"):
            kinds = by_modality(mdata, arguments.values)
            tl.regulators(mdata, inputs.traits, layer=layer, values=kinds, n_jobs=n_jobs, **_design(arguments))


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options that were typed, so that the others keep the defaults of their step."""
    return {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}


def _holds_reads(mdata: MuData, mod: str, layer: dict[str, str]) -> bool:
    return layer_values(modality(mdata, mod), layer.get(mod)).summary.kind is not ValueKind.SIGNED


def _share_cells(mdata: MuData) -> bool:
    first, *others = (adata.obs_names for adata in mdata.mod.values())
    return bool(others) and all(is_among(names, first).any() for names in others)
