"""Outcomes on disk, one file each, in a folder that is named for what they depend on."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlxops_codegen.diagnostics import printable
from rlxops_codegen.files import remove_leftovers, write_whole
from rlxops_tools.sweep import Cell, Matrix, SweepError
from rlxops_tools.sweep.patterns import SlowPatternError
from rlxops_tools.sweep.process import Job, JobOutcome
from rlxops_tools.sweep.watching import Watcher

VERSION = 1

# Listed cells, runs that served a comparison or a shrink, and what a fresh sweep has replaced.
_CELLS, _TRIALS, _PREVIOUS = "cells", "trials", "previous"
_FINGERPRINT = re.compile(r"[0-9a-f]{16}\Z")


def fingerprint(matrix: Matrix) -> str:
    """Of all that can change an outcome or a cell. Comments, notes and thresholds cannot."""
    variables = [
        (v.name, v.values, v.default, v.applies_to.text, v.changes_results)
        for v in matrix.variables
    ]
    patterns = [(metric.name, metric.pattern) for metric in matrix.metrics]
    skips = [skip.when.text for skip in matrix.skips]
    running = [matrix.command, matrix.cleared, matrix.timeout, matrix.skip_status]
    parts = [matrix.axes, variables, skips, running, matrix.expect, matrix.ignore, patterns]
    # Only where they are given, so that a matrix without them keeps its folder.
    parts += [(matrix.repeats, bool(matrix.tolerance))] * bool(
        matrix.repeats > 1 or matrix.tolerance
    )
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def json_bytes(content: dict[str, Any]) -> bytes:
    return f"{json.dumps(content, indent=1)}\n".encode()


def holds(root: Path, path: Path) -> bool:
    """Whether `path` lies among the results that are stored in `root`, or will be."""
    home, target = Path(os.path.realpath(root)), Path(os.path.realpath(path))
    return home in target.parents and bool(_FINGERPRINT.match(target.relative_to(home).parts[0]))


def read_json(path: Path, newest: int) -> dict[str, Any]:
    """A ValueError where it is not such a file."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise SweepError(f"cannot read {path}: {error.strerror}") from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    if not isinstance(content, dict) or type(version := content.get("version")) is not int:
        raise ValueError("it has no format version")
    if version > newest:
        raise SweepError(f"{path} has format version {version}, above {newest}; upgrade rlxops")
    return content


class Store:
    def __init__(self, root: Path, matrix: Matrix, cells: Sequence[Cell], resume: bool) -> None:
        """`matrix` is the whole one, so that a selection of it shares its results."""
        self._folder, self._listed = root / fingerprint(matrix), set(cells)
        is_new = not os.path.isdir(self._folder)
        about = {"version": VERSION, "matrix": matrix.name, "command": matrix.command}
        write_whole(self._folder / "sweep.json", json_bytes(about))
        for part in (_CELLS, _TRIALS):
            remove_leftovers(self._folder / part)
        self._told: set[str] = set()
        if resume and is_new:
            others = len(list(root.glob("*/sweep.json"))) > 1
            why = "has results only for another command or matrix" if others else "has no results"
            _tell(f"{root} {why}, so every cell runs")
        if not resume and (count := self._set_aside()):
            _tell(f"without --resume, {count:,} earlier results go to {self._folder / _PREVIOUS}")

    def _path(self, cell: Cell, part: str) -> Path:
        name = hashlib.sha256(cell.id.encode()).hexdigest()[:24]
        return self._folder / part / f"{_combination_key(cell)}-{name}.json"

    def _set_aside(self) -> int:
        """Or a later --resume would mix two runs. Another shard's results stay."""
        stale = list(self._earlier())
        try:
            for path in stale:
                (self._folder / _PREVIOUS).mkdir(exist_ok=True)
                # A shard that starts beside this one may have moved it.
                with contextlib.suppress(FileNotFoundError):
                    path.replace(self._folder / _PREVIOUS / path.name)
        except OSError as error:
            raise SweepError(f"cannot move {error.filename}: {error.strerror}") from error
        return len(stale)

    def _earlier(self) -> Iterator[Path]:
        yield from filter(os.path.exists, (self._path(cell, _CELLS) for cell in self._listed))
        keys = set(map(_combination_key, self._listed))
        trials = (self._folder / _TRIALS).glob("*.json")
        yield from (path for path in trials if path.name.partition("-")[0] in keys)

    def _home(self, cell: Cell) -> Path:
        return self._path(cell, _CELLS if cell in self._listed else _TRIALS)

    def get(self, cell: Cell, job: Job, files: Mapping[str, str]) -> JobOutcome | None:
        """`files` has the digest of each file that the outcome depends on."""
        if not os.path.exists(path := self._home(cell)):
            return None
        try:
            stored = read_json(path, VERSION)
            outcome = JobOutcome(**stored["outcome"])
            if "files" not in stored:
                self._tell_once("some results do not say which files they ran, and are reused")
                return _with_checked_metrics(outcome, job)
            changed = _first_change(stored["files"], files)
        except SweepError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, SlowPatternError):
            _tell(f"{path} is damaged, so {cell.id} runs again")
            return None
        if changed:
            self._tell_once(f"{changed} has changed, so the cells that depend on it run again")
        return None if changed else outcome

    def put(self, cell: Cell, outcome: JobOutcome, files: Mapping[str, str]) -> None:
        about = {"version": VERSION, "id": cell.id, "axes": cell.axes, "env": cell.env}
        content = json_bytes({**about, "files": files, "outcome": asdict(outcome)})
        write_whole(self._home(cell), content, tidies=False)

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            _tell(message)


def _first_change(stored: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    """By their order and not by their paths, which differ between the machines of two shards."""
    pairs = itertools.zip_longest(stored.items(), now.items(), fillvalue=("", None))
    return next((new or old for (old, was), (new, has) in pairs if was != has), None)


def _with_checked_metrics(outcome: JobOutcome, job: Job) -> JobOutcome:
    """A result that lists no files also took its numbers unchecked, so some may be cut."""
    readings: dict[str, float | str] = {}
    for text in (outcome.stderr, outcome.stdout):
        watcher = Watcher((), job.metrics, ())
        watcher.feed(text.encode())
        watcher.end()
        readings |= watcher.metrics
    # A stored number may come from the part of the output that was not kept.
    faults = {name: each for name, each in readings.items() if isinstance(each, str)}
    return outcome.with_readings({**readings, **outcome.metrics, **faults})


def _combination_key(cell: Cell) -> str:
    return hashlib.sha256(cell.baseline.id.encode()).hexdigest()[:8]


def _tell(message: str) -> None:
    print(f"note: {printable(message)}", file=sys.stderr)
