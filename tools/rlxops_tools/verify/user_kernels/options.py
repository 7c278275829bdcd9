"""The options that `parity` has for hand-written kernels."""

import argparse
import math
from pathlib import Path

from rlxops.errors import ArgumentError
from rlxops_codegen.diagnostics import suggestion
from rlxops_tools.verify.user_kernels.findings import Rank

_OWN = ("only", "ulp", "atol", "finite_only", "fail_on", "baseline", "write_baseline")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("hand-written kernels").add_argument
    add("--kernels", type=Path, metavar="FILE", help="check the kernels that this file describes")
    add(
        "--only",
        action="append",
        metavar="NAME",
        help="kernels of that file, as a glob; repeatable",
    )
    add("--ulp", type=_tolerance, metavar="N", help="allow this error in place of the spec's bound")
    add("--atol", type=_tolerance, metavar="X", help="allow this absolute error too")
    add("--finite-only", action="store_true", help="judge only finite inputs with finite results")
    add("--fail-on", type=_ranks, metavar="KINDS", help="the kinds that fail the run; default: all")
    add("--baseline", type=Path, metavar="FILE", help="fail only for what is new or worse")
    add("--write-baseline", type=Path, metavar="FILE", help="record the findings as known")
    add(
        "--draft",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="print a kernel file for these sources",
    )
    add("-I", dest="include", type=Path, action="append", metavar="DIR", help="for --draft")
    add("-D", dest="define", action="append", metavar="NAME=VALUE", help="for --draft")


def _ranks(text: str) -> frozenset[Rank]:
    """`grave` stands for all but the last two."""
    known = {rank.key: {rank} for rank in Rank} | {"grave": {r for r in Rank if r.is_grave}}
    words = text.replace(",", " ").split()
    for word in words or [text]:
        if word not in known:
            hint = suggestion(word, known, or_list=True)
            raise argparse.ArgumentTypeError(f"unknown kind {word!r}{hint}")
    return frozenset(rank for word in words for rank in known[word])


def _tolerance(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"expected a finite number from 0, not {text!r}")
    return value


def check(options: argparse.Namespace) -> None:
    for name in _OWN:
        value = getattr(options, name)
        if options.kernels is None and value is not None and value is not False:
            raise ArgumentError(f"--{name.replace('_', '-')} goes with --kernels only")
    if (options.include or options.define) and not options.draft:
        raise ArgumentError("-I and -D go with --draft only")
    if options.draft and (options.kernels or options.export_vectors or options.json):
        raise ArgumentError("--draft only prints a kernel file, so it takes only --spec, -I and -D")
    if options.kernels and options.how == "compiled":
        raise ArgumentError("--kernels cannot go with --compile-only")
    if options.kernels and ":" in options.device:
        raise ArgumentError("--device only narrows this run; give an index in a kernel's 'device'")
    if options.baseline and options.write_baseline:
        raise ArgumentError(
            "--write-baseline accepts all findings, so it cannot go with --baseline"
        )
