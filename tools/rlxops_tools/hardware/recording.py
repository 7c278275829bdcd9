"""Puts a report's parity results into a checkout's evidence."""

from collections.abc import Iterator
from pathlib import Path

from rlxops.core.installed_spec import installed_spec
from rlxops.errors import ArgumentError
from rlxops_codegen import evidence
from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_generated.devices import DEVICES
from rlxops_tools.hardware import report
from rlxops_tools.verify.parity import installed_code
from rlxops_tools.verify.parity.record import Recorder


def record(path: Path) -> Iterator[str]:
    """Only rows that were measured with this very code, so that none replaces a better one."""
    spec, results = installed_spec(), report.read(path).results.values()
    try:
        entries = (each for each in results if "evidence" in each.details)
        runs = [evidence.run_from(each.details["evidence"], each.name) for each in entries]
    except evidence.MalformedError as error:
        raise ArgumentError(f"{path} is malformed: {error}") from error
    code = installed_code.hashes(spec)
    devices = {run.device for run in runs} & code.keys()
    kernels = {each: kernel_hashes(spec, DEVICES[each].language or "") for each in devices}
    current = [
        run
        for run in runs
        if run.device in devices and not run.exhaustive
        if all(
            (row.kernel, row.code) == (kernels[run.device].get(name), code[run.device])
            for name, row in run.rows.items()
        )
    ]
    if not current:
        reason = "were measured with other code; check out that commit" if runs else "are missing"
        raise ArgumentError(f"nothing was recorded: the parity results in {path} {reason}")
    yield from (f"wrote {each}" for each in Recorder(Path(), spec).merge(current))
    left = len(runs) - len(current)
    yield f"recorded {len(current)} rows" + f", and left out {left} of other code" * bool(left)
