"""The support page: what the evidence proves of each op on each device."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_codegen.emit.templates import render
from rlxops_codegen.evidence import WAYS, Row, Run, coverage, row_name
from rlxops_codegen.model import Kind, Spec
from rlxops_codegen.printing.text import markdown

PATH = "docs/support.md"
# What a cell can say, with the one that wins first.
_STATES = {
    "failed": ("**failed**", "a result was out of bounds, or a call raised an error"),
    "hardware": ("hardware", "run on the hardware that is named above, and passed"),
    "software": ("software", "run on a software driver, and passed"),
    "emulated": ("emulated", "run in the emulation that is named above, and passed"),
    "cpp": ("C++", "its kernels were run as C++ and passed; the driver was not run"),
    "compiled": ("compiled", "only compiled, so nothing is known of its results"),
    "refused": ("refused", "the device cannot express it, and a call raises an error that says so"),
    "unproven": ("unproven", "some of the code that it ran has changed since it was tried"),
    "never": ("never run", "neither run nor compiled"),
}


@dataclass(frozen=True)
class _Checked:
    """A run beside the hashes that its device's code has now."""

    run: Run
    hashes: Mapping[str, str]
    # Of the hand-written code. None where the spec has none beside it.
    code: str | None

    def _current(self, name: str) -> list[Row]:
        """The rows that were measured on today's code, the exhaustive one first."""
        rows = self.run.exhaustive.get(name), self.run.rows.get(name)
        same_kernel = (row for row in rows if row and row.kernel == self.hashes[name])
        return [row for row in same_kernel if self.code in (None, row.code)]

    def state(self, name: str) -> str:
        if rows := self._current(name):
            if any(row.failed for row in rows):
                return "failed"
            return "refused" if rows[-1].refused else self.run.how
        return "unproven" if name in self.run.rows or name in self.run.exhaustive else "never"

    def tally(self) -> str:
        counts = Counter(map(self.state, self.hashes))
        words = {self.run.how: "compiled" if self.run.how == "compiled" else "passed"}
        return ", ".join(
            f"{counts[state]} {words.get(state, word)}"
            for state, (word, _) in _STATES.items()
            if counts[state]
        )

    def measurement(self, name: str, arity: int) -> str:
        word, rows = _STATES[self.state(name)][0], self._current(name)
        if not rows:
            return word
        failed = dict.fromkeys(dtype for row in rows for dtype in row.failed)
        failure = f"**failed** in {markdown(', '.join(failed))}" if failed else ""
        # An error that is not finite is not recorded, and is the worst.
        worst = max(rows, key=lambda row: math.inf if row.error is None else row.error)
        text = "; ".join(filter(None, (failure, _error_text(worst)))) or word
        return f"{text} ({coverage(arity)})" if rows[0] is self.run.exhaustive.get(name) else text


def _error_text(row: Row) -> str:
    if row.error is None:
        return ""
    return markdown(f"{row.error:.3g} {row.unit} at {row.input}") if row.error else "exact"


def emit(spec: Spec, code: Mapping[str, str] | None = None) -> Iterator[tuple[str, str]]:
    # Only the spec of a runtime can be recorded.
    if spec.devices is None or not (spec.project.runtime or spec.evidence):
        return
    hashes = functools.cache(functools.partial(kernel_hashes, spec))
    runs = {
        device.label: [
            _Checked(
                run, hashes(run.language or device.language or ""), (code or {}).get(device.label)
            )
            for run in spec.evidence
            if run.device == device.label
        ]
        for device in spec.devices.devices
        if device.language or device.backend
    }

    def cell(device: str, name: str) -> str:
        states = ["never", *(checked.state(name) for checked in runs[device])]
        return _STATES[min(states, key=list(_STATES).index)][0]

    page = render(
        "docs/support",
        spec,
        runs=runs,
        groups=list(_groups(spec)),
        measured=_measured([checked for each in runs.values() for checked in each]),
        states=_STATES.values(),
        ways=WAYS,
        cell=cell,
        row_name=row_name,
    )
    yield PATH, page


def _groups(spec: Spec) -> Iterator[tuple[Sequence[str], int, Mapping[str, Sequence[str]]]]:
    """The ops that share tables: all their calls, their arity, and each op's own calls."""
    for family in spec.families:
        calls = family.kind.calls
        yield calls, family.kind.arity, {op.name: calls for op in family.ops}
    for kind in Kind:
        if ops := {op.name: op.calls for op in spec.composites.values() if op.kind is kind}:
            yield max(ops.values(), key=len), 1, ops


def _measured(runs: list[_Checked]) -> list[tuple[list[str], _Checked]]:
    """Devices that share a back end and a driver have the same rows, which are shown once."""
    groups: dict[str, tuple[list[str], _Checked]] = {}
    for checked in runs:
        run = checked.run
        if run.how != "compiled":
            cells = [checked.measurement(name, arity=1) for name in checked.hashes]
            shown = repr((run.how, run.adapter, cells))
            groups.setdefault(shown, ([], checked))[0].append(run.device)
    return list(groups.values())
