"""Outcomes as text, JSON and JUnit XML."""

import itertools
import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rlxops_codegen.evidence import WAYS
from rlxops_tools import junit
from rlxops_tools.verify.parity.cases import AnyCase, Outcome, Status, Worst
from rlxops_tools.verify.parity.runner import DeviceRun
from rlxops_tools.verify.parity.targets import Target

JSON_VERSION = 1


def rerun_command(case: AnyCase, target: Target) -> str:
    words = ["rlxops", "parity", "--device", target.device, *target.flags]
    words += ["--call", case.call, "--op", case.op.name, "--dtype", case.dtype]
    words += ["--scheme", case.scheme] if case.scheme else []
    return shlex.join([*words, "--seed", str(case.seed), *["--exhaustive"] * case.is_exhaustive])


def _counts(outcomes: Sequence[Outcome]) -> Counter[Status]:
    return Counter(outcome.status for outcome in outcomes)


def heading(target: Target) -> str:
    return f"{', '.join([target.device, *target.labels[1:]])}: {WAYS[target.how]}, {target.adapter}"


def text(run: DeviceRun) -> Iterator[str]:
    """A line for each call of each op, and then the failures."""
    yield heading(run.target)
    tried = [outcome for outcome in run.outcomes if outcome.status is not Status.LACKING]
    width = max((len(outcome.case.op.name) for outcome in tried), default=0)
    for (call, op, variant), group in itertools.groupby(tried, _line):
        outcomes = list(group)
        # A failure, or else the first dtype, which is float32 unless that was left out.
        shown = next((o for o in outcomes if o.status is Status.FAILED), outcomes[0])
        word = "FAILED" if shown.status is Status.FAILED else shown.status.value
        inputs = f"{shown.case.dtype} {variant}".rstrip()
        worst = f"{inputs}: {_worst_text(shown.worst)}" if shown.worst else ""
        worst = shown.reasons[0] if shown.status is Status.REFUSED else worst
        yield f"  {call:<18} {op:<{width}}  {word:<6}  {worst}".rstrip()
    for outcome in tried:
        if outcome.status is Status.FAILED:
            yield f"\nFAILED {run.target.device} {outcome.case.name}"
            yield from (f"  {reason}" for reason in outcome.reasons)
            yield f"  rerun: {rerun_command(outcome.case, run.target)}"
    yield ""


def _line(outcome: Outcome) -> tuple[str, str, str]:
    return outcome.case.call, outcome.case.op.name, outcome.case.variant


def _worst_text(worst: Worst) -> str:
    if not worst.error:
        return "exact"
    if not worst.bound:
        return f"not exact at {worst.input}"
    bound = f"bound {worst.bound:.3g}" if math.isfinite(worst.bound) else "no bound"
    return f"{worst.error:.3g} {worst.unit} ({bound}) at {worst.input}"


def summary(run: DeviceRun) -> str:
    counts, target = _counts(run.outcomes), run.target
    done = Status.COMPILED if target.only_compiles else Status.PASSED
    word = "only compiled" if target.only_compiles else "passed"
    line = f"{target.device}: {counts[done]} cases {word}, {counts[Status.FAILED]} failed"
    if lacks := _lacks(run):
        line += f"; {counts[Status.LACKING]} not run, since it lacks {', '.join(lacks)}"
    if counts[Status.REFUSED]:
        line += f"; {counts[Status.REFUSED]} refused, since it cannot express them"
    if any(outcome.worst and math.isinf(outcome.worst.bound) for outcome in run.outcomes):
        line += "; floats were held to no bound, since the math is native"
    return line + "; not compared with the CPU's bits" * ("--no-cpu-bits" in target.flags)


def _lacks(run: DeviceRun) -> list[str]:
    return list(dict.fromkeys(o.reasons[0] for o in run.outcomes if o.status is Status.LACKING))


def as_json(run: DeviceRun) -> dict[str, Any]:
    target, counts = run.target, _counts(run.outcomes)
    return {
        "device": target.device,
        "labels": target.labels,
        "adapter": target.adapter,
        "how": target.how,
        "compared_with_cpu_bits": target.compares_bits,
        "lacks": _lacks(run),
        "counts": {status.value: counts[status] for status in Status},
        "cases": [_case_json(outcome, target) for outcome in run.outcomes],
    }


def _case_json(outcome: Outcome, target: Target) -> dict[str, Any]:
    case, worst = outcome.case, outcome.worst and asdict(outcome.worst)
    if worst:
        worst |= {key: None for key in ("error", "bound") if not math.isfinite(worst[key])}
    return {
        "call": case.call,
        "family": case.family.name,
        "scheme": case.scheme or None,
        "op": case.op.name,
        "dtype": case.dtype,
        "inputs": case.coverage or "sampled",
        "status": outcome.status.value,
        "checked": outcome.checked,
        "worst": worst,
        "reasons": outcome.reasons,
        "seconds": round(outcome.seconds, 3),
        "rerun": rerun_command(case, target),
    }


def as_junit(runs: Sequence[DeviceRun]) -> str:
    suites = {
        heading(target): [_junit_case(outcome, target) for outcome in outcomes]
        for target, outcomes in runs
    }
    return junit.document("rlxops parity", suites)


def _junit_case(outcome: Outcome, target: Target) -> junit.JUnitCase:
    """What was only compiled, or not run, is skipped and not passed."""
    case, verdict = outcome.case, None
    if outcome.status is Status.FAILED:
        detail = "\n".join([*outcome.reasons, f"rerun: {rerun_command(case, target)}"])
        verdict = junit.Verdict("failure", detail.partition("\n")[0], detail)
    elif outcome.status is Status.LACKING:
        verdict = junit.Verdict("skipped", f"it lacks {outcome.reasons[0]}")
    elif outcome.status is Status.REFUSED:
        verdict = junit.Verdict("skipped", outcome.reasons[0])
    elif outcome.status is Status.COMPILED:
        verdict = junit.Verdict("skipped", "only compiled")
    name = f"{case.op.name} {case.dtype} {case.variant}".rstrip()
    return junit.JUnitCase(f"{target.device}.{case.call}", name, verdict, outcome.seconds)
