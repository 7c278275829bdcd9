"""The `parity` command."""

import argparse
import contextlib
import itertools
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import rlxops as rx
from rlxops.core.installed_spec import installed_spec, spec_folder
from rlxops_codegen import console
from rlxops_codegen.diagnostics import suggestion
from rlxops_codegen.model import Kind, Spec
from rlxops_generated.devices import DEVICES
from rlxops_tools import outputs
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.extras import require
from rlxops_tools.verify.parity import own_spec, record, reports, targets
from rlxops_tools.verify.parity.cases import (
    AnyCase,
    Case,
    Status,
    all_cases,
    composite_cases,
    exhaustive_cases,
    in_each_scheme,
)
from rlxops_tools.verify.parity.exhaustive import screen
from rlxops_tools.verify.parity.exhaustive.state import DEFAULT_FOLDER, holds
from rlxops_tools.verify.parity.runner import DeviceRun, run_cases
from rlxops_tools.verify.parity.targets import Target
from rlxops_tools.verify.parity.vectors import folder as vectors
from rlxops_tools.verify.user_kernels import command as kernels_command
from rlxops_tools.verify.user_kernels import options as kernels_options
from rlxops_tools.verify.user_kernels.drafting import draft

SUMMARY = "Check every op, call and dtype on each device against the oracle."
EXAMPLES = """\
examples:
  rlxops parity                                 every available device
  rlxops parity --device vulkan --op gelu
  rlxops parity --device cpu,oneapi --record    in a checkout: update the support page
  rlxops parity --device cuda,tpu --emulate     with neither
  rlxops parity --device cpu --exhaustive --op gelu
  rlxops parity --spec spec                     the headers of your own spec
  rlxops parity --export-vectors vectors --dtype float32
  rlxops parity --kernels kernels.yaml          your own hand-written kernels
  rlxops parity --draft shaders/*.comp > kernels.yaml
"""
_NOT_FOR_KERNELS = "export_vectors scheme dtype record exhaustive state no_cpu_bits".split()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    calls = [call for kind in Kind for call in kind.calls]
    calls += [k.value + end for k in Kind if k.is_composite for end in ("", "_backward")]
    add, each = parser.add_argument, "repeatable; default: all"
    add("--spec", type=Path, metavar="DIR", help="the folder of your own spec; default: rlxops's")
    add("--device", default="all", metavar="LIST", help="devices or groups; default: all")
    add("--op", action="append", metavar="NAME", help=each)
    add("--call", action="append", choices=calls, metavar="NAME", help=each)
    add("--dtype", action="append", choices=formats.NAMES, metavar="NAME", help=each)
    add("--scheme", action="append", metavar="NAME", help=f"with --spec; {each}")
    add("--seed", type=_seed, default=0, metavar="N", help="for the random inputs; default: 0")
    add("--json", action="store_true", help="report as JSON")
    add("--junit", type=Path, metavar="FILE", help="also write a JUnit XML report")
    add(
        "--record",
        type=Path,
        nargs="?",
        const=Path(),
        metavar="DIR",
        help="update DIR/spec/evidence.json and DIR/generated/docs/support.md; default DIR: .",
    )
    add(
        "--exhaustive",
        action="store_true",
        help="also try every 16- and 32-bit input of unary ops, and dense samples for binary ones",
    )
    add(
        "--state",
        type=Path,
        metavar="DIR",
        help=f"where --exhaustive keeps its progress, to go on from; default: {DEFAULT_FOLDER}",
    )
    add(
        "--export-vectors",
        type=Path,
        metavar="DIR",
        help="run nothing, and write inputs, right values and bounds for your own test suite",
    )
    add("--no-cpu-bits", action="store_true", help="hold IEEE devices to the oracle alone")
    emulations = parser.add_mutually_exclusive_group()
    for how, text in (
        ("emulated", "where a device is not available, run its code in the best way that there is"),
        ("cpp", "run the device's kernels as C++ on the host"),
        ("compiled", "compile the device's kernels and run nothing"),
    ):
        flag = targets.EMULATION_FLAGS[how]
        emulations.add_argument(flag, dest="how", action="store_const", const=how, help=text)
    kernels_options.add_arguments(parser)


def _seed(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0, not {text!r}")
    return int(text)


def run(options: argparse.Namespace) -> int:
    _check_options(options)
    for module in ("scipy.special", "mpmath", "tqdm"):
        require(module)
    spec = own_spec.load(options.spec) if options.spec else installed_spec()
    if not options.spec and (hint := own_spec.overlooked()):
        print(hint, file=sys.stderr)
    read = outputs.spec_files(options.spec or spec_folder(), options.junit, options.write_baseline)
    if options.draft:
        print(draft.text(options.draft, spec, options.include or [], options.define or []), end="")
        return 0
    if options.kernels:
        return kernels_command.run(options, spec, installed_spec() if options.spec else spec, read)
    if options.export_vectors:
        outputs.claim([], folders=[("--export-vectors", options.export_vectors)], inputs=read)
        return _export(spec, options)
    cases = _chosen_cases(spec, options)
    if options.exhaustive:
        screen.compiler()
    recorder = record.Recorder(options.record, spec) if options.record else None
    _claim_outputs(
        options, itertools.chain(read, recorder.files(options.junit) if recorder else ())
    )
    found = targets.find(options.device, options.how, cpu_bits=not options.no_cpu_bits)
    if options.spec:
        found = own_spec.on(found, spec, options.spec)
    runs = [_run_on(target, spec, cases, options) for target in found]
    idle = [r.target.device for r in runs if not any(o.status.was_tried for o in r.outcomes)]
    is_ok = not any(outcome.status is Status.FAILED for r in runs for outcome in r.outcomes)
    # In a group, a device may lack what was asked for. Then another one must have run it.
    if idle and len(idle) == len(runs):
        lacks = "; ".join(map(reports.summary, runs))
        raise rx.DTypeError(f"nothing was checked: {lacks}")
    recorded: list[Path] = []
    # Each is tried, from the last to the first, even if another cannot be written.
    with contextlib.ExitStack() as steps:
        steps.callback(_print_report, spec, runs, is_ok, recorded, options)
        if options.junit:
            steps.callback(outputs.write, options.junit, reports.as_junit(runs))
        if recorder:
            recorded += recorder.record(runs)
    return 0 if is_ok else 1


def _claim_outputs(options: argparse.Namespace, inputs: outputs.Named) -> None:
    state = (options.state or DEFAULT_FOLDER) if options.exhaustive else None
    outputs.claim([("--junit", options.junit)], folders=[("--state", state)], inputs=inputs)
    if state and options.junit and holds(state, options.junit):
        raise rx.ArgumentError(
            f"cannot write --junit {options.junit}: --state keeps its files there"
        )
    if options.record:
        console.outlast_the_reader()


def _print_report(
    spec: Spec,
    runs: list[DeviceRun],
    is_ok: bool,
    recorded: list[Path],
    options: argparse.Namespace,
) -> None:
    untried = _untried([each.target for each in runs])
    if options.json:
        report = {
            "version": reports.JSON_VERSION,
            "ok": is_ok,
            "seed": options.seed,
            "devices": list(map(reports.as_json, runs)),
            "not_run": untried,
            "ops_not_run": own_spec.unchecked(spec) if options.spec else {},
            "recorded": list(map(str, recorded)),
        }
        print(json.dumps(report, indent=2, allow_nan=False))
    else:
        lines = [*map(reports.summary, runs), *(f"wrote {path}" for path in recorded)]
        if options.spec and not options.op:
            lines += _unchecked(spec)
        if untried and options.device.strip().lower() == "all":
            lines.append(f"not available, and so not checked: {', '.join(untried)}")
        print(*lines, sep="\n")


def _export(spec: Spec, options: argparse.Namespace) -> int:
    specs = [spec, own_spec.meant(spec, installed_spec())] if options.spec else [spec]
    whole = replace(spec, families=tuple(family for each in specs for family in each.families))
    *files, index = vectors.export(specs, _chosen_cases(whole, options), options.export_vectors)
    if options.json:
        paths = {"index": str(index), "files": list(map(str, files))}
        print(json.dumps({"version": reports.JSON_VERSION, **paths}, indent=2))
    else:
        print(f"wrote {len(files)} files of vectors, which {index} lists")
    return 0


def _refuse(subject: str, options: argparse.Namespace, *names: str) -> None:
    for name in names:
        if getattr(options, name):
            raise rx.ArgumentError(f"{subject} cannot go with --{name.replace('_', '-')}")


def _check_options(options: argparse.Namespace) -> None:
    kernels_options.check(options)
    if options.junit and (options.junit.is_dir() or not options.junit.parent.is_dir()):
        raise rx.ArgumentError(f"cannot write {options.junit}: name a file in an existing folder")
    if options.kernels:
        _refuse("--kernels", options, *_NOT_FOR_KERNELS)
        return
    if options.export_vectors:
        subject = "--export-vectors runs nothing and gives every scheme's id, so it"
        _refuse(subject, options, "scheme", "junit", "record", "exhaustive", "no_cpu_bits")
        if options.how or options.device != "all":
            raise rx.ArgumentError("--export-vectors is the same for every device, so name none")
    if options.spec:
        subject = "only the built-in spec has sweeps and an evidence file, so --spec"
        _refuse(subject, options, "record", "exhaustive")
    elif options.scheme:
        raise rx.ArgumentError("--scheme goes with --spec only")
    if options.how and options.device == "all":
        raise rx.ArgumentError(f"{targets.EMULATION_FLAGS[options.how]} needs a named --device")
    if options.record and (options.dtype or options.no_cpu_bits):
        partial = "--dtype" if options.dtype else "--no-cpu-bits"
        raise rx.ArgumentError(f"--record takes whole checks, so it cannot go with {partial}")
    if options.exhaustive and options.how == "compiled":
        raise rx.ArgumentError("--compile-only runs nothing, so it cannot go with --exhaustive")
    if options.state and not options.exhaustive:
        raise rx.ArgumentError("--state goes with --exhaustive only")


def _chosen_cases(spec: Spec, options: argparse.Namespace) -> list[AnyCase]:
    composites = list(composite_cases(spec, options.seed))
    if options.spec and not options.export_vectors:
        # Those that have a generated kernel.
        composites = [c for c in composites if c.op.kind is Kind.ROW and c.dtype == "float32"]
    names = {op.name for family in spec.families for op in family.ops}
    names |= {case.op.name for case in composites}
    advice = "; --kernels checks the kernels that you have written"
    if options.export_vectors:
        advice = "; say which built-in op one `means`"
    if not names:
        raise rx.ArgumentError(f"no op of the spec has math{advice}")
    for name in options.op or ():
        if name in spec.composites.keys() - names:
            raise rx.UnknownOpError(f"{name} has no kernel; --export-vectors gives its values")
        if name not in names and any(name in ops for ops in own_spec.unchecked(spec).values()):
            raise rx.UnknownOpError(f"{name} has ids and no math{advice}")
        if name not in names:
            raise rx.UnknownOpError(f"unknown op {name!r}{suggestion(name, names, or_list=True)}")

    def is_chosen(case: AnyCase) -> bool:
        return (
            case.op.name in (options.op or names)
            and case.call in (options.call or [case.call])
            and case.dtype in (options.dtype or formats.NAMES)
        )

    switched = list(filter(is_chosen, all_cases(spec, options.seed)))
    if options.spec and not options.export_vectors:
        switched = _in_chosen_schemes(spec, switched, options.scheme)
    cases: list[AnyCase] = [*switched, *filter(is_chosen, () if options.scheme else composites)]
    unmatched = sorted(set(options.op or ()) - {case.op.name for case in cases})
    if unmatched or not cases:
        where = " in that scheme" if options.scheme else ""
        subject = ", ".join(unmatched) or "the spec"
        raise rx.ArgumentError(f"{subject} has no such call and dtype{where}")
    if not options.exhaustive:
        return cases
    if not (more := exhaustive_cases(switched)):
        raise rx.ArgumentError("--exhaustive takes unary and binary ops, in 16- and 32-bit floats")
    return [*cases, *more]


def _in_chosen_schemes(spec: Spec, cases: list[Case], chosen: list[str] | None) -> list[Case]:
    names = {scheme.name for family in spec.families for scheme in family.schemes}
    for name in chosen or ():
        if name not in names:
            hint = suggestion(name, names, or_list=True)
            raise rx.ArgumentError(f"unknown scheme {name!r}{hint}")
    return [case for case in in_each_scheme(cases) if case.scheme in (chosen or names)]


def _run_on(
    target: Target, spec: Spec, cases: Sequence[AnyCase], options: argparse.Namespace
) -> DeviceRun:
    if target.language in spec.native_languages:
        spec = spec.native_languages[target.language]
        cases = _chosen_cases(spec, options)
    # tqdm draws nothing where standard error is not a terminal.
    with require("tqdm").tqdm(cases, target.device, unit="case", leave=False, disable=None) as bar:
        result = run_cases(Oracle(spec), bar, target, options.state or DEFAULT_FOLDER)
    if not options.json:
        print(*reports.text(result), sep="\n")
        sys.stdout.flush()
    return result


def _unchecked(spec: Spec) -> list[str]:
    return [
        f"in no switch, and so not checked: {', '.join(ops)} of {family}"
        for family, ops in own_spec.unchecked(spec).items()
    ]


def _untried(found: Sequence[Target]) -> list[str]:
    tried = {label for target in found for label in target.labels}
    return [label for label in DEVICES if label not in tried]
