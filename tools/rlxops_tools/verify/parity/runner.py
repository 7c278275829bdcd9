"""Runs cases on a device."""

import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlxops as rx
from rlxops_codegen.model import Kind
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.parity import elementwise, reductions
from rlxops_tools.verify.parity.cases import Case, Outcome, Status
from rlxops_tools.verify.parity.exhaustive.state import DEFAULT_FOLDER, ProgressFileError
from rlxops_tools.verify.parity.exhaustive.sweep import Sweeper
from rlxops_tools.verify.parity.targets import OverrunError, Target, emulated


class DeviceRun(NamedTuple):
    target: Target
    outcomes: list[Outcome]


def run_cases(
    oracle: Oracle, cases: Iterable[Case], target: Target, state: Path = DEFAULT_FOLDER
) -> DeviceRun:
    sweeper = Sweeper(oracle, target, state)
    with emulated(target.device, target.how):
        return DeviceRun(target, [_run_case(oracle, case, target, sweeper) for case in cases])


def _run_case(oracle: Oracle, case: Case, target: Target, sweeper: Sweeper) -> Outcome:
    if target.lacks or case.dtype not in target.dtypes:
        return Outcome(case, Status.LACKING, reasons=(target.lacks or case.dtype,))
    check = reductions.check if case.family.kind is Kind.REDUCE else elementwise.check
    started = time.perf_counter()
    try:
        with np.errstate(all="ignore"):
            is_swept = case.is_exhaustive and case.dtype == "float32"
            outcome = sweeper.check(case) if is_swept else check(oracle, case, target)
    except (rx.LibraryError, ProgressFileError):
        # The device is not at fault, and no case can be judged.
        raise
    except (rx.Error, OverrunError) as error:
        outcome = Outcome(case, Status.FAILED, reasons=(f"{type(error).__name__}: {error}",))
    return replace(outcome, seconds=time.perf_counter() - started)
