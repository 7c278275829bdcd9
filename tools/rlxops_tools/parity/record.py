"""Writes outcomes to a project's evidence file, and renders its support page anew."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rlxops._oracle import formats
from rlxops.errors import ArgumentError
from rlxops_codegen import evidence, output
from rlxops_codegen.diagnostics import SpecError, UsageError
from rlxops_codegen.emit import emit_all, support
from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_codegen.evidence import Row, Run
from rlxops_codegen.model import Spec
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools.parity.cases import Outcome, Status
from rlxops_tools.parity.runner import DeviceRun

_SPEC, _GENERATED = "spec", "generated"
_SHOWN_DTYPE = "float32"


def project_spec(project: Path, installed: Spec) -> Spec:
    """The project's spec, which must be the one that is being measured."""
    if not (project / _SPEC).is_dir():
        raise ArgumentError(f"--record needs a folder that holds {_SPEC}/, and {project} does not")
    try:
        spec = load_spec(project / _SPEC)
    except (SpecError, UsageError, OSError) as error:
        raise ArgumentError(str(error)) from error
    if spec.documents != installed.documents:
        raise ArgumentError(
            f"{project / _SPEC} is not the spec of the installed rlxops, so nothing about it "
            "would be measured; run `make` first"
        )
    return spec


def record(project: Path, installed: Spec, measured: Sequence[DeviceRun]) -> list[Path]:
    """Keeps the rows of other ops, devices and drivers. Returns the evidence file and the page."""
    spec = project_spec(project, installed)
    runs = {run.key: run for run in spec.evidence}
    for target, outcomes in measured:
        dtypes = tuple(name for name in formats.NAMES if name in target.dtypes)
        hashes = kernel_hashes(spec, target.language)
        sampled = [outcome for outcome in outcomes if not outcome.case.is_exhaustive]
        exhaustive = [outcome for outcome in outcomes if outcome.case.is_exhaustive]
        for label in target.labels:
            run = Run(label, target.how, target.adapter, dtypes, {}, {})
            earlier = runs.get(run.key, run)
            runs[run.key] = replace(
                run,
                rows=_rows(earlier.rows, sampled, hashes),
                exhaustive=_rows(earlier.exhaustive, exhaustive, hashes),
            )
    spec = replace(spec, evidence=tuple(runs[key] for key in sorted(runs)))
    path = project / _SPEC / evidence.FILE_NAME
    try:
        # The manifest holds the page's hash, so the page cannot be written alone.
        changes = output.plan(project / _GENERATED, emit_all(spec), spec.project.package)
        for change in [*output.compare(path, evidence.render(spec.evidence)), *changes]:
            if change.automatic:
                change.apply()
    except (UsageError, OSError) as error:
        raise ArgumentError(f"cannot record: {error}") from error
    return [path, project / _GENERATED / support.PATH]


def _rows(
    earlier: Mapping[str, Row], outcomes: Sequence[Outcome], hashes: dict[str, str]
) -> dict[str, Row]:
    tried = defaultdict(list)
    for outcome in outcomes:
        if outcome.status is not Status.LACKING:
            tried[evidence.row_name(outcome.case.call, outcome.case.op.name)].append(outcome)
    kept = {name: row for name, row in earlier.items() if name in hashes}
    return kept | {name: _row(hashes[name], group) for name, group in tried.items()}


def _row(kernel: str, outcomes: Sequence[Outcome]) -> Row:
    row = Row(kernel, tuple(each.case.dtype for each in outcomes if each.status is Status.FAILED))
    worst = next((each.worst for each in outcomes if each.case.dtype == _SHOWN_DTYPE), None)
    if worst is None or not math.isfinite(worst.error):
        return row
    if not worst.error:
        return replace(row, error=0.0)
    return replace(row, error=float(f"{worst.error:.3g}"), unit=worst.unit, input=worst.input)
