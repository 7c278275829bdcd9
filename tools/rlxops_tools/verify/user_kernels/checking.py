"""Runs each op of a kernel through its exam."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlxops.base.device_names import parse_named
from rlxops.errors import ArgumentError, DeviceError
from rlxops_codegen.model import Member
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.user_kernels.elementwise import ElementwiseExam
from rlxops_tools.verify.user_kernels.exam import Exam, Meaning
from rlxops_tools.verify.user_kernels.findings import KernelOutcome, Rank
from rlxops_tools.verify.user_kernels.folds import FoldExam
from rlxops_tools.verify.user_kernels.judging import Judge, Subject
from rlxops_tools.verify.user_kernels.meanings import Meanings, scheme_notes, with_params
from rlxops_tools.verify.user_kernels.memory import Readback, StagedTrial
from rlxops_tools.verify.user_kernels.model import COMPOSITE_CALLS, UserKernel
from rlxops_tools.verify.user_kernels.process import CrashError, HangError, Worker
from rlxops_tools.verify.user_kernels.reader import params_of
from rlxops_tools.verify.user_kernels.rows import RowExam

_MOST_HANGS = 3
_EXAMS = {"reduce": FoldExam, "pool": FoldExam}
_CHECK_THE_FILE = (
    "every op of it fails; if it works in your runtime, check what the file passes it, "
    "its 'group' and 'grid', and 'zeroed' if it adds to its output"
)


class Checker:
    """Keeps a worker for each device, since some drivers cannot share a process."""

    def __init__(
        self,
        meanings: Meanings,
        tolerance: Mapping[str, Any],
        seed: int,
        as_cpp: bool,
        scratch: Path,
    ) -> None:
        """`tolerance` has the parts that replace those of the kernel file."""
        self._meanings, self._tolerance, self._seed = meanings, tolerance, seed
        self._as_cpp, self._scratch = as_cpp, scratch
        self._workers: dict[tuple[str, str], Worker] = {}
        # Why there is no GPU for CUDA, once that is known.
        self._no_gpu = ""

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()

    def check(self, kernel: UserKernel) -> KernelOutcome:
        outcome = KernelOutcome(kernel, notes=list(kernel.notes))
        try:
            worker = self._connect(outcome)
            self._check_ops(worker, outcome)
        except (DeviceError, ArgumentError) as error:
            outcome.errors.append(str(error))
        if not (outcome.checked or outcome.errors):
            outcome.errors.append("none of its ops has a formula, or says what it `means`")
        # Flags such as -ffast-math change the whole process, and a stray write may have harmed it.
        has_flags = any(each.flags for each in kernel.passes)
        if has_flags or any(finding.rank is Rank.STRAY_WRITE for finding in outcome.findings):
            self.close()
        if schemes := scheme_notes(kernel, outcome.checked, outcome.findings):
            outcome.notes += schemes
            outcome.findings[:] = (
                replace(each, cause=schemes[0]) if each.rank is Rank.ANOTHER_OP else each
                for each in outcome.findings
            )
        baffling = {f.op for f in outcome.findings if f.rank.is_grave and not f.computes}
        if baffling and baffling.issuperset(outcome.checked):
            outcome.notes.append(_CHECK_THE_FILE)
        return outcome

    def _worker(self, runner: str, outcome: KernelOutcome) -> Worker:
        key = (runner, outcome.kernel.device)
        worker = self._workers.setdefault(key, Worker(*key, self._scratch))
        outcome.about = worker.connect()
        return worker

    def _connect(self, outcome: KernelOutcome) -> Worker:
        kernel = outcome.kernel
        is_cuda = kernel.language == "cuda"
        if kernel.language in ("c", "c++", "msl") or (is_cuda and self._as_cpp):
            return self._worker("host", outcome)
        backend = str(DEVICES[parse_named(kernel.device).kind.label].backend)
        # A GPU that is named by its index must be there.
        if not is_cuda or ":" in kernel.device:
            return self._worker(backend, outcome)
        if not self._no_gpu:
            try:
                return self._worker(backend, outcome)
            except DeviceError as error:
                self._no_gpu = str(error)
        outcome.notes.append(self._no_gpu)
        return self._worker("host", outcome)

    def _check_ops(self, worker: Worker, outcome: KernelOutcome) -> None:
        kernel, hangs = outcome.kernel, 0
        for member in kernel.members:
            if not (meaning := self._meanings.of(kernel.family, member)):
                outcome.meaningless.append(member.name)
                continue
            if hangs == _MOST_HANGS:
                raise DeviceError(
                    f"after {hangs} hangs, the ops from {member.name} on were not run"
                )
            with np.errstate(all="ignore"):
                hangs += self._check_op(worker, outcome, member, meaning)
            outcome.checked.append(member.name)

    def _check_op(
        self, worker: Worker, outcome: KernelOutcome, member: Member, meaning: Meaning
    ) -> bool:
        """Whether it hung."""
        kernel, findings, about = outcome.kernel, outcome.findings, outcome.about
        assert about is not None
        settings = kernel.settings[member.name]
        subject = Subject(kernel.name, member.name, settings.opcode)
        meaning = with_params(meaning, settings.params)
        # An op has the same inputs in every kernel, whatever else is checked.
        generator = np.random.default_rng([self._seed, zlib.crc32(member.name.encode())])
        make = (
            RowExam if kernel.call in COMPOSITE_CALLS else _EXAMS.get(kernel.call, ElementwiseExam)
        )
        exam: Exam = make(kernel, meaning, generator)
        given: dict[str, float] = dict.fromkeys(kernel.names, 0) | params_of(meaning.op)
        given |= {f"param_{i}": value for i, value in enumerate(params_of(meaning.op).values())}
        given |= {"opcode": subject.opcode, "subgroup": about.subgroup}
        seen: list[Readback] = []
        strays: dict[str, str] = {}
        for trial in exam.trials:
            staged = StagedTrial(kernel, member.name, given, trial)
            start = sum(len(each.got) for each in seen)
            launch = f"the launch that starts with {exam.input(start)}"
            try:
                for each in kernel.passes:
                    worker.build(staged.build(each))
                    staged.take(worker.launch(staged.launch(each), kernel.timeout))
                seen.append(staged.seen())
            except CrashError as error:
                example = (launch, "nothing", "its results")
                marks = {f"{error.cause} in launch {len(seen)}": 1.0}
                findings.append(subject.finding(Rank.CRASH, str(error), example, marks))
                return isinstance(error, HangError)
            except DeviceError:
                # The device may be unusable now.
                worker.stop()
                raise
            if seen[-1].stray:
                strays.setdefault(seen[-1].stray, launch)
        if strays:
            example = (next(iter(strays.values())), "changed bytes", "none")
            message, marks = "; ".join(strays), dict.fromkeys(strays, 1.0)
            findings.append(subject.finding(Rank.STRAY_WRITE, message, example, marks))
        got, untouched = (np.concatenate([each[part] for each in seen]) for part in (0, 1))
        tolerance = settings.tolerance._replace(**self._tolerance)
        judge = Judge(subject, exam, meaning, got, untouched, tolerance, about.ieee)
        findings += judge.findings(self._meanings.others(kernel.family, member))
        return False
