"""A recorded sweep, and what has changed since."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rlxops_codegen.matrix.model import Metric
from rlxops_tools import outputs
from rlxops_tools.sweep import SweepError
from rlxops_tools.sweep.judging import CellStatus, Result
from rlxops_tools.sweep.process import JobOutcome
from rlxops_tools.sweep.store import json_bytes, read_json

VERSION = 1


class Recorded(NamedTuple):
    status: CellStatus
    metrics: dict[str, float]
    # Of the metrics that were taken more than once.
    spreads: dict[str, float]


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
    # Those past their threshold that the scatter of the runs may explain.
    within_spread: list[Regression] = field(default_factory=list)
    # Cells that the file does not have.
    unrecorded: int = 0


def percent(before: float, now: float) -> float:
    if before == now:
        return 0.0
    return (now - before) / abs(before) * 100 if before else math.copysign(math.inf, now)


def read(path: Path) -> dict[str, Recorded]:
    try:
        return {
            cell: Recorded(
                CellStatus(row["status"]),
                {n: _finite(v) for n, v in row["metrics"].items()},
                {n: _finite(v) for n, v in row.get("spreads", {}).items()},
            )
            for cell, row in read_json(path, VERSION)["cells"].items()
        }
    except SweepError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        message = f"{path} is not a sweep's baseline, and is left as it is: {cause}"
        raise SweepError(message) from error


def _finite(value: float) -> float:
    # Nothing is worse than NaN, so every later number would pass.
    if not math.isfinite(value := float(value)):
        raise ValueError(f"a metric is {value}")
    return value


def update(path: Path, results: Sequence[Result]) -> None:
    """A cell that was not run, was skipped here or lacks a metric keeps its record."""
    with outputs.taking_turns(path):
        # Read anew, since another shard may have written meanwhile.
        recorded = read(path) if os.path.exists(path) else {}
        for result in results:
            is_news = result.status is not CellStatus.SKIPPED or result.cell.id not in recorded
            if is_news and not result.lacks:
                outcome = result.outcome or JobOutcome(None)
                recorded[result.cell.id] = Recorded(result.status, outcome.metrics, outcome.spreads)
        cells = {cell: recorded[cell]._asdict() for cell in sorted(recorded)}
        for row in (row for row in cells.values() if not row["spreads"]):
            del row["spreads"]
        outputs.write(path, json_bytes({"version": VERSION, "cells": cells}))


def compare(
    recorded: dict[str, Recorded], results: Sequence[Result], metrics: Sequence[Metric]
) -> Changes:
    changes = Changes()
    for result in results:
        cell, before = result.cell.id, recorded.get(result.cell.id)
        changes.unrecorded += before is None
        match before and before.status, result.status:
            case CellStatus.PASSED, _ if (
                before and result.lacks and before.metrics.keys() >= {*result.lacks}
            ):
                _add_regressions(changes, before, result, metrics)
            # A lack of a metric is never known, or the cell's numbers would go unwatched for good.
            case CellStatus.FAILED, CellStatus.FAILED if not result.lacks:
                changes.known_failures.append(cell)
            case _, CellStatus.FAILED:
                changes.new_failures.append(cell)
            case CellStatus.FAILED, CellStatus.PASSED:
                changes.fixes.append(cell)
            case CellStatus.PASSED | CellStatus.FAILED, CellStatus.SKIPPED:
                changes.newly_skipped.append(cell)
            case CellStatus.PASSED, CellStatus.PASSED if before:
                _add_regressions(changes, before, result, metrics)
    return changes


def _add_regressions(
    changes: Changes, before: Recorded, result: Result, metrics: Sequence[Metric]
) -> None:
    """A metric that the matrix no longer has is missing too."""
    assert result.outcome is not None
    by_name = {metric.name: metric for metric in metrics}
    for name, old in before.metrics.items():
        now = result.outcome.metrics.get(name)
        if now is None or _is_worse(by_name[name], percent(old, now)):
            spread = before.spreads.get(name, 0) + result.outcome.spreads.get(name, 0)
            is_clear = now is None or abs(now - old) > spread
            listed = changes.regressions if is_clear else changes.within_spread
            listed.append(Regression(result.cell.id, name, old, now))


def _is_worse(metric: Metric, change: float) -> bool:
    loss = {"higher": -change, "lower": change, None: abs(change)}[metric.better]
    # Rounded, so that 1 to 1.1 is not past 10%.
    return round(loss, 9) > metric.threshold
