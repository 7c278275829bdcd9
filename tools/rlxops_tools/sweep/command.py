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
from typing import TextIO

from rlxops_tools.junit import visible
from rlxops_tools.report_files import write_report
from rlxops_tools.sweep import Cell, Matrix, SweepError, baselines, load_matrix, places, reports
from rlxops_tools.sweep.judging import Result, Status
from rlxops_tools.sweep.options import add_arguments as add_arguments
from rlxops_tools.sweep.options import adjusted, selected
from rlxops_tools.sweep.running import Sweep, job_for
from rlxops_tools.sweep.store import Store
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
    _check_can_run(matrix, cells, options)
    recorded = None
    if options.baseline and (os.path.exists(options.baseline) or not options.update_baseline):
        recorded = baselines.read(options.baseline)
    stream = sys.stderr if options.json else sys.stdout
    with (
        _ending_like_ctrl_c(),
        places.opened(options.scheduler, options.jobs) as place,
        _progress(len(cells), stream) as finished,
    ):
        store = options.results and Store(options.results, whole, cells, options.resume)
        sweep = Sweep(matrix, place, store, shrinks=not options.no_shrink)
        results = sweep.run(cells, finished)
    changes = None if recorded is None else baselines.compare(recorded, results, matrix.metrics)
    summary = Summary(matrix, results, sweep.outcomes, len(sweep.reused & set(cells)), changes)
    _report(summary, options, stream)
    if options.update_baseline:
        baselines.update(options.baseline, results)
        print(f"recorded in {options.baseline}", file=stream)
        return int(summary.ran_nothing)
    faults = (
        changes.new_failures or changes.regressions if changes else summary.having(Status.FAILED)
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


def _check_can_run(matrix: Matrix, cells: Sequence[Cell], options: argparse.Namespace) -> None:
    """Now, and not after hours of cells."""
    if not matrix.command:
        raise SweepError(f"{matrix.name} has no command; give one after --")
    programs = {job_for(matrix, cell).words[0] for cell in cells}
    is_decided_here = not options.scheduler and "PATH" not in matrix.cleared
    if is_decided_here and programs and not any(map(shutil.which, programs)):
        raise SweepError(_why_not_runnable(min(programs)))
    written = [options.report, options.junit, options.update_baseline and options.baseline]
    for path in filter(None, written):
        nearest = next(filter(os.path.exists, (path, *path.absolute().parents)))
        has_room = not path.is_dir() if nearest == path else nearest.is_dir()
        if not has_room or not os.access(nearest, os.W_OK):
            raise SweepError(f"cannot write a file at {path}")


def _why_not_runnable(program: str) -> str:
    if os.path.isfile(program):
        need = "it is not executable" if os.sep in program else f"write ./{program}"
        return f"cannot run {program!r}: {need}"
    hint = "; no shell is used, so give each word apart" if " " in program else ""
    return f"there is no program {program!r} to run{hint}"


def _report(summary: Summary, options: argparse.Namespace, stream: TextIO) -> None:
    if options.report:
        write_report(options.report, reports.as_markdown(summary))
    if options.junit:
        write_report(options.junit, reports.as_junit(summary))
    print(reports.closing_text(summary), file=stream)
    if options.json:
        print(json.dumps(reports.as_json(summary), indent=1))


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
        if result.status is Status.FAILED:
            (print if bar is None else bar.write)(reports.failure_text(result), file=stream)
            stream.flush()
        if bar is not None:
            bar.update()

    with contextlib.nullcontext() if bar is None else bar:
        yield finished
