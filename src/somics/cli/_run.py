"""`somics run`: the whole analysis of files, for batch jobs."""

from argparse import Namespace
from pathlib import Path

import pandas as pd
from mudata import MuData

from somics import tl
from somics._core.genome.names import is_among
from somics._core.matrix import ValueKind, normalize
from somics._core.matrix.memo import Memo, unchanged
from somics._formats.builds import refuse_build_name
from somics._resolve.arguments import matrices, modality
from somics._resolve.values import layer_values
from somics._results.links import has_links
from somics._results.motifs import stored_scans
from somics._results.regulators import regulator_traits
from somics._store.calls import read_from
from somics.cli._checks import Inputs, design_options, given_options, read_and_check
from somics.cli._inputs import by_modality
from somics.cli._output import best_regulators, output_folder, save_analysis, stage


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
            inputs = read_and_check(arguments)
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


def _analyse(inputs: Inputs, arguments: Namespace, memo: Memo) -> None:
    mdata = inputs.mdata
    n_jobs = arguments.n_jobs
    layer = by_modality(mdata, arguments.layer)
    kinds = by_modality(mdata, arguments.values)
    design = design_options(arguments) | {"n_jobs": n_jobs}
    with stage("Training maps"):
        recipe = given_options(arguments, "metric", "algorithm", "topology", "n_epochs", "n_trials", "train_fraction")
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
            tl.link(mdata, inputs.genes, pairs=inputs.pairs, **given_options(arguments, "rule", "max_distance"))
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


def _analyse_motifs(inputs: Inputs, arguments: Namespace) -> None:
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
            tl.regulators(mdata, inputs.traits, layer=layer, values=kinds, n_jobs=n_jobs, **design_options(arguments))


def _holds_reads(mdata: MuData, mod: str, layer: dict[str, str]) -> bool:
    return layer_values(modality(mdata, mod), layer.get(mod)).summary.kind is not ValueKind.SIGNED


def _share_cells(mdata: MuData) -> bool:
    first, *others = (adata.obs_names for adata in mdata.mod.values())
    return bool(others) and all(is_among(names, first).any() for names in others)
