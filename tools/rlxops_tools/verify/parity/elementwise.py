"""Checks one elementwise op, forward or backward, in one dtype."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rlxops_codegen import symbols
from rlxops_codegen.model import Kind, Op
from rlxops_codegen.printing.routines import vector_routines
from rlxops_tools.verify.oracle import bounds, formats
from rlxops_tools.verify.oracle.elementwise import Oracle
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.oracle.samples import Samples, param_values
from rlxops_tools.verify.parity import layouts, native_math, wrong_opcodes
from rlxops_tools.verify.parity.cases import Case, Outcome, Status, Worst, judged
from rlxops_tools.verify.parity.layouts import ElementwiseTrial
from rlxops_tools.verify.parity.targets import Target


def result_dtype(case: Case) -> str:
    if case.family.kind is Kind.COMPARE:
        return "bool"
    return "int8" if case.dtype == "bool" and case.op.booleans != "keep" else case.dtype


def check(oracle: Oracle, case: Case, target: Target) -> Outcome:
    if result_dtype(case) not in target.dtypes:
        return Outcome(case, Status.LACKING, reasons=(result_dtype(case),))
    run = _Run(oracle, case, target)
    if target.only_compiles:
        return Outcome(case, Status.COMPILED)
    worst = run.worst_float() if case.dtype in formats.FLOATS else run.worst_integer()
    checked = sum(map(len, run.results))
    if case.dtype in formats.FLOATS and not oracle.spec.bounds(case.op):
        strays = run.strays(case.op)
        diagnosis = run.diagnosis(lambda op: float(not run.strays(op))) if strays else []
        return judged(case, checked, native_math.lifted(worst), diagnosis, strays)
    diagnosis = [] if worst.passed else run.diagnosis(run.agreement)
    faults = run.differences_from_cpu() if target.compares_bits else []
    if target.sums_gradients and len(run.results) > 1 and worst.passed:
        faults += run.faulty_broadcast_sums()
    return judged(case, checked, worst, diagnosis, faults)


def true_integers(oracle: Oracle, op: Op, args: Sequence[Array], dtype: str) -> Array:
    whole = [arg.astype(np.int8) if arg.dtype == bool else arg for arg in args]
    return oracle.integers(op.function, whole).astype(dtype)


def _joined(trials: Sequence[ElementwiseTrial], parts: Sequence[Array | float]) -> Array:
    pairs = zip(parts, trials, strict=True)
    return np.concatenate([np.broadcast_to(part, trial.shape).ravel() for part, trial in pairs])


class _Run:
    """Makes the calls of a case, and holds their inputs and results end to end."""

    def __init__(self, oracle: Oracle, case: Case, target: Target) -> None:
        self.oracle, self.case, self.target = oracle, case, target
        self.trials = list(layouts.trials(oracle.spec, case))
        self.args = self._columns([trial.args for trial in self.trials])
        self.results = self._columns([self._call(target, trial) for trial in self.trials])

    def _columns(self, rows: Sequence[Sequence[Array]]) -> list[Array]:
        return [_joined(self.trials, column) for column in zip(*rows, strict=True)]

    def _call(self, target: Target, trial: ElementwiseTrial) -> list[Array]:
        operands, shapes = trial.args, [trial.shape]
        if trial.dy is not None:
            operands, shapes = [*operands, trial.dy], [arg.shape for arg in trial.args]
        return target.call(self.case, operands, shapes, result_dtype(self.case), trial.params)

    def _samples(
        self, op: Op, index: int, trials: Sequence[ElementwiseTrial], got: Array
    ) -> Samples:
        case = self.case
        bound = bounds.elementwise(op, case.dtype, backward=case.is_backward, ieee=self.target.ieee)
        if case.family.kind is Kind.COMPARE:
            bound = replace(bound, limit=0, is_relative=False)
        given = [trial.params if op is case.op else {} for trial in trials]
        params = zip(*(param_values(op, each, case.dtype) for each in given), strict=True)
        args = zip(*(trial.args for trial in trials), strict=True)
        dy = [1.0 if trial.dy is None else formats.widened(trial.dy) for trial in trials]
        return Samples(
            self.oracle,
            op,
            index if case.is_backward else None,
            bound,
            [formats.widened(_joined(trials, column)) for column in args],
            [_joined(trials, column) for column in params],
            _joined(trials, dy),
            formats.widened(formats.comparable(got)),
        )

    def _place(self, place: int, index: int = 0) -> str:
        names = self.case.family.args
        parts = [f"{n} = {formats.shown(a[place])}" for n, a in zip(names, self.args, strict=True)]
        for trial in self.trials:
            if place < (size := int(np.prod(trial.shape))):
                break
            place -= size
        if trial.dy is not None and (dy := trial.dy.flat[place]) != 1:
            parts.append(f"dy = {formats.shown(dy)}")
        parts += [f"{name} = {value:g}" for name, value in trial.params.items()]
        text = ", ".join(parts) + (f" (d{names[index]})" if len(self.results) > 1 else "")
        return text if trial is self.trials[0] else f"{text}, element {place} of {trial.shape}"

    def worst_float(self) -> Worst:
        found = []
        for index, got in enumerate(self.results):
            samples = self._samples(self.case.op, index, self.trials, got)
            place, error, truth = samples.worst()
            expected = str(bool(truth)) if got.dtype == bool else repr(truth)
            bound, at = samples.bound, self._place(place, index)
            found.append(
                Worst(error, bound.limit, bound.unit, at, formats.shown(got[place]), expected)
            )
        return max(found, key=lambda worst: worst.error)

    def _true_integers(self, op: Op) -> Array:
        return true_integers(self.oracle, op, self.args, result_dtype(self.case))

    def worst_integer(self) -> Worst:
        [got], truth = self.results, self._true_integers(self.case.op)
        wrong = formats.comparable(got) != truth
        place = int(wrong.argmax())
        shown = formats.shown(got[place]), formats.shown(truth[place])
        return Worst(float(wrong[place]), 0, "", self._place(place), *shown)

    def strays(self, op: Op) -> list[str]:
        """Why the results are not even roughly those of the op."""
        for index, got in enumerate(self.results):
            samples = self._samples(op, index, self.trials, got)
            truth = samples.screened()[1]
            place = native_math.first_stray(samples.got, truth, self.case.dtype, samples.args)
            if place is not None:
                at, shown = self._place(place, index), formats.shown(got[place])
                return [native_math.complaint(at, shown, float(truth[place]))]
        return []

    def diagnosis(self, agreement: Callable[[Op], float]) -> list[str]:
        if named := wrong_opcodes.name_impostor(self.case, self.target, agreement):
            return named
        if not self.case.is_backward and not formats.differ(self.results[0], self.args[0]).any():
            return [f"{wrong_opcodes.subject(self.case, self.target)} but returns its input"]
        return []

    def agreement(self, op: Op) -> float:
        if self.case.dtype not in formats.FLOATS:
            return (
                float(np.mean(self.results[0] == self._true_integers(op)))
                if op.function.integer
                else 0
            )
        samples = (self._samples(op, i, self.trials, got) for i, got in enumerate(self.results))
        return min(float(np.mean(each.screened()[0] <= each.bound.limit)) for each in samples)

    def _calls_the_platform(self) -> bool:
        """In float64, a function with no kernel comes from each platform's own math library."""
        if self.case.dtype != "float64":
            return False
        function = self.case.op.function
        indices = range(len(function.args)) if self.case.call.endswith("backward") else [None]
        names = {symbols.function_name(function, index) for index in indices}
        return not names <= vector_routines(self.oracle.spec, "f64").keys()

    def differences_from_cpu(self) -> list[str]:
        if self.case.dtype not in formats.FLOATS or self._calls_the_platform():
            return []
        wanted = self._columns([self._call(self.target.cpu(), trial) for trial in self.trials])
        for index, (got, cpu) in enumerate(zip(self.results, wanted, strict=True)):
            if len(places := np.flatnonzero(formats.differ(got, cpu))):
                first = places[0]
                return [
                    f"{len(places)} of {len(got)} results lack the CPU's bits: at "
                    f"{self._place(first, index)} it gives {formats.shown(got[first])}, "
                    f"and the CPU {formats.shown(cpu[first])}"
                ]
        return []

    def faulty_broadcast_sums(self) -> list[str]:
        """Each gradient is a sum whose terms have their own errors."""
        trial = layouts.broadcast_trial(self.case)
        for index, got in enumerate(self._call(self.target, trial)):
            samples = self._samples(self.case.op, index, [trial], np.zeros(trial.shape).ravel())
            bound, terms = samples.bound, samples.screened()[1].reshape(trial.shape)
            share = bound.limit if bound.is_relative else bounds.SUM_SHARE
            slack = bound.limit * bound.units(terms) + share * np.abs(terms)
            padded = (1,) * (terms.ndim - got.ndim) + got.shape
            axes = tuple(axis for axis, extent in enumerate(padded) if extent == 1)
            truth, allowed = (a.sum(axis=axes).reshape(got.shape) for a in (terms, slack))
            allowed = allowed + formats.spacing(truth, bound.dtype)
            if (bound.errors(formats.widened(got), truth, allowed) > 1).any():
                name, shapes = self.case.family.args[index], [arg.shape for arg in trial.args]
                return [f"d{name} is wrongly summed for shapes {shapes[0]} and {shapes[1]}"]
        return []
