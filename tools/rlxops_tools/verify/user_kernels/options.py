"""The options that `parity` has for hand-written kernels."""

import argparse
import math
from pathlib import Path

from rlxops.errors import ArgumentError

_OWN = ("only", "ulp", "atol", "finite_only", "baseline", "write_baseline")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("hand-written kernels").add_argument
    add("--kernels", type=Path, metavar="FILE", help="check the kernels that this file describes")
    add("--only", action="append", metavar="NAME", help="a kernel of that file; repeatable")
    add("--ulp", type=_tolerance, metavar="N", help="allow this error in place of the spec's bound")
    add("--atol", type=_tolerance, metavar="X", help="allow this absolute error too")
    add("--finite-only", action="store_true", help="judge only finite inputs with finite results")
    add("--baseline", type=Path, metavar="FILE", help="fail only for what is new or worse")
    add("--write-baseline", type=Path, metavar="FILE", help="record the findings as known")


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
    if options.kernels and options.how == "compiled":
        raise ArgumentError("--kernels cannot go with --compile-only")
    if options.kernels and ":" in options.device:
        raise ArgumentError("--device only narrows this run; give an index in a kernel's 'device'")
    if options.baseline and options.write_baseline:
        raise ArgumentError(
            "--write-baseline accepts all findings, so it cannot go with --baseline"
        )
