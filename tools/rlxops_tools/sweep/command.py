"""The `sweep` command."""

import argparse
import contextlib
import importlib
import json
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from rlxops_tools import outputs
from rlxops_tools.junit import visible
from rlxops_tools.sweep import (
    Cell,
    Matrix,
    SweepError,
    baselines,
    executors,
    input_files,
    load_matrix,
    reports,
)
from rlxops_tools.sweep.judging import CellStatus, Result
from rlxops_tools.sweep.options import add_arguments as add_arguments
from rlxops_tools.sweep.options import adjusted, selected
from rlxops_tools.sweep.process import Job
from rlxops_tools.sweep.running import Sweep, job_for
from rlxops_tools.sweep.store import Store, holds
from rlxops_tools.sweep.summary import Summary, not_applying, skipped_combinations

SUMMARY = "Run a command for each cell of a test matrix of environment variables."
EXAMPLES = """\
examples:
  rlxops sweep rlxops --jobs 2
  rlxops sweep tensorsharp --dry-run --axis backend=mlx --category MLX
  rlxops sweep flags.yaml --pairwise --results out --resume -- ./serve --model {model.id}
"""
# The words after `--` arrive as `options.program`.
TAKES_A_PROGRAM = True


def run(options: argparse.Namespace) -> int:
    whole = adjusted(load_matrix(options.matrix), options)
    matrix, cells = selected(whole, options)
    if options.dry_run:
        _list(matrix, cells, options.json)
        return 0
    jobs = [job_for(matrix, cell) for cell in cells]
    _check_can_run(matrix, jobs, options)
    recorded = None
    if options.baseline and (os.path.exists(options.baseline) or not options.update_baseline):
        recorded = baselines.read(options.baseline)
    _claim_outputs(matrix, jobs, options)
    stream = sys.stderr if options.json else sys.stdout
    with (
        _ending_like_ctrl_c(),
        executors.opened(options.scheduler, options.jobs) as executor,
        _progress(len(cells), stream) as finished,
    ):
        # Here and not in a cell's thread, so that a signal can end the reading of a large file.
        for job in jobs if options.results else ():
            input_files.digests(job)
        store = options.results and Store(options.results, whole, cells, options.resume)
        sweep = Sweep(matrix, executor, store, shrinks=not options.no_shrink)
        results = sweep.run(cells, finished)
    changes = None if recorded is None else baselines.compare(recorded, results, matrix.metrics)
    summary = Summary(matrix, results, sweep.outcomes, len(sweep.reused & set(cells)), changes)
    _report(summary, options, stream)
    if options.update_baseline:
        return int(summary.ran_nothing or any(result.lacks for result in results))
    faults = (
        changes.new_failures or changes.regressions
        if changes
        else summary.having(CellStatus.FAILED)
    )
    return int(bool(faults) or summary.ran_nothing)


def _list(matrix: Matrix, cells: Sequence[Cell], as_json: bool) -> None:
    skipped = skipped_combinations(matrix)
    if as_json:
        listing = {"cells": list(map(reports.cell_json, cells)), "skipped": skipped}
        print(
            json.dumps(
                {"version": reports.JSON_VERSION, "matrix": matrix.name, **listing}, indent=1
            )
        )
    else:
        sys.stdout.writelines(f"{cell.id}\n" for cell in cells)
    sys.stdout.flush()
    total = f"{len(cells):,} cells, {sum(not cell.env for cell in cells):,} of them baselines"
    lines = [*reports.skip_lines(skipped), *not_applying(matrix), total]
    print(visible("\n".join(lines)), file=sys.stderr)


def _check_can_run(matrix: Matrix, jobs: Sequence[Job], options: argparse.Namespace) -> None:
    """Now, and not after hours of cells."""
    if not matrix.command:
        raise SweepError(f"{matrix.name} has no command; give one after --")
    names = {job.words[0] for job in jobs}
    is_decided_here = not options.scheduler and "PATH" not in matrix.cleared
    if is_decided_here and names and not any(map(shutil.which, names)):
        raise SweepError(_why_not_runnable(min(names)))
    for name in sorted({name for job in jobs for name in job.depends_on or ()}):
        if not os.path.exists(name):
            raise SweepError(f"depends_on lists {name!r}, and there is no such file or folder")


def _claim_outputs(matrix: Matrix, jobs: Sequence[Job], options: argparse.Namespace) -> None:
    updated = options.baseline if options.update_baseline else None
    files = [("--report", options.report), ("--junit", options.junit), ("--baseline", updated)]

    def inputs() -> Iterator[tuple[str, Path | None]]:
        ways = (input_files.named_files, input_files.dependencies)
        used = {name for job in jobs for way in ways for name in way(job)}
        yield from (("a file that the command uses", Path(name)) for name in sorted(used))
        yield "the matrix", matrix.path
        yield "the matrix's catalog", matrix.catalog
        yield "the baseline file", None if updated else options.baseline

    outputs.claim(files, folders=[("--results", options.results)], inputs=inputs())
    for option, path in files:
        if path and options.results and holds(options.results, path):
            raise SweepError(f"cannot write {option} {path}: --results keeps its files there")


def _why_not_runnable(program: str) -> str:
    if os.path.isfile(program):
        need = "it is not executable" if os.sep in program else f"write ./{program}"
        return f"cannot run {program!r}: {need}"
    hint = "; no shell is used, so give each word apart" if " " in program else ""
    return f"there is no program {program!r} to run{hint}"


def _report(summary: Summary, options: argparse.Namespace, stream: TextIO) -> None:
    def update_baseline() -> None:
        baselines.update(options.baseline, summary.results)
        print(f"recorded in {options.baseline}", file=stream)

    # Each is tried, from the last to the first, even if another cannot be written.
    with contextlib.ExitStack() as steps:
        if options.update_baseline:
            steps.callback(update_baseline)
        if options.json:
            steps.callback(print, json.dumps(reports.as_json(summary), indent=1))
        steps.callback(print, reports.closing_text(summary), file=stream)
        if options.junit:
            steps.callback(outputs.write, options.junit, reports.as_junit(summary))
        if options.report:
            steps.callback(outputs.write, options.report, reports.as_markdown(summary))


@contextlib.contextmanager
def _ending_like_ctrl_c() -> Iterator[None]:
    """So that the cells have ended by the time this process has."""
    with contextlib.ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP):
            is_default = signal.getsignal(number) == signal.SIG_DFL
            if is_default and threading.current_thread() is threading.main_thread():
                signal.signal(number, signal.default_int_handler)
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextlib.contextmanager
def _progress(total: int, stream: TextIO) -> Iterator[Callable[[Result], None]]:
    """Gives a function that counts a cell, and shows its failure at once."""
    bar = None
    if sys.stderr.isatty():
        try:
            bar = importlib.import_module("tqdm").tqdm(total=total, unit="cell", leave=False)
        except ImportError:
            print("note: for a progress bar, install rlxops[sweep]", file=sys.stderr)

    def finished(result: Result) -> None:
        if result.status is CellStatus.FAILED:
            (print if bar is None else bar.write)(reports.failure_text(result), file=stream)
            stream.flush()
        if bar is not None:
            bar.update()

    with contextlib.nullcontext() if bar is None else bar:
        yield finished
