"""A recorded sweep, and what has changed since."""

import contextlib
import fcntl
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rlxops_codegen.matrix.model import Metric
from rlxops_tools.sweep import SweepError
from rlxops_tools.sweep.judging import Result, Status
from rlxops_tools.sweep.store import read_json, write_json

VERSION = 1


class Recorded(NamedTuple):
    status: Status
    metrics: dict[str, float]


class Regression(NamedTuple):
    cell: str
    metric: str
    before: float
    # None where the output no longer has it.
    now: float | None

    def __str__(self) -> str:
        if self.now is None:
            return f"{self.cell}: {self.metric} was {self.before:g}, and is missing"
        change = percent(self.before, self.now)
        return (
            f"{self.cell}: {self.metric} went from {self.before:g} to {self.now:g} ({change:+.1f}%)"
        )


@dataclass
class Changes:
    new_failures: list[str] = field(default_factory=list)
    known_failures: list[str] = field(default_factory=list)
    fixes: list[str] = field(default_factory=list)
    newly_skipped: list[str] = field(default_factory=list)
    regressions: list[Regression] = field(default_factory=list)
    # Cells that the file does not have.
    unrecorded: int = 0


def percent(before: float, now: float) -> float:
    if before == now:
        return 0.0
    return (now - before) / abs(before) * 100 if before else math.copysign(math.inf, now)


def read(path: Path) -> dict[str, Recorded]:
    try:
        return {
            cell: Recorded(Status(row["status"]), {n: float(v) for n, v in row["metrics"].items()})
            for cell, row in read_json(path, VERSION)["cells"].items()
        }
    except SweepError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise SweepError(f"{path} is not a sweep's baseline, and is left as it is") from error


def update(path: Path, results: Sequence[Result]) -> None:
    """A cell that was not run, or was skipped here, keeps its record."""
    target = Path(os.path.realpath(path))
    with _taking_turns(target):
        # Read anew, since another shard may have written meanwhile.
        recorded = read(path) if os.path.exists(path) else {}
        for result in results:
            if result.status is not Status.SKIPPED or result.cell.id not in recorded:
                metrics = result.outcome.metrics if result.outcome else {}
                recorded[result.cell.id] = Recorded(result.status, metrics)
        cells = {cell: recorded[cell]._asdict() for cell in sorted(recorded)}
        write_json(target, {"version": VERSION, "cells": cells})


@contextlib.contextmanager
def _taking_turns(path: Path) -> Iterator[None]:
    """The lock is on the folder, since each update replaces the file."""
    with contextlib.ExitStack() as stack:
        # Some network file systems have no such lock, and the write reports any other fault.
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            folder = os.open(path.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def compare(
    recorded: dict[str, Recorded], results: Sequence[Result], metrics: Sequence[Metric]
) -> Changes:
    changes = Changes()
    for result in results:
        cell, before = result.cell.id, recorded.get(result.cell.id)
        changes.unrecorded += before is None
        match before and before.status, result.status:
            case Status.FAILED, Status.FAILED:
                changes.known_failures.append(cell)
            case _, Status.FAILED:
                changes.new_failures.append(cell)
            case Status.FAILED, Status.PASSED:
                changes.fixes.append(cell)
            case Status.PASSED | Status.FAILED, Status.SKIPPED:
                changes.newly_skipped.append(cell)
            case Status.PASSED, Status.PASSED if before and result.outcome:
                for metric in metrics:
                    old, now = (
                        before.metrics.get(metric.name),
                        result.outcome.metrics.get(metric.name),
                    )
                    if old is not None and (now is None or _is_worse(metric, percent(old, now))):
                        changes.regressions.append(Regression(cell, metric.name, old, now))
    return changes


def _is_worse(metric: Metric, change: float) -> bool:
    loss = {"higher": -change, "lower": change, None: abs(change)}[metric.better]
    # Rounded, so that 1 to 1.1 is not past 10%.
    return round(loss, 9) > metric.threshold
