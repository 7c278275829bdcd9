"""Writes outcomes to a project's evidence file, and renders its support page anew."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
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
from rlxops_generated.devices import DEVICES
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
        as_evidence = converter(self._installed, self._code)
        return self.merge([run for each in measured for run in as_evidence(each)])

    def merge(self, runs: Sequence[Run]) -> list[Path]:
        """Keeps the rows of other ops, devices and drivers. Returns the evidence and the page."""
        path = self._folder / evidence.FILE_NAME
        with outputs.taking_turns(path):
            spec = _project_spec(self._project, self._installed)
            spec = replace(spec, evidence=_merged(spec, runs))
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


def converter(spec: Spec, code: Mapping[str, str]) -> Callable[[DeviceRun], list[Run]]:
    """From outcomes to evidence, with a run for each label that their device speaks for."""
    hashes_in = functools.cache(functools.partial(kernel_hashes, spec))

    def converted(measured: DeviceRun) -> list[Run]:
        target, outcomes = measured
        dtypes = tuple(name for name in formats.NAMES if name in target.dtypes)
        sampled = [outcome for outcome in outcomes if not outcome.case.is_exhaustive]
        exhaustive = [outcome for outcome in outcomes if outcome.case.is_exhaustive]
        rows = functools.partial(_rows, hashes_in(target.language))
        return [
            Run(
                label,
                target.how,
                target.adapter,
                dtypes,
                rows(sampled, code[label]),
                rows(exhaustive, code[label]),
                "" if target.language == (DEVICES[label].language or "") else target.language,
            )
            for label in target.labels
        ]

    return converted


def _merged(spec: Spec, added: Sequence[Run]) -> tuple[Run, ...]:
    """Where a run is measured anew, it also loses the rows of ops that are gone."""
    runs, names = {run.key: run for run in spec.evidence}, kernel_hashes(spec, "c").keys()

    def joined(earlier: Mapping[str, Row], later: Mapping[str, Row]) -> dict[str, Row]:
        return {name: row for name, row in {**earlier, **later}.items() if name in names}

    for run in added:
        earlier = runs.get(run.key, run)
        rows, exhaustive = (
            joined(earlier.rows, run.rows),
            joined(earlier.exhaustive, run.exhaustive),
        )
        runs[run.key] = replace(run, rows=rows, exhaustive=exhaustive)
    return tuple(runs[key] for key in sorted(runs))


def _rows(hashes: Mapping[str, str], outcomes: Sequence[Outcome], code: str) -> dict[str, Row]:
    tried = defaultdict(list)
    for outcome in outcomes:
        if outcome.status is not Status.LACKING:
            tried[evidence.row_name(outcome.case.call, outcome.case.op.name)].append(outcome)
    return {name: replace(_row(hashes[name], group), code=code) for name, group in tried.items()}


def _row(kernel: str, outcomes: Sequence[Outcome]) -> Row:
    row = Row(kernel, tuple(each.case.dtype for each in outcomes if each.status is Status.FAILED))
    if all(each.status is Status.REFUSED for each in outcomes):
        return replace(row, refused=True)
    worst = next((each.worst for each in outcomes if each.case.dtype == _SHOWN_DTYPE), None)
    if worst is None or not math.isfinite(worst.error):
        return row
    if not worst.error:
        return replace(row, error=0.0)
    return replace(row, error=float(f"{worst.error:.3g}"), unit=worst.unit, input=worst.input)
