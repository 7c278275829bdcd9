"""Runs the parts of a sweep on all cores, and has the oracle judge what the screen picks out."""

import functools
import hashlib
import os
import re
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rlxops as rx
from rlxops.core import native
from rlxops_codegen.emit.kernel_hashes import kernel_hashes
from rlxops_codegen.evidence import row_name
from rlxops_tools.verify.oracle import bounds, formats
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.extras import require
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.samples import Samples, param_values
from rlxops_tools.verify.parity import installed_code, layouts, targets
from rlxops_tools.verify.parity.cases import Case, Outcome, Worst, judged
from rlxops_tools.verify.parity.exhaustive import parts, screen
from rlxops_tools.verify.parity.exhaustive.screen import Findings, Screening
from rlxops_tools.verify.parity.exhaustive.state import SweepProgress
from rlxops_tools.verify.parity.targets import Target

# As a float32, a tiny number that is hardly ever right. An element never written keeps it.
_UNWRITTEN = 0xA5


class _Screened(NamedTuple):
    # One for each result of the call.
    findings: list[Findings]
    faults: list[str]


class Sweeper:
    """Sweeps on one device, with their state in `folder`."""

    def __init__(self, oracle: Oracle, target: Target, folder: Path) -> None:
        self._oracle, self._target, self._folder = oracle, target, folder

    @functools.cached_property
    def _hashes(self) -> dict[str, str]:
        return kernel_hashes(self._oracle.spec, self._target.language)

    @functools.cached_property
    def _code(self) -> dict[str, str]:
        """All else that a sweep runs."""
        spec = self._oracle.spec
        return {
            "code": installed_code.hashes(spec)[self._target.labels[0]],
            "build": installed_code.build_hash(spec),
            "compiler": screen.compiler_version(),
            **{name: require(name).__version__ for name in ("numpy", "scipy", "mpmath")},
        }

    def check(self, case: Case) -> Outcome:
        sweep, arity = _Sweep(self._oracle, case, self._target), case.family.kind.arity
        name = re.sub(r"\W", "-", f"{self._target.device} {self._target.how} {case.call}")
        kernel = self._hashes[row_name(case.call, case.op.name)]
        subject = sweep.subject(kernel) | self._code
        state = SweepProgress(self._folder / f"{name}-{case.op.name}.json", subject)
        numbers = parts.NUMBERS[arity]
        worsts = {part: state.passed[part] for part in numbers if part in state.passed}
        faults: dict[int, list[str]] = {}
        progress = {"total": len(numbers), "initial": len(worsts), "leave": False, "disable": None}
        with (
            require("tqdm").tqdm(desc=case.name, unit="part", **progress) as bar,
            closing(sweep.run([part for part in numbers if part not in worsts])) as finished,
        ):
            for part, screened in finished:
                worsts[part], found = sweep.judge(screened)
                # A part that fails is not kept, so a rerun goes straight to it.
                if found:
                    faults[part] = found
                elif worsts[part].passed:
                    state.add(part, worsts[part])
                bar.update()
        worst = max((worsts[part] for part in numbers), key=lambda worst: worst.error)
        checked = len(worsts) * parts.SIZES[arity] * len(sweep.derivatives)
        return judged(case, checked, worst, [], faults[min(faults)] if faults else [])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Sweep:
    def __init__(self, oracle: Oracle, case: Case, target: Target) -> None:
        self.oracle, self.case, self.target = oracle, case, target
        self.bound = bounds.elementwise(
            case.op, case.dtype, backward=case.is_backward, ieee=target.ieee
        )
        self.derivatives = list(range(case.family.kind.arity)) if case.is_backward else [None]

    def subject(self, kernel: str) -> dict[str, Any]:
        arity = self.case.family.kind.arity
        # No hash covers a device's own compiler or driver, so a sample of its results stands in.
        args = next(layouts.trials(self.oracle.spec, self.case.sampled)).args
        results = self._call(self.target, args, self._buffers(len(args[0])))
        return {
            "kernel": kernel,
            "results": hashlib.sha256(np.concatenate(results).tobytes()).hexdigest(),
            "adapter": self.target.adapter,
            "isa": rx.cpu.isa(),
            "bound": repr((self.bound, self.case.op.grad_zero)),
            "cpu_bits": self.target.compares_bits,
            "seed": self.case.seed if arity > 1 else None,
            "part_size": parts.SIZES[arity],
        }

    def run(self, numbers: Sequence[int]) -> Generator[tuple[int, _Screened], None, None]:
        if not numbers:
            return
        # The library, the screen and NumPy all release the interpreter's lock.
        pool = ThreadPoolExecutor(_cores())
        # Every core has a part, so the library's own threads would only be in the way.
        threads, set_threads = rx.cpu.threads(), native.library().c.rlx_set_threads
        try:
            set_threads(1)
            build = functools.partial(screen.build, self.oracle.spec, self.case.op)
            libraries = list(pool.map(lambda index: build(index, self.bound), self.derivatives))
            running = {pool.submit(self._screen, libraries, part): part for part in numbers}
            yield from ((running[done], done.result()) for done in as_completed(running))
        finally:
            pool.shutdown(cancel_futures=True)
            set_threads(threads)

    def _buffers(self, length: int) -> list[Array]:
        """One for each result, and then dy."""
        return [np.ones(length, np.float32) for _ in range(len(self.derivatives) + 1)]

    def _call(self, target: Target, args: list[Array], buffers: list[Array]) -> list[Array]:
        *outs, dy = buffers
        for out in outs:
            out.view(np.uint8).fill(_UNWRITTEN)
        getattr(rx, self.case.call)(
            self.case.op.name,
            *args,
            *[dy] * self.case.is_backward,
            out=outs[0] if len(outs) == 1 else tuple(outs),
            device=target.device,
        )
        return outs

    def _screen(self, libraries: list[Any], part: int) -> _Screened:
        screenings = [Screening(library, self.case.family.kind.arity) for library in libraries]
        buffers = functools.cache(lambda _, length: self._buffers(length))
        faults: list[str] = []
        for args in parts.chunks(self.case, part):
            results = self._call(self.target, args, buffers("device", len(args[0])))
            for screening, got in zip(screenings, results, strict=True):
                screening.add(args, got)
            if self.target.compares_bits and not faults:
                wanted = self._call(targets.host(), args, buffers("cpu", len(args[0])))
                faults += self._differences(args, results, wanted)
        return _Screened([screening.findings() for screening in screenings], faults)

    def _differences(
        self, args: list[Array], results: list[Array], wanted: list[Array]
    ) -> Iterator[str]:
        for index, (got, cpu) in enumerate(zip(results, wanted, strict=True)):
            if (differs := formats.differ(got, cpu)).any():
                first = int(differs.argmax())
                yield (
                    f"it lacks the CPU's bits: at {self._place(args, first, index)} it gives "
                    f"{formats.shown(got[first])}, and the CPU {formats.shown(cpu[first])}"
                )

    def _place(self, args: list[Array], place: int, index: int) -> str:
        names = self.case.family.args
        values = (f"{n} = {formats.shown(arg[place])}" for n, arg in zip(names, args, strict=True))
        return ", ".join(values) + (f" (d{names[index]})" if len(self.derivatives) > 1 else "")

    def judge(self, screened: _Screened) -> tuple[Worst, list[str]]:
        """On the main thread only: mpmath's precision is shared."""
        worsts, faults = [], list(screened.faults)
        for index, (args, got, dropped) in enumerate(screened.findings):
            ones = np.ones(len(got))
            params = [ones * value for value in param_values(self.case.op, {}, self.case.dtype)]
            place, error, truth = Samples(
                self.oracle,
                self.case.op,
                self.derivatives[index],
                self.bound,
                [formats.widened(arg) for arg in args],
                params,
                ones,
                formats.widened(got),
            ).worst()
            at, result = self._place(args, place, index), formats.shown(got[place])
            worsts.append(Worst(error, float(self.bound.limit), "ULP", at, result, repr(truth)))
            if dropped and worsts[-1].passed:
                faults.append(
                    f"{dropped} suspects near {self._place(args, -1, index)} were not settled. "
                    "The oracle cleared the first ones, so the formula is not stable in float64"
                )
        return max(worsts, key=lambda worst: worst.error), faults
