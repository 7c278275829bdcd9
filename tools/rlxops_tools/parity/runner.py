"""Runs cases on a device."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import rlxops as rx
from rlxops_codegen.model import Kind
from rlxops_tools.oracle import Oracle
from rlxops_tools.parity import elementwise, reductions
from rlxops_tools.parity.cases import Case, Outcome, Status
from rlxops_tools.parity.targets import OverrunError, Target, stand_in


class DeviceRun(NamedTuple):
    target: Target
    outcomes: list[Outcome]


def run_cases(oracle: Oracle, cases: Iterable[Case], target: Target) -> DeviceRun:
    with stand_in(target.device, target.how):
        return DeviceRun(target, [_run_case(oracle, case, target) for case in cases])


def _run_case(oracle: Oracle, case: Case, target: Target) -> Outcome:
    if case.dtype not in target.dtypes:
        return Outcome(case, Status.LACKING, reasons=(case.dtype,))
    check = reductions.check if case.family.kind is Kind.REDUCE else elementwise.check
    started = time.perf_counter()
    try:
        with np.errstate(all="ignore"):
            outcome = check(oracle, case, target)
    except rx.LibraryError:
        # The installation is at fault, and no case can be judged.
        raise
    except (rx.Error, OverrunError) as error:
        outcome = Outcome(case, Status.FAILED, reasons=(f"{type(error).__name__}: {error}",))
    return replace(outcome, seconds=time.perf_counter() - started)
