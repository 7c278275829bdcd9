"""Joins the runs of one cell into one outcome."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace

from rlxops_tools.sweep import Cell, Matrix, judging
from rlxops_tools.sweep.judging import CellStatus
from rlxops_tools.sweep.process import JobOutcome


def repeated(matrix: Matrix, cell: Cell, run: Callable[[], JobOutcome]) -> JobOutcome:
    """The first run that does not pass stands for them all."""
    runs: list[JobOutcome] = []
    while len(runs) < matrix.repeats:
        runs.append(run())
        if judging.judge_alone(matrix, cell, runs[-1]).status is not CellStatus.PASSED:
            return runs[-1]
    names = dict.fromkeys(name for each in runs for name in each.metrics)
    samples = {
        name: [each.metrics[name] for each in runs if name in each.metrics] for name in names
    }
    return replace(
        runs[0],
        seconds=statistics.median(each.seconds for each in runs),
        metrics={name: statistics.median(values) for name, values in samples.items()},
        spreads={name: _spread(values) for name, values in samples.items() if len(values) > 1},
        is_steady=all(each.gap_to(runs[0], matrix.tolerance) is None for each in runs[1:]),
    )


def _spread(values: Sequence[float]) -> float:
    """The width of their middle half, which one stray run hardly moves."""
    low, _, high = statistics.quantiles(values, method="inclusive")
    return high - low
