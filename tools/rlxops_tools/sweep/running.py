"""Runs a sweep: each cell, its comparison, and the shrinking of its failure."""

import concurrent.futures
import functools
import os
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from rlxops_codegen.matrix import placeholders
from rlxops_tools.sweep import Cell, Matrix, input_files, judging, repeating, shrinking
from rlxops_tools.sweep.executors import Executor
from rlxops_tools.sweep.judging import CellStatus, Result
from rlxops_tools.sweep.process import Job, JobOutcome
from rlxops_tools.sweep.store import Store


def job_for(matrix: Matrix, cell: Cell) -> Job:
    built_in = {"python": sys.executable, "folder": str(matrix.path.absolute().parent)}

    def filled(texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(placeholders.filled(text, cell.items, built_in) for text in texts)

    return Job(
        words=filled(matrix.command),
        folder=os.getcwd(),
        cleared=matrix.cleared,
        env=dict(cell.env),
        timeout=matrix.timeout,
        expect=filled(matrix.expect),
        metrics={metric.name: metric.pattern for metric in matrix.metrics},
        ignore=matrix.ignore,
        depends_on=None if matrix.depends_on is None else filled(matrix.depends_on),
        keeps_numbers=matrix.tolerance is not None,
    )


class Sweep:
    def __init__(
        self, matrix: Matrix, executor: Executor, store: Store | None, shrinks: bool
    ) -> None:
        self._matrix, self._executor, self._store, self._shrinks = matrix, executor, store, shrinks
        self._locks: dict[Cell, threading.Lock] = {}
        self.outcomes: dict[Cell, JobOutcome] = {}
        self.reused: set[Cell] = set()

    def run(self, cells: Sequence[Cell], finished: Callable[[Result], object]) -> list[Result]:
        """In the order of the cells. However this ends, none of their processes is left."""
        # Baselines first, so that no thread waits for one that another is running.
        order = sorted(cells, key=lambda cell: bool(cell.env))
        with concurrent.futures.ThreadPoolExecutor(self._executor.slots) as threads:
            try:
                pending = {cell: threads.submit(self._settle, cell) for cell in order}
                for future in concurrent.futures.as_completed(pending.values()):
                    finished(future.result())
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                self._executor.stop()
                raise
        return [pending[cell].result() for cell in cells]

    def _settle(self, cell: Cell) -> Result:
        result = self._judged(cell)
        if result.status is not CellStatus.FAILED:
            return result

        def fails(names: Sequence[str]) -> bool:
            return self._judged(cell.setting_only(names)).status is CellStatus.FAILED

        shrunk = cell
        if self._shrinks or len(cell.env) == 1:
            shrunk = cell.setting_only(shrinking.fewest(list(cell.env), fails))
        return replace(result, shrunk=shrunk, command=job_for(self._matrix, shrunk).for_a_shell())

    def _judged(self, cell: Cell) -> Result:
        if (baseline := self._alone(cell.baseline)).status is CellStatus.SKIPPED and cell.env:
            return Result(cell, CellStatus.SKIPPED, baseline.reason)
        own = self._alone(cell)
        if own.status is not CellStatus.PASSED:
            return own
        reference = self._alone(judging.reference_for(self._matrix, cell))
        return judging.judge_against(self._matrix, own, reference)

    def _alone(self, cell: Cell) -> Result:
        with self._locks.setdefault(cell, threading.Lock()):
            if cell not in self.outcomes:
                self.outcomes[cell] = self._outcome(cell)
        return judging.judge_alone(self._matrix, cell, self.outcomes[cell])

    def _outcome(self, cell: Cell) -> JobOutcome:
        job = job_for(self._matrix, cell)
        run = functools.partial(self._executor.run, job)
        if not self._store:
            return repeating.repeated(self._matrix, cell, run)
        # Before it runs, so that a rebuild in the meantime does not count as tested.
        files = input_files.digests(job)
        if stored := self._store.get(cell, job, files):
            self.reused.add(cell)
            return stored
        outcome = repeating.repeated(self._matrix, cell, run)
        self._store.put(cell, outcome, files)
        return outcome
