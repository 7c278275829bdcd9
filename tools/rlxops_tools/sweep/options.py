"""The options of `rlxops sweep`, and what they make of a matrix."""

import argparse
import math
import re
from dataclasses import replace
from pathlib import Path

from rlxops_codegen.matrix import placeholders
from rlxops_codegen.matrix.model import Metric
from rlxops_codegen.reading.matrix_file import pattern_problem
from rlxops_codegen.reading.matrix_format import MOST_REPEATS, NAME_PATTERN
from rlxops_tools.arguments import positive_count
from rlxops_tools.sweep import Cell, Matrix, SweepError, UnknownNameError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MATRIX [options] [-- COMMAND ...]"
    parser.add_argument("matrix", metavar="MATRIX", help="a file, or tensorsharp or rlxops")

    add = parser.add_argument_group(
        "which cells; filters take * and commas, and repeat"
    ).add_argument
    add("--pairwise", action="store_true", help="cover each pair of values, in far fewer cells")
    add("--axis", action="append", type=_axis, metavar="AXIS=IDS", help="only these items")
    add("--variable", action="extend", type=_names, metavar="NAMES", help="only these variables")
    add("--category", action="extend", type=_names, metavar="NAMES", help="or these categories")
    add("--shard", type=_shard, metavar="I/N", help="only the Ith of N equal parts, from 1")
    add("--dry-run", action="store_true", help="list the cells, and run none")

    add = parser.add_argument_group("how they run").add_argument
    add(
        "--jobs",
        type=positive_count,
        metavar="N",
        help="at once; default: 1, or a cluster's threads",
    )
    add(
        "--scheduler", type=_address, metavar="ADDRESS", help="run on the workers of a Dask cluster"
    )
    add("--timeout", type=_seconds, metavar="SECONDS", help="for each, in place of the matrix's")
    add("--repeats", type=_repeats, metavar="N", help="run each so often, in place of the matrix's")
    add("--expect", action="append", metavar="TEXT", help="further text that each must print")
    add("--metric", action="append", type=_metric, metavar="NAME=PATTERN", help="a further metric")
    add("--no-shrink", action="store_true", help="do not look for the fewest variables that fail")

    add = parser.add_argument_group("results").add_argument
    add("--results", type=Path, metavar="DIR", help="store each result as it comes")
    add("--resume", action="store_true", help="run only what --results does not have")
    add("--baseline", type=Path, metavar="FILE", help="fail only on what is worse than in FILE")
    add("--update-baseline", action="store_true", help="record this run in that file")
    add("--threshold", type=_percent, metavar="PERCENT", help="of a regression, for every metric")
    add("--report", type=Path, metavar="FILE", help="write a report in Markdown")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    add("--json", action="store_true", help="report as JSON, and the text on standard error")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _axis(text: str) -> tuple[str, list[str]]:
    axis, equals, ids = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected AXIS=IDS, such as backend=cpu, not {text!r}")
    return axis.strip(), _names(ids)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return int(found[1]), int(found[2])


def _address(text: str) -> str:
    # Given none, Dask would choose one.
    if not text.strip():
        raise argparse.ArgumentTypeError("expected an address such as tcp://HOST:8786")
    return text


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _percent(text: str) -> float:
    if not 0 <= (value := _number(text.removesuffix("%"))) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number that is not negative, not {text!r}")
    return value


def _repeats(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 9 and 1 <= int(text) <= MOST_REPEATS):
        raise argparse.ArgumentTypeError(
            f"expected a number from 1 to {MOST_REPEATS}, not {text!r}"
        )
    return int(text)


def _seconds(text: str) -> float:
    if not 0 < (value := _number(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")
    return value


def _metric(text: str) -> Metric:
    name, _, pattern = text.partition("=")
    if not pattern or not re.fullmatch(NAME_PATTERN, name):
        raise argparse.ArgumentTypeError(f"expected NAME=PATTERN, not {text!r}")
    if problem := pattern_problem(pattern):
        raise argparse.ArgumentTypeError(problem)
    return Metric(name, pattern)


def adjusted(matrix: Matrix, options: argparse.Namespace) -> Matrix:
    """With what the options say of how a cell runs."""
    if options.resume and not options.results:
        raise SweepError("--resume needs --results DIR")
    if (options.update_baseline or options.threshold is not None) and not options.baseline:
        raise SweepError("--update-baseline and --threshold need --baseline FILE")
    for text in (*options.program, *(options.expect or ())):
        for problem in placeholders.problems(text, matrix.axes):
            raise SweepError(problem)
    metrics = list(
        {each.name: each for each in (*matrix.metrics, *(options.metric or ()))}.values()
    )
    if options.threshold is not None:
        metrics = [replace(metric, threshold=options.threshold) for metric in metrics]
    return replace(
        matrix,
        command=tuple(options.program) or matrix.command,
        repeats=options.repeats or matrix.repeats,
        timeout=options.timeout or matrix.timeout,
        expect=(*matrix.expect, *(options.expect or ())),
        metrics=tuple(metrics),
    )


def selected(matrix: Matrix, options: argparse.Namespace) -> tuple[Matrix, list[Cell]]:
    axes: dict[str, list[str]] = {}
    for axis, ids in options.axis or ():
        axes.setdefault(axis, []).extend(ids)
    try:
        matrix = matrix.select(axes, options.variable, options.category)
    except UnknownNameError as error:
        raise SweepError(str(error)) from None
    cells = matrix.cells(pairwise=options.pairwise)
    if not cells:
        raise SweepError(f"every combination is skipped: {matrix.skipped()[0][1]}")
    # In runs, so that few shards need a baseline that another one lists.
    part, parts = options.shard or (1, 1)
    return matrix, cells[len(cells) * (part - 1) // parts : len(cells) * part // parts]
