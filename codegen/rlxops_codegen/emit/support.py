"""The support page: what the evidence proves of each op on each device."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_codegen.emit.templates import render
from rlxops_codegen.emit.text import markdown
from rlxops_codegen.evidence import WAYS, Row, Run, row_name
from rlxops_codegen.model import Spec

PATH = "docs/support.md"
# What a cell can say, with the one that wins first.
_STATES = {
    "failed": ("**failed**", "a result was out of bounds, or a call raised an error"),
    "hardware": ("hardware", "run on the hardware that is named below, and passed"),
    "software": ("software", "run on a software driver, and passed"),
    "cpp": ("C++", "its kernels were run as C++ and passed; the driver was not run"),
    "compiled": ("compiled", "only compiled, so nothing is known of its results"),
    "unproven": ("unproven", "its kernel has changed since it was tried"),
    "never": ("never run", "neither run nor compiled"),
}


@dataclass(frozen=True)
class _Checked:
    """A run beside the hashes that its device's kernels have now."""

    run: Run
    hashes: Mapping[str, str]

    def state(self, name: str) -> str:
        row = self.run.rows.get(name)
        if row is None:
            return "never"
        if row.kernel != self.hashes[name]:
            return "unproven"
        return "failed" if row.failed else self.run.how

    def tally(self) -> str:
        counts = Counter(map(self.state, self.hashes))
        words = {self.run.how: "compiled" if self.run.how == "compiled" else "passed"}
        return ", ".join(
            f"{counts[state]} {words.get(state, word)}"
            for state, (word, _) in _STATES.items()
            if counts[state]
        )

    def measurement(self, name: str) -> str:
        state, row = self.state(name), self.run.rows.get(name)
        if row is None or state == "unproven":
            return _STATES[state][0]
        failure = f"**failed** in {markdown(', '.join(row.failed))}" if row.failed else ""
        return "; ".join(filter(None, (failure, _error_text(row)))) or _STATES[state][0]


def _error_text(row: Row) -> str:
    if row.error is None:
        return ""
    return markdown(f"{row.error:.3g} {row.unit} at {row.input}") if row.error else "exact"


def emit(spec: Spec) -> Iterator[tuple[str, str]]:
    if spec.devices is None:
        return
    hashes = functools.cache(functools.partial(kernel_hashes, spec))
    runs = {
        device.label: [
            _Checked(run, hashes(device.language))
            for run in spec.evidence
            if run.device == device.label
        ]
        for device in spec.devices.devices
        if device.language
    }

    def cell(device: str, name: str) -> str:
        states = ["never", *(checked.state(name) for checked in runs[device])]
        return _STATES[min(states, key=list(_STATES).index)][0]

    page = render(
        "docs/support",
        spec,
        runs=runs,
        measured=_measured([checked for each in runs.values() for checked in each]),
        states=_STATES.values(),
        ways=WAYS,
        cell=cell,
        row_name=row_name,
    )
    yield PATH, page


def _measured(runs: list[_Checked]) -> list[tuple[list[str], _Checked]]:
    """Devices that share a back end and a driver have the same rows, which are shown once."""
    groups: dict[str, tuple[list[str], _Checked]] = {}
    for checked in runs:
        run = checked.run
        if run.how != "compiled":
            shown = repr((run.how, run.adapter, list(map(checked.measurement, checked.hashes))))
            groups.setdefault(shown, ([], checked))[0].append(run.device)
    return list(groups.values())
