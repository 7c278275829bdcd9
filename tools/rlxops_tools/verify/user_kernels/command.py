"""`rlxops parity --kernels`."""

import argparse
import contextlib
import fnmatch
import itertools
import json
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rlxops.base.device_names import parse_device_list, parse_named
from rlxops.errors import ArgumentError
from rlxops_codegen.diagnostics import SpecError, suggestion
from rlxops_codegen.model import Spec
from rlxops_tools import outputs
from rlxops_tools.verify.oracle.extras import require
from rlxops_tools.verify.user_kernels import baseline, junit, reports
from rlxops_tools.verify.user_kernels.checking import Checker
from rlxops_tools.verify.user_kernels.findings import KernelOutcome, Rank
from rlxops_tools.verify.user_kernels.meanings import Meanings
from rlxops_tools.verify.user_kernels.model import UserKernel
from rlxops_tools.verify.user_kernels.reader import load_kernels
from rlxops_tools.verify.user_kernels.runners.sources import with_includes


def run(options: argparse.Namespace, spec: Spec, built_in: Spec, spec_files: outputs.Named) -> int:
    with tempfile.TemporaryDirectory(prefix="rlxops-") as scratch:
        return _run(options, spec, built_in, spec_files, Path(scratch))


def _run(
    options: argparse.Namespace,
    spec: Spec,
    built_in: Spec,
    spec_files: outputs.Named,
    scratch: Path,
) -> int:
    if not os.path.isfile(options.kernels):
        raise ArgumentError(f"there is no file {options.kernels}")
    try:
        listed = load_kernels(options.kernels, spec, scratch)
    except SpecError as error:
        raise ArgumentError(f"{options.kernels} has faults:\n{error}") from error
    kernels = _chosen(listed, options)
    outputs.claim(
        [("--junit", options.junit), ("--write-baseline", options.write_baseline)],
        inputs=itertools.chain(spec_files, _inputs(listed, options)),
    )
    path: Path | None = options.baseline or options.write_baseline
    known = (
        baseline.read(path, options.seed) if path and (options.baseline or path.exists()) else {}
    )
    outcomes = _check(kernels, Meanings(spec, built_in), options, scratch)
    if options.write_baseline:
        known = baseline.recorded(known, outcomes)
    for outcome in outcomes:
        baseline.apply(known, outcome)
        outcome.findings[:] = (
            replace(each, is_tolerated=each.rank not in (options.fail_on or Rank))
            for each in outcome.findings
        )
    if options.json:
        print(json.dumps(reports.as_json(outcomes, options.seed), indent=2))
    else:
        print(*reports.text(outcomes), sep="\n")
    try:
        if options.write_baseline:
            baseline.update(options.write_baseline, outcomes, options.seed)
            if not options.json:
                print(f"wrote {path}")
    finally:
        if options.junit:
            outputs.write(options.junit, junit.as_junit(outcomes))
    statuses = {outcome.status for outcome in outcomes}
    return 1 if "failed" in statuses else 2 if "not run" in statuses else 0


def _inputs(
    kernels: list[UserKernel], options: argparse.Namespace
) -> Iterator[tuple[str, Path | None]]:
    yield "the kernel file", options.kernels
    yield "the baseline", options.baseline
    for kernel in kernels:
        yield from ((f"a host file of {kernel.name}", path) for path in kernel.hosts)
        for each in kernel.passes:
            flagged = [kernel.folder / flag.removeprefix("-I") for flag in each.flags]
            sources = [*each.sources, *filter(os.path.isfile, flagged)]
            for path in with_includes(sources, [*each.include, *filter(os.path.isdir, flagged)]):
                yield f"a source of {kernel.name}", path


def _chosen(kernels: list[UserKernel], options: argparse.Namespace) -> list[UserKernel]:
    for noun, asked, names in (
        ("kernel", options.only, {kernel.name for kernel in kernels}),
        ("op", options.op, {member.name for kernel in kernels for member in kernel.members}),
    ):
        for name in asked or ():
            if not fnmatch.filter(names, name):
                hint = suggestion(name, names, or_list=True)
                raise ArgumentError(f"{options.kernels} has no {noun} {name!r}{hint}")
    is_all = options.device.strip().lower() == "all"
    kinds = None if is_all else {device.kind for device in parse_device_list(options.device)}
    narrowed = (
        replace(k, members=tuple(m for m in k.members if m.name in (options.op or [m.name])))
        for k in kernels
        if any(fnmatch.fnmatchcase(k.name, glob) for glob in options.only or ["*"])
        and k.call in (options.call or [k.call])
        and (kinds is None or parse_named(k.device).kind in kinds)
    )
    chosen = [kernel for kernel in narrowed if kernel.members]
    if not chosen:
        raise ArgumentError(
            f"no kernel of {options.kernels} fits --only, --device, --call and --op"
        )
    # One of several names that selects nothing would pass for checked.
    reached = {each.name for kernel in chosen for each in kernel.members}
    if missed := [name for name in options.op or () if name not in reached]:
        raise ArgumentError(f"no kernel that --only, --device and --call leave has {missed[0]}")
    return chosen


def _check(
    kernels: list[UserKernel], meanings: Meanings, options: argparse.Namespace, scratch: Path
) -> list[KernelOutcome]:
    given = {"ulp": options.ulp, "atol": options.atol, "finite_only": options.finite_only or None}
    tolerance = {key: value for key, value in given.items() if value is not None}
    checker = Checker(meanings, tolerance, options.seed, options.how == "cpp", scratch)
    # tqdm draws nothing where standard error is not a terminal.
    bar = require("tqdm").tqdm(kernels, unit="kernel", leave=False, disable=None)
    with contextlib.closing(checker), bar:
        return [checker.check(kernel) for kernel in bar]
