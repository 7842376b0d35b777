"""The analysis as a Python script.

Text from the data enters it only through `repr`, in comments too, so it can never become code.
"""

from os import PathLike, fspath

import numpy as np
from mudata import MuData

from somics._report.content.analysis import Analysis
from somics._report.content.runs import Run, ordered_runs
from somics._resolve.arguments import DETECTED, LONE

_LINE_LENGTH = 100
_PACKAGES = {"mdata": "mudata", "adata": "anndata"}
_FORMATS = {"mdata": "h5mu", "adata": "h5ad"}


def write_script(analysis: Analysis, data_path: str | PathLike[str] | None) -> str:
    """Return a script that runs the steps again, in their order and with their arguments."""
    runs = ordered_runs(analysis)
    subjects = [_subject(analysis, run) for run in runs]
    variables = sorted({subject.partition("[")[0] for subject in subjects})
    lines = [f"import {_PACKAGES[variable]}" for variable in variables]
    lines += ["import somics as som", "", "# The data as they were analysed, after any filtering and normalisation."]
    lines += [_reading(analysis, variable, data_path) for variable in variables]
    lines += _cautions(analysis)

    undefined: dict[str, str] = {}
    steps = []
    for run, subject in zip(runs, subjects, strict=True):
        arguments = dict(run.call.arguments)
        for name, description in run.call.in_memory.items():
            arguments[name] = _unused_name(name, undefined)
            undefined[arguments[name]] = f"{name} of som.tl.{run.step}: {description!r}"
        definitions, mask_var = _masks(analysis, run, subject)
        if definitions:
            steps += definitions
            arguments["mask_var"] = mask_var
        steps.append(_statement(run.step, subject, arguments))
    if undefined:
        lines += ["", "# These inputs were not given as files, or were not recorded. Define them first:"]
        lines += [f"# {variable} = ...  # {about}" for variable, about in undefined.items()]
    return "\n".join([*lines, "", *steps, ""])


def _subject(analysis: Analysis, run: Run) -> str:
    """Return the source of the object that a step was called on."""
    if run.call.on_mudata:
        return "mdata"
    return f"mdata[{run.results[0].holder!r}]" if isinstance(analysis.data, MuData) else "adata"


def _reading(analysis: Analysis, variable: str, data_path: str | PathLike[str] | None) -> str:
    reader = f"{_PACKAGES[variable]}.read_{_FORMATS[variable]}"
    is_reported = (variable == "mdata") == isinstance(analysis.data, MuData)
    path = (data_path or analysis.data.filename) if is_reported else None
    if path is None:
        return f"{variable} = {reader}('data.{_FORMATS[variable]}')  # save them there with {variable}.write"
    return f"{variable} = {reader}({fspath(path)!r})"


def _cautions(analysis: Analysis) -> list[str]:
    """Return comments on why the script may not give the same results."""
    cautions = []
    inputs = [stored for result in analysis.results if (stored := analysis.input_of(result))]
    if any(stored.is_subset for stored in inputs):
        cautions.append("# Cells or features were removed after the analysis. The same results need all of them.")
    elif any(stored.has_changed for stored in analysis.maps.values()):
        cautions.append("# The values were changed after the analysis. The same results need them as they were.")
    if any(result.call is None for result in analysis.results):
        cautions.append("# Some results were stored without their calls, which are rebuilt from their settings.")
    return cautions


def _masks(analysis: Analysis, run: Run, subject: str) -> tuple[list[str], str]:
    """Return the lines that define a run's masks, if it has any, and the source of its `mask_var`.

    Features are named even where a column chose them, as the column may since have changed.
    """
    lines = []
    by_mod: dict[str, str] = {}
    for result in run.results:
        stored = analysis.input_of(result)
        if stored is None or (stored.mask.all() and DETECTED not in stored.adata.var):
            continue
        mask = stored.mask
        is_part = run.call.on_mudata and result.holder != LONE
        names = f"{subject}[{result.holder!r}].var_names" if is_part else f"{subject}.var_names"
        variable = f"mask_{len(by_mod) + 1}"
        by_mod[result.holder] = variable
        lines.append(f"# {np.count_nonzero(mask):,} of {len(mask):,} features")
        if mask.mean() <= 0.5:
            lines.append(f"{variable} = {names}.isin({stored.adata.var_names[mask].tolist()!r})")
        else:
            lines.append(f"{variable} = ~{names}.isin({stored.adata.var_names[~mask].tolist()!r})")
    if not run.call.on_mudata or LONE in by_mod:
        return lines, "mask_1"
    return lines, "{" + ", ".join(f"{mod!r}: {variable}" for mod, variable in by_mod.items()) + "}"


def _unused_name(name: str, taken: dict[str, str]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def _statement(step: str, subject: str, arguments: dict[str, str]) -> str:
    parts = [subject, *(f"{name}={source}" for name, source in arguments.items())]
    line = f"som.tl.{step}({', '.join(parts)})"
    if len(line) <= _LINE_LENGTH:
        return line
    return "\n".join([f"som.tl.{step}(", *(f"    {part}," for part in parts), ")"])
