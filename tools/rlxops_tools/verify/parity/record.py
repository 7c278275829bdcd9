"""Writes outcomes to a project's evidence file, and renders its support page anew."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rlxops.errors import ArgumentError
from rlxops_codegen import code_hashes, evidence, manifest, output
from rlxops_codegen.diagnostics import SpecError, UsageError
from rlxops_codegen.emit import support_page
from rlxops_codegen.emit.all_files import emit_all
from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_codegen.evidence import Row, Run
from rlxops_codegen.model import Spec
from rlxops_codegen.reading.spec import load_spec
from rlxops_tools import outputs
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.parity import installed_code
from rlxops_tools.verify.parity.cases import Outcome, Status
from rlxops_tools.verify.parity.runner import DeviceRun

_SPEC, _GENERATED = "spec", "generated"
_SHOWN_DTYPE = "float32"


class Recorder:
    """Made before the run, so that an edit in the meantime does not count as measured."""

    def __init__(self, project: Path, installed: Spec) -> None:
        self._project, self._installed = project, installed
        self._folder, self._out = project / _SPEC, project / _GENERATED
        spec = _project_spec(project, installed)
        self._code = installed_code.hashes(spec)
        files = emit_all(spec)
        _check_is_installed(spec, files, code_hashes.of_checkout(spec, self._folder), self._code)
        self._written = [self._out / name for name in (*files, manifest.FILE_NAME)]
        self._plan(spec, files)

    def files(self, *others: Path | None) -> outputs.Named:
        """What it reads or writes. `others` are the command's other outputs."""
        yield from outputs.spec_files(self._folder, *others)
        yield from (("a file that --record writes", path) for path in self._written)

    def record(self, measured: Sequence[DeviceRun]) -> list[Path]:
        """Keeps the rows of other ops, devices and drivers. Returns the evidence and the page."""
        path = self._folder / evidence.FILE_NAME
        with outputs.taking_turns(path):
            spec = _project_spec(self._project, self._installed)
            spec = replace(spec, evidence=_runs(spec, measured, self._code))
            # The manifest holds the page's hash, so the page cannot be written alone.
            changes = self._plan(spec, emit_all(spec, code_hashes.of_checkout(spec, self._folder)))
            changes[:0] = output.compare(path, evidence.render(spec.evidence))
            output.apply(changes, self._out, self._folder)
        return [path, self._out / support_page.PATH]

    def _plan(self, spec: Spec, files: Mapping[str, str]) -> list[output.Change]:
        try:
            return output.plan(self._out, files, spec.project.package, self._folder)
        except UsageError as error:
            raise ArgumentError(f"cannot record: {error}") from error


def _check_is_installed(
    spec: Spec, files: Mapping[str, str], beside: Mapping[str, str], running: Mapping[str, str]
) -> None:
    is_regenerated = all(
        files.get(f"{spec.project.package}/{name}", "").encode() in (b"", data)
        for name, data in installed_code.generated(spec).items()
    )
    if not is_regenerated or (beside and beside != running):
        raise ArgumentError(
            "the code has changed since rlxops was built, so the run would not measure it; "
            "run `make` first"
        )


def _project_spec(project: Path, installed: Spec) -> Spec:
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


def _runs(spec: Spec, measured: Sequence[DeviceRun], code: Mapping[str, str]) -> tuple[Run, ...]:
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
                rows=_rows(earlier.rows, sampled, hashes, code[label]),
                exhaustive=_rows(earlier.exhaustive, exhaustive, hashes, code[label]),
            )
    return tuple(runs[key] for key in sorted(runs))


def _rows(
    earlier: Mapping[str, Row], outcomes: Sequence[Outcome], hashes: dict[str, str], code: str
) -> dict[str, Row]:
    tried = defaultdict(list)
    for outcome in outcomes:
        if outcome.status is not Status.LACKING:
            tried[evidence.row_name(outcome.case.call, outcome.case.op.name)].append(outcome)
    kept = {name: row for name, row in earlier.items() if name in hashes}
    rows = {name: _row(hashes[name], group) for name, group in tried.items()}
    return kept | {name: replace(row, code=code) for name, row in rows.items()}


def _row(kernel: str, outcomes: Sequence[Outcome]) -> Row:
    row = Row(kernel, tuple(each.case.dtype for each in outcomes if each.status is Status.FAILED))
    worst = next((each.worst for each in outcomes if each.case.dtype == _SHOWN_DTYPE), None)
    if worst is None or not math.isfinite(worst.error):
        return row
    if not worst.error:
        return replace(row, error=0.0)
    return replace(row, error=float(f"{worst.error:.3g}"), unit=worst.unit, input=worst.input)
