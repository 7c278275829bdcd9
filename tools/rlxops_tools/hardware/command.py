"""The `hardware` command."""

import argparse
import importlib.metadata
import math
import os
import platform
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import rlxops as rx
from rlxops.core.installed_spec import installed_spec
from rlxops_generated.devices import DEVICES
from rlxops_tools import outputs
from rlxops_tools.arguments import positive_count
from rlxops_tools.hardware import recording, speed, tasks
from rlxops_tools.hardware.report import FAILED, PARTIAL, Report, Result, read
from rlxops_tools.hardware.tasks import Task
from rlxops_tools.verify.oracle.extras import require
from rlxops_tools.verify.parity import installed_code, targets
from rlxops_tools.verify.parity.targets import Target

SUMMARY = "Run parity, the PyTorch checks and the speed table on every GPU, within a time limit."
EXAMPLES = """\
examples:
  rlxops hardware
  rlxops hardware --device vulkan --size 2^20 --minutes 2    also on a software driver
  rlxops hardware --record --report from-a-user.json         in a checkout
"""
SECTIONS = ("parity", "pytorch", "speed", "bits")

_LIBRARIES = "rlxops numpy torch cuda-bindings wgpu moderngl pyopencl pyobjc-core".split()
_SIZES = {"hardware": 1 << 27, "software": 1 << 20}
_MOST_PROCESSES = 16
_SAVE_SECONDS = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", metavar="LIST", help="devices or groups; default: each hardware GPU")
    add("--section", action="append", choices=SECTIONS, help="repeatable; default: all")
    report = "where results are saved, and gone on from; default: %(default)s"
    add("--report", type=Path, default=Path("hardware-report.json"), metavar="FILE", help=report)
    add("--minutes", type=_minutes, default=8, metavar="N", help="the time limit; default: 8")
    size = "elements in a timed array; default: 2^27, or 2^20 on software drivers"
    add("--size", type=positive_count, metavar="N", help=size)
    add("--record", action="store_true", help="run nothing, and add the report to the evidence")


def _minutes(text: str) -> float:
    try:
        minutes = float(text)
    except ValueError:
        minutes = 0
    if not 0 < minutes < 10**5:
        raise argparse.ArgumentTypeError(f"expected a positive number of minutes, not {text!r}")
    return minutes


def run(options: argparse.Namespace) -> int:
    if options.record:
        print(*recording.record(options.report), sep="\n")
        return 0
    deadline = time.monotonic() + 60 * options.minutes
    for module in ("scipy.special", "mpmath"):
        require(module)
    outputs.claim([("--report", options.report)])
    found, unavailable = _targets(options.device)
    report = _opened(options.report, _about(found, unavailable))
    print(*(f"{each.device}: {each.adapter}" for each in found), *unavailable, sep="\n")
    size = options.size or max(_SIZES[each.how] for each in found)
    _Run(report, options.report, size).finish(_stages(found, options.section or SECTIONS), deadline)
    print("", *report.summary(), f"wrote {options.report}", sep="\n")
    return int(report.has_failed)


def _targets(chosen: str | None) -> tuple[list[Target], list[str]]:
    """With why each other back end has no hardware to try."""
    if chosen:
        return targets.find(chosen, None, cpu_bits=True), []
    names, reasons, policy = list[str](), list[str](), rx.DevicePolicy.from_env()
    for kind in rx.Device:
        if kind is rx.Device.CPU or not DEVICES[kind.label].backend:
            continue
        try:
            policy.check(kind)
        except rx.DeviceUnavailableError as error:
            reasons.append(str(error))
        adapters = {device: rx.describe_device(device) for device in policy.usable([kind])}
        # One of each model is enough.
        models = {a.name: str(d) for d, a in reversed(adapters.items()) if not a.is_software}
        names += reversed(models.values())
        reasons += [f"{kind} has only a software driver"] * bool(adapters and not models)
    if not names:
        lines = ["this machine has no usable GPU; --device tries a software driver", *reasons]
        raise rx.DeviceUnavailableError("\n  ".join(lines))
    return targets.find(",".join(names), None, cpu_bits=True), reasons


def _about(found: Sequence[Target], unavailable: Sequence[str]) -> dict[str, Any]:
    spec, installed = installed_spec(), importlib.metadata.distributions()
    versions = {each.name.lower().replace("_", "-"): each.version for each in installed}
    return {
        "build": installed_code.build_hash(spec),
        "code": installed_code.hashes(spec),
        "system": f"{platform.platform()}, Python {platform.python_version()}",
        "libraries": {name: versions[name] for name in _LIBRARIES if name in versions},
        "devices": {each.device: each.adapter for each in found},
        "unavailable": list(unavailable),
    }


def _opened(path: Path, about: dict[str, Any]) -> Report:
    report = read(path) if path.exists() else Report(about)
    if changed := [key for key in about if report.about.get(key) != about[key]]:
        raise rx.ArgumentError(
            f"{path} is of a run with other {' and '.join(changed)}; "
            "move it away, or name another file with --report"
        )
    # What a crash has cut short is tried again.
    report.results = {
        key: each for key, each in report.results.items() if each.name != tasks.PROCESS
    }
    return report


# Its tasks, how many may run at once, and its share of the time that is left.
Stage = tuple[list[Task], int, float]


def _stages(found: Sequence[Target], sections: Sequence[str]) -> list[Stage]:
    """The most telling first. Nothing runs beside what is timed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    at_once = min(cores or 1, _MOST_PROCESSES)
    devices = sorted((each.device for each in found), key=lambda name: not name.startswith("cuda"))
    sharers = math.ceil(at_once / len(devices))
    with_tensors = [name for name in devices if speed.torch_place(rx.resolve_device(name))]
    stages: list[Stage] = [
        ([Task("parity", name, sharers=0) for name in devices], at_once, 0.25),
        ([Task("pytorch", name) for name in with_tensors], at_once, 0.25),
        ([Task("parity", n, i, sharers) for n in devices for i in range(sharers)], at_once, 0.45),
        ([Task("speed", name) for name in devices[:1]], 1, 0.6),
        ([Task("bits", each.device) for each in found if each.compares_bits], 1, 0.7),
        ([Task("speed", name) for name in devices[1:]], 1, 1),
    ]
    return [stage for stage in stages if stage[0] and stage[0][0].section in sections]


class _Run:
    def __init__(self, report: Report, path: Path, size: int) -> None:
        self._report, self._path, self._size, self._saved_at = report, path, size, 0.0

    def finish(self, stages: list[Stage], deadline: float) -> None:
        """Time that is left at the end goes to the stages that were cut short."""
        try:
            for is_first_round in (True, False):
                for index, (waiting, at_once, share) in enumerate(stages):
                    self._save(stages)
                    seconds = (deadline - time.monotonic()) * (share if is_first_round else 1)
                    left = tasks.run(waiting, at_once, seconds, self._path, self._size, self._take)
                    stages[index] = left, at_once, share
        finally:
            self._save(stages)

    def _save(self, stages: Sequence[Stage]) -> None:
        names = (f"{task.section} on {task.device}" for stage in stages for task in stage[0])
        self._report.unfinished = list(dict.fromkeys(names))
        self._report.save(self._path)

    def _take(self, result: Result) -> None:
        self._report.add(result)
        if result.status == FAILED or (result.section != "parity" and result.status != PARTIAL):
            print(result, flush=True)
        if result.status == FAILED or time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self._report.save(self._path)
            self._saved_at = time.monotonic()
