"""The `bench` command."""

import argparse
import functools
import json
import statistics
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import rlxops as rx
from rlxops_tools.arguments import positive_count
from rlxops_tools.bench import peers, throttling
from rlxops_tools.bench.peers import Contender
from rlxops_tools.bench.timing import race

SUMMARY = "Time the float32 activations beside NumPy and PyTorch. Each call returns a new array."
EXAMPLES = "example:\n  rlxops bench --op gelu --size 2^20"
REPORT_VERSION = 1

_SIZES = (1 << 16, 1 << 24)
_CHECKED_ELEMENTS = 1 << 16
_COLUMN = 11


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = [op.value for op in rx.Activation]
    add = parser.add_argument
    add("--op", action="append", choices=names, metavar="NAME", help="repeatable; default: all")
    add("--size", action="append", type=positive_count, metavar="N", help="default: 2^16 and 2^24")
    add("--rounds", type=positive_count, default=3, metavar="N", help="turns for each; default: 3")
    add("--json", action="store_true", help="report as JSON")


def run(options: argparse.Namespace) -> int:
    others, notes = peers.installed()
    if sign := throttling.detect():
        if not rx.env.get("RLX_ALLOW_THROTTLE"):
            advice = "Let it cool, or set RLX_ALLOW_THROTTLE=1 to measure anyway."
            print(f"error: the machine is throttling ({sign}). {advice}", file=sys.stderr)
            return 1
        notes.append(f"The machine is throttling ({sign}).")
    contenders = [peers.ours(), *others]
    report: dict[str, Any] = {
        "version": REPORT_VERSION,
        "cpu": rx.describe_device(rx.Device.CPU).name,
        "threads": rx.cpu.threads(),
        "contenders": {contender.name: contender.version for contender in contenders},
        "notes": notes,
        "sizes": [],
    }
    say = functools.partial(print, file=sys.stderr if options.json else sys.stdout, flush=True)
    versions = ", ".join(f"{name} {version}" for name, version in report["contenders"].items())
    say(f"{report['cpu']}, {report['threads']} threads; {versions}", *notes, sep="\n")
    for size in options.size or _SIZES:
        say(f"\n{size:,} float32 elements: microseconds a call, and the peer's time over ours")
        say(_line("op", [c.name for c in contenders], [f"x {peer.name}" for peer in others]))
        signed, rows = _inputs(size), []
        for op in options.op or [op.value for op in rx.Activation]:
            rows.append(_measure(op, signed, contenders, options.rounds))
            say(_row_text(rows[-1], contenders))
        means = {
            peer.name: statistics.geometric_mean(ratios)
            for peer in others
            if (ratios := [row["ratios"][peer.name] for row in rows if peer.name in row["ratios"]])
        }
        blanks = [""] * len(contenders)
        say(_line("geometric mean", blanks, [_cell(means.get(peer.name), 2) for peer in others]))
        report["sizes"].append({"elements": size, "ops": rows, "geometric_means": means})
    if options.json:
        print(json.dumps(report, indent=2))
    return int(any(row["disagree"] for entry in report["sizes"] for row in entry["ops"]))


def _inputs(size: int) -> NDArray[np.float32]:
    try:
        return np.random.default_rng(0).standard_normal(size, np.float32) * np.float32(2)
    except (MemoryError, ValueError) as error:
        raise rx.OutOfMemoryError(f"cannot make an input of {size:,} elements") from error


def _measure(
    op: str, signed: NDArray[np.float32], contenders: Sequence[Contender], rounds: int
) -> dict[str, Any]:
    # An op such as log is timed where it is defined.
    x = np.abs(signed) + np.float32(1e-3) if np.isnan(rx.unary(op, np.float32(-1))) else signed
    calls = {
        contender.name: functools.partial(contender.functions[op], contender.wrap(x))
        for contender in contenders
        if op in contender.functions
    }
    with np.errstate(all="ignore"):
        heads = {
            name: np.array(np.asarray(call())[:_CHECKED_ELEMENTS]) for name, call in calls.items()
        }
        timings = race(calls, rounds)
    own, *others = calls
    return {
        "op": op,
        "timings": {name: timing._asdict() for name, timing in timings.items()},
        "ratios": {name: timings[name].seconds / timings[own].seconds for name in others},
        "disagree": [n for n in others if not np.allclose(heads[n], heads[own], 1e-4, 1e-5)],
    }


def _cell(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:,.{decimals}f}"


def _line(label: str, times: Sequence[str], ratios: Sequence[str]) -> str:
    return f"{label:<16}" + "".join(f"{cell:>{_COLUMN}}" for cell in (*times, *ratios))


def _row_text(row: dict[str, Any], contenders: Sequence[Contender]) -> str:
    times = [row["timings"].get(contender.name) for contender in contenders]
    cells = [_cell(timing and timing["seconds"] * 1e6, 1) for timing in times]
    ratios = [_cell(row["ratios"].get(peer.name), 2) for peer in contenders[1:]]
    warning = f"  results differ from {', '.join(row['disagree'])}" if row["disagree"] else ""
    return _line(row["op"], cells, ratios) + warning
