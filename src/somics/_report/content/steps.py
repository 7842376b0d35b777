"""The steps of an analysis: which have not run and what they need, and the settings of those that have."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from somics._report.content.analysis import Analysis
from somics._store.results import Result
from somics._store.steps import STEPS

_PACKAGES = ("somics", "anndata", "mudata", "scanpy", "numpy", "scipy", "pandas", "numba")


class _Needs(NamedTuple):
    gives: str
    earlier_steps: list[str]
    inputs: str


_NEEDS = {
    "train": _Needs("Maps", [], ""),
    "metacluster": _Needs("Programs", ["train"], ""),
    "stability": _Needs("Stability of the programs", ["metacluster"], ""),
    "associate": _Needs("Tests of the programs", ["metacluster"], "a trait to test, such as the cell type"),
    "link": _Needs("Links from regions to genes", [], "regions and genes in programs or a tensor, and an annotation"),
    "scan_motifs": _Needs("Motif sites", [], "regions, their genome's sequence, and motifs"),
    "enrich_motifs": _Needs("Enriched motifs", ["scan_motifs", "metacluster"], ""),
    "enrich_regions": _Needs("Enriched region sets", ["metacluster"], "sets of regions, such as ChIP-seq peaks"),
    "enrich_gene_sets": _Needs("Terms", ["metacluster"], "gene sets, such as GO's"),
    "network": _Needs("Network", ["metacluster", "link", "scan_motifs"], ""),
    "validate_network": _Needs("Validation of the network", ["network"], "ChIP-seq peaks or known edges"),
    "regulators": _Needs("Regulators", ["scan_motifs"], "a trait to test, such as the cell type"),
    "tensor": _Needs("Tensor factors", [], "one modality, or several of the same cells"),
    "tensor_select": _Needs("Features selected by the tensor", ["tensor"], "a trait to test, such as the cell type"),
}


def missing_steps(analysis: Analysis) -> list[dict[str, str]]:
    """Return each step that has not run, with what it `gives` and what it still `needs`."""
    return [
        {"step": step.name, "gives": _NEEDS[step.name].gives, "needs": "; ".join(_needs(analysis, step.name))}
        for step in STEPS
        if not analysis.has(step.name)
    ]


def describe_settings(analysis: Analysis) -> list[dict[str, Any]]:
    """Return each result's settings as its step resolved them, defaults included."""
    return [
        {"step": result.step, "mod": result.holder, "settings": _settings(analysis, result)}
        for result in analysis.results
    ]


def versions() -> list[list[str]]:
    """Return the name and the version of what writes the report."""
    return [["Python", platform.python_version()], *([name, version(name)] for name in _PACKAGES)]


def _needs(analysis: Analysis, step: str) -> list[str]:
    inputs = _NEEDS[step].inputs
    needs = [inputs] if inputs else []
    for name in _NEEDS[step].earlier_steps:
        if not analysis.has(name):
            its_inputs = _NEEDS[name].inputs
            needs.append(f"som.tl.{name} first" + (f" (with {its_inputs})" if its_inputs else ""))
    return needs


def _settings(analysis: Analysis, result: Result) -> list[list[str]]:
    settings = {name: str(_plain(value)) for name, value in sorted({**result.params, **result.label}.items())}
    if stored := analysis.input_of(result):
        settings["features"] = f"{np.count_nonzero(stored.mask):,} of {len(stored.mask):,}"
    return [[name, text] for name, text in settings.items()]


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
