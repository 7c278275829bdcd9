"""The `bench` command."""

import argparse
import functools
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import rlxops as rx
from rlxops.base.dtypes import parse
from rlxops_generated.opcodes import FAMILIES
from rlxops_tools.arguments import positive_count
from rlxops_tools.bench import cases, chart, measure, peers, small_calls, table, throttling, variety
from rlxops_tools.bench.peers.contender import ours
from rlxops_tools.bench.small_calls import SmallCall

SUMMARY = "Time rlxops beside NumPy, PyTorch, JAX, ONNX Runtime, MKL and libmvec."
EXAMPLES = """\
examples:
  rlxops bench --quick
  rlxops bench --suite activations --op gelu --size 2^20
  rlxops bench --suite call
  rlxops bench --json --chart speed.svg > speed.json
  rlxops bench --device cuda --dtype float16
"""
REPORT_VERSION = 1
SUITES = (*cases.SUITES, *variety.SUITES, small_calls.SUITE)

_CPU_SIZES = (1 << 16, 1 << 24)
_GPU_SIZES = (1 << 27,)
# A quick run takes so many cases of a group, or the second number if they are large.
_QUICK_CASES, _QUICK_LARGE_CASES, _LARGE = 8, 2, 1 << 20

Say = Callable[..., None]
Chosen = list[tuple[str, cases.Case | SmallCall]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    plain = (op for family in FAMILIES.values() for op in family.ops)
    names = list(dict.fromkeys([*plain, *cases.ROW_OPS, *cases.POINTWISE_OPS]))
    add, each = parser.add_argument, "repeatable; default: all"
    add("--device", default="cpu", metavar="LIST", help="devices or groups; default: cpu")
    add("--suite", action="append", choices=SUITES, help=each)
    add("--op", action="append", choices=names, metavar="NAME", help=each)
    sizes = "of elementwise calls; default: 2^16 and 2^24, or 2^27 on a hardware GPU"
    add("--size", action="append", type=positive_count, metavar="N", help=sizes)
    add("--dtype", default="float32", choices=("float32", "float16", "bfloat16"))
    add("--rounds", type=positive_count, default=3, metavar="N", help="turns for each; default: 3")
    add("--quick", action="store_true", help="a sample of each group, without torch.compile")
    add("--json", action="store_true", help="report as JSON, and the table on standard error")
    add("--chart", type=Path, metavar="FILE", help="draw the first device's activations")


def run(options: argparse.Namespace) -> int:
    devices = list(map(rx.resolve_device, rx.parse_bench_device_list(options.device)))
    chosen = [_chosen_cases(options, device) for device in devices]
    if options.chart:
        chart.check(options.chart)
        if not any(suite == "activations" for suite, _ in chosen[0]):
            raise rx.ArgumentError("--chart draws the activations, and this run times none")
    notes = []
    if sign := throttling.detect():
        if not rx.env.get("RLX_ALLOW_THROTTLE"):
            advice = "Let it cool, or set RLX_ALLOW_THROTTLE=1 to measure anyway."
            print(f"error: the machine is throttling ({sign}). {advice}", file=sys.stderr)
            return 1
        notes.append(f"The machine is throttling ({sign}).")
    _confine(rx.cpu.threads())
    say = functools.partial(print, file=sys.stderr if options.json else sys.stdout, flush=True)
    say(table.LEGEND, *notes, sep="\n")
    results = [_run_on(*pair, options, say) for pair in zip(devices, chosen, strict=True)]
    if options.json:
        settings = {"threads": rx.cpu.threads(), "dtype": options.dtype, "rounds": options.rounds}
        report = {"version": REPORT_VERSION, **settings, "notes": notes, "devices": results}
        print(json.dumps(report, indent=1))
    if options.chart:
        chart.draw(options.chart, results[0])
    rows = (row for result in results for group in result["groups"] for row in group["cases"])
    return int(any(row["disagree"] for row in rows))


def _chosen_cases(options: argparse.Namespace, device: rx.DeviceRef) -> Chosen:
    on_host = device == rx.Device.CPU or rx.describe_device(device).is_software
    sizes = list(dict.fromkeys(options.size or (_CPU_SIZES if on_host else _GPU_SIZES)))
    chosen: Chosen = [
        (suite, case)
        for suite in dict.fromkeys(options.suite or SUITES)
        for case in _cases_of(suite, sizes, device == rx.Device.CPU)
        if case.op in (options.op or [case.op])
    ]
    if not chosen and not options.op:
        raise rx.ArgumentError(
            f"{' and '.join(options.suite)} can be timed on the CPU only, not on {device}"
        )
    if not chosen:
        raise rx.ArgumentError(f"no case of these suites has the op {' or '.join(options.op)}")
    return list(_sampled(chosen)) if options.quick else chosen


def _cases_of(suite: str, sizes: Sequence[int], on_cpu: bool) -> Iterable[cases.Case | SmallCall]:
    if suite in cases.SUITES:
        return cases.of_suite(suite, sizes)
    if not on_cpu:
        return ()
    return small_calls.cases() if suite == small_calls.SUITE else variety.of_suite(suite, sizes)


def _sampled(chosen: Chosen) -> Iterator[tuple[str, cases.Case | SmallCall]]:
    for _, group in itertools.groupby(chosen, lambda each: each[1].group):
        members = list(group)
        is_large = any(isinstance(c, cases.Case) and c.size >= _LARGE for _, c in members)
        count = min(len(members), _QUICK_LARGE_CASES if is_large else _QUICK_CASES)
        yield from (members[(2 * i + 1) * len(members) // (2 * count)] for i in range(count))


def _confine(threads: int) -> None:
    """JAX has no setting for its thread count. It takes one for each CPU that it may use."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def _run_on(
    device: rx.DeviceRef,
    chosen: Chosen,
    options: argparse.Namespace,
    say: Say,
) -> dict[str, Any]:
    own, (others, notes) = ours(device), peers.installed(device)
    others = [each for each in others if not (options.quick and each.name == "Inductor")]
    contenders, on_cpu = [own, *others], device == rx.Device.CPU
    versions = {contender.name: contender.version for contender in contenders}
    adapter, dtype = rx.describe_device(device).name, parse(options.dtype)
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    say(f"\n{adapter}, {rx.cpu.threads()} threads, {dtype}; {listed}", *notes, sep="\n")
    groups = []
    for (suite, name), group in itertools.groupby(chosen, lambda each: (each[0], each[1].group)):
        members = [case for _, case in group]
        shows_limit = on_cpu and suite == "activations"
        first = members[0]
        rivals = (first.peer,) if isinstance(first, SmallCall) else first.peers
        present = [own.name, *(name for name in rivals if name in versions)]
        racing = [contender for contender in contenders if contender.name in present]
        columns = [*present, *[measure.WITH_OUT, measure.COPY] * shows_limit]
        say(table.heading(name, columns))
        rows = []
        for case in members:
            if isinstance(case, SmallCall):
                rows.append(small_calls.measured(case, dtype, options.rounds))
            else:
                own_dtype = parse(case.dtype) if case.dtype else dtype
                rows.append(measure.measure(case, racing, own_dtype, options.rounds, shows_limit))
            say(table.row(rows[-1], columns))
        summary = measure.summary(rows)
        say(table.footing(summary))
        groups.append({"suite": suite, "name": name, **summary, "cases": rows})
    about = {"device": device.bench_label, "adapter": adapter, "contenders": versions}
    return {**about, "notes": notes, "groups": groups}
