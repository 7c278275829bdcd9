"""What a sweep has shown, in the terms that every report shares."""

import collections
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rlxops_codegen.matrix.cells import combination_id
from rlxops_tools.sweep import Cell, Matrix
from rlxops_tools.sweep.baselines import Changes, percent
from rlxops_tools.sweep.judging import CellStatus, Result
from rlxops_tools.sweep.process import JobOutcome


class Effect(NamedTuple):
    """Of one value of one variable, over the cells that ran with it."""

    variable: str
    value: str
    cells: int
    # Those whose failure needs it.
    failures: int
    # The rest is against each cell's baseline, where both have ended well.
    changed_outputs: int
    # Each metric's median change, in percent.
    metrics: dict[str, float]


@dataclass(frozen=True)
class Summary:
    matrix: Matrix
    results: Sequence[Result]
    # Also of the runs that only served a comparison or a shrink.
    outcomes: Mapping[Cell, JobOutcome]
    reused: int
    changes: Changes | None

    def having(self, status: CellStatus) -> list[Result]:
        return [result for result in self.results if result.status is status]

    @property
    def headline(self) -> str:
        counts = ", ".join(f"{len(self.having(status)):,} {status}" for status in CellStatus)
        resumed = f"; {self.reused:,} from the stored results" if self.reused else ""
        return f"{len(self.results):,} cells: {counts}{resumed}"

    @property
    def ran_nothing(self) -> bool:
        return bool(self.results) and len(self.having(CellStatus.SKIPPED)) == len(self.results)

    def skips(self) -> dict[str, list[str]]:
        """By reason, the combinations and the cells."""
        grouped = skipped_combinations(self.matrix)
        for result in self.having(CellStatus.SKIPPED):
            grouped.setdefault(result.reason, []).append(result.cell.id)
        return grouped

    def effects(self) -> Iterator[Effect]:
        by_setting = collections.defaultdict(list)
        for result in self.results:
            for setting in (
                result.cell.env.items() if result.status is not CellStatus.SKIPPED else ()
            ):
                by_setting[setting].append(result)
        for variable in self.matrix.variables:
            for value in variable.values:
                yield self._effect(variable.name, value, by_setting[variable.name, value])

    def _effect(self, name: str, value: str, results: Sequence[Result]) -> Effect:
        both = [(self.outcomes[r.cell.baseline], self.outcomes[r.cell]) for r in results]
        pairs = [(before, now) for before, now in both if before.status == now.status == 0]
        changes, tolerance = collections.defaultdict(list), self.matrix.tolerance
        for before, now in pairs:
            for metric in before.metrics.keys() & now.metrics.keys():
                if before.metrics[metric]:
                    changes[metric].append(percent(before.metrics[metric], now.metrics[metric]))
        return Effect(
            variable=name,
            value=value,
            cells=len(results),
            failures=sum(name in result.shrunk.env for result in results if result.shrunk),
            changed_outputs=sum(now.gap_to(before, tolerance) is not None for before, now in pairs),
            metrics={metric: statistics.median(changes[metric]) for metric in sorted(changes)},
        )

    def notes(self) -> list[str]:
        seen = {name for outcome in self.outcomes.values() for name in outcome.metrics}
        unseen = [metric.name for metric in self.matrix.metrics if metric.name not in seen]
        notes = [
            f"no output has a number for the metric {name}" for name in unseen if self.outcomes
        ]
        combinations = self.matrix.combinations()
        variables = self.matrix.variables
        if idle := [v.name for v in variables if not any(map(v.applies_to.holds, combinations))]:
            notes.append(
                f"not tried, since no combination here meets applies_to: {', '.join(idle)}"
            )
        if lost := sum(len(result.cell.env) > 1 for result in self.having(CellStatus.SKIPPED)):
            notes.append(
                f"some pairs may not have met, since {lost:,} of the cells that cover them were "
                "skipped; leave out what cannot run, and they are planned elsewhere"
            )
        for each in self.changes.within_spread if self.changes else ():
            notes.append(f"{each}, which its runs scatter too much to show; raise `repeats`")
        return notes + ["every cell was skipped, so nothing was shown"] * self.ran_nothing


def skipped_combinations(matrix: Matrix) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for combination, reason in matrix.skipped():
        grouped.setdefault(reason, []).append(combination_id(combination))
    return grouped


def not_applying(matrix: Matrix) -> Iterator[str]:
    """For each variable that some combinations leave out: how many, and why."""
    combinations = matrix.combinations()
    for variable in matrix.variables:
        if count := sum(not variable.applies_to.holds(at) for at in combinations):
            condition = " ".join(variable.applies_to.text.split())
            yield (
                f"{variable.name} is left out of {count:,} of {len(combinations):,} "
                f"combinations, since it applies where {condition}"
            )
