"""Whether a cell has passed, and why not."""

import difflib
import enum
import itertools
import signal
from dataclasses import dataclass

from rlxops_codegen.diagnostics import printable
from rlxops_tools.sweep import Cell, Matrix
from rlxops_tools.sweep.process import JobOutcome

_DIFFERENCE_LINES = 40
_REASON_WIDTH = 200


class CellStatus(enum.StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    cell: Cell
    status: CellStatus
    reason: str
    # None where it was not run, since its baseline said that it cannot be.
    outcome: JobOutcome | None = None
    # Against the output that it should have had.
    difference: str = ""
    # For a failure: the cell with the fewest variables that fails too, and how to run it.
    shrunk: Cell | None = None
    command: str = ""
    # The metrics that it fails for, if nothing else is wrong.
    lacks: tuple[str, ...] = ()


def reference_for(matrix: Matrix, cell: Cell) -> Cell:
    """The cell whose output it must have: it sets only the variables that may change results."""
    return cell.setting_only(v.name for v in matrix.variables if v.changes_results)


def judge_alone(matrix: Matrix, cell: Cell, outcome: JobOutcome) -> Result:
    status, reason = CellStatus.FAILED, outcome.trouble
    if outcome.status is None:
        pass
    elif outcome.status == matrix.skip_status:
        said = (outcome.stderr.strip() or outcome.stdout.strip()).rpartition("\n")[2]
        status, reason = CellStatus.SKIPPED, said[:_REASON_WIDTH] or f"exit status {outcome.status}"
    elif outcome.status < 0:
        reason = f"ended by signal {-outcome.status} ({signal.strsignal(-outcome.status)})"
    elif outcome.status:
        reason = f"exit status {outcome.status}"
    elif outcome.missing:
        reason = f"the output lacks {', '.join(map(repr, outcome.missing))}"
    elif faults := _metric_faults(matrix, outcome):
        reason = "; ".join(f"the metric {name} {fault}" for name, fault in faults.items())
        return Result(cell, status, printable(reason), outcome, lacks=tuple(faults))
    else:
        status = CellStatus.PASSED
    return Result(cell, status, printable(reason), outcome)


def _metric_faults(matrix: Matrix, outcome: JobOutcome) -> dict[str, str]:
    return {
        metric.name: outcome.unreadable.get(metric.name, "is missing from the output")
        for metric in matrix.metrics
        if metric.name not in outcome.metrics
        and (metric.name in outcome.unreadable or not metric.optional)
    }


def judge_against(matrix: Matrix, own: Result, reference: Result) -> Result:
    """A reference that has not passed has no output to go by."""
    assert own.outcome is not None
    # A baseline's failure is reported as its own, but any other reference may not be listed.
    if reference.status is CellStatus.FAILED and reference.cell.env:
        reason = f"it is compared with {reference.cell.id}, which failed: {reference.reason}"
        return Result(own.cell, CellStatus.FAILED, reason, own.outcome)
    if reference.status is not CellStatus.PASSED or reference.outcome is None:
        return own
    if own.cell == reference.cell:
        return own
    for each in (reference, own):
        if each.outcome and not each.outcome.is_steady:
            reason = f"the output of {each.cell.id} differs from run to run"
            return Result(own.cell, CellStatus.FAILED, reason, own.outcome)
    if (gap := own.outcome.gap_to(reference.outcome, matrix.tolerance)) is None:
        return own
    texts = (reference.outcome.stdout.splitlines(), own.outcome.stdout.splitlines())
    lines = difflib.unified_diff(*texts, reference.cell.id, own.cell.id, n=1, lineterm="")
    difference = "\n".join(itertools.islice(lines, _DIFFERENCE_LINES))
    reason = f"the output differs from that of {reference.cell.id}{gap and f': {gap}'}"
    return Result(own.cell, CellStatus.FAILED, reason, own.outcome, difference)
