"""Runs cases on a device."""

import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlxops as rx
from rlxops_codegen.model import Kind
from rlxops_codegen.program.namespace import Namespace
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.parity import composites, elementwise, reductions
from rlxops_tools.verify.parity.cases import AnyCase, Case, CompositeCase, Outcome, Status
from rlxops_tools.verify.parity.exhaustive.state import DEFAULT_FOLDER, ProgressFileError
from rlxops_tools.verify.parity.exhaustive.sweep import Sweeper
from rlxops_tools.verify.parity.targets import OverrunError, Target, emulated


class DeviceRun(NamedTuple):
    target: Target
    outcomes: list[Outcome]


def run_cases(
    oracle: Oracle, cases: Iterable[AnyCase], target: Target, state: Path = DEFAULT_FOLDER
) -> DeviceRun:
    sweeper = Sweeper(oracle, target, state)
    with emulated(target.device, target.how):
        return DeviceRun(target, [_run_case(oracle, case, target, sweeper) for case in cases])


def _checked(oracle: Oracle, case: AnyCase, target: Target, sweeper: Sweeper) -> Outcome:
    if isinstance(case, CompositeCase):
        return composites.check(Namespace(oracle.spec), case, target)
    assert isinstance(case, Case)
    if case.is_exhaustive and case.dtype == "float32":
        return sweeper.check(case)
    check = reductions.check if case.family.kind is Kind.REDUCE else elementwise.check
    return check(oracle, case, target)


def _run_case(oracle: Oracle, case: AnyCase, target: Target, sweeper: Sweeper) -> Outcome:
    if lacks := target.lacks(case):
        return Outcome(case, Status.LACKING, reasons=(lacks,))
    started = time.perf_counter()
    try:
        with np.errstate(all="ignore"):
            outcome = _checked(oracle, case, target, sweeper)
    except (rx.LibraryError, ProgressFileError):
        # The device is not at fault, and no case can be judged.
        raise
    except rx.UnsupportedError as error:
        outcome = Outcome(case, Status.REFUSED, reasons=(str(error),))
    except (rx.Error, OverrunError) as error:
        outcome = Outcome(case, Status.FAILED, reasons=(f"{type(error).__name__}: {error}",))
    return replace(outcome, seconds=time.perf_counter() - started)
