"""Holds each body that is written beside a formula against that formula, at a few points.

This finds another function. How accurate the right one is, is for parity to measure.
"""

import functools
import math
import random
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.derive import NotDifferentiableError, derive
from rlxops_codegen.expr.evaluate import OutOfTripsError
from rlxops_codegen.expr.ir import Body, Call, Function, Table, Type
from rlxops_codegen.expr.primitives import RANGES, to_float32
from rlxops_codegen.expr.python_numbers import PythonEvaluator

# Away from the round numbers where kinks are, and small enough that a derived form is accurate.
_MAGNITUDES = (0.0371, 0.2113, 0.6829, 1.3147, 2.2361, 3.4519, 4.7873, 6.5431, 9.1237)
_SAMPLES = (*_MAGNITUDES, *(-value for value in _MAGNITUDES))
# Kernels often take another branch out here.
_KERNEL_SAMPLES = tuple(map(to_float32, (*_SAMPLES, 23.719, 151.37, -23.719, -151.37)))
_WHOLE_SAMPLES = (*range(-5, 10), 37, 100, -37)
_RELATIVE_TOLERANCE = 1e-6
_ABSOLUTE_TOLERANCE = 1e-8
_KERNEL_TOLERANCE = 1e-4
_STEP = 1e-6
_MOST_TRIPS = 50_000
_NUDGE = 2.0**-50
_IF_MEANT = "; if that is meant, add 'surrogate_grad: true'"

Point = Sequence[float]


def sample_points(arity: int, samples: Sequence[float] = _SAMPLES) -> list[list[float]]:
    count = len(samples)
    shifts = (1, 5, count // 2 + 2) if arity > 1 else (0,)
    return [
        [samples[(start + position * shift) % count] for position in range(arity)]
        for shift in shifts
        for start in range(count)
    ]


def agree(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)


def _points(function: Function, samples: Sequence[float]) -> Iterator[Point]:
    defaults = [default for _, default in function.params]
    # Other values too, or a default of 1 would hide a missing factor.
    moved = [default * 0.75 + 0.1 * (position + 1) for position, default in enumerate(defaults)]
    for params in [defaults, moved] if defaults else [[]]:
        for point in sample_points(len(function.args), samples):
            yield [*point, *params]


def _at(function: Function, point: Point, given: float) -> str:
    values = (f"{v.name} = {value:g}" for v, value in zip(function.inputs, point, strict=True))
    return f"at {', '.join(values)} it gives {given:.7g}"


class SpotChecker:
    """Each check gives what is wrong, or None."""

    def __init__(self, functions: Mapping[str, Function], tables: Mapping[str, Table]) -> None:
        self._functions = functions
        self._wide = PythonEvaluator(functions, tables)
        self._single = PythonEvaluator(functions, tables, to_float32)
        self._whole = PythonEvaluator(functions, tables, integers=True)
        self._double = PythonEvaluator(functions, tables, in_float64=True)
        draw = random.Random(0).uniform
        self._nudged = PythonEvaluator(
            functions, tables, lambda value: value * (1 + _NUDGE * draw(1, 4))
        )
        self._sound: dict[str, bool] = {}

    def is_checkable(self, function: Function) -> bool:
        """False where a fault, already reported, left it or a callee without derivatives."""
        if function.name not in self._sound:
            self._sound[function.name] = True
            calls = (n for body in function.bodies for n in ir.nodes(body) if isinstance(n, Call))
            needs_grads = function.has_meaning and function.results == (Type.FLOAT,)
            self._sound[function.name] = bool(function.grads or not needs_grads) and all(
                self.is_checkable(self._functions[call.function]) for call in calls
            )
        return self._sound[function.name]

    def within_trips(self, check: Callable[[], str | None]) -> str | None:
        """A body whose loops are very long is judged by the points that there is time for."""
        for evaluator in (self._wide, self._single, self._double, self._whole):
            evaluator.trips_left = _MOST_TRIPS
        try:
            return check()
        except OutOfTripsError:
            return None

    def grad(self, function: Function, index: int, body: Body) -> str | None:
        try:
            derived = derive(function, index, self._functions).body if function.formula else None
        except NotDifferentiableError:
            derived = None
        for point in _points(function, _SAMPLES):
            if not math.isfinite(self._wide.call(function, point)):
                continue
            if derived:
                expected = self._wide.body(derived, function.inputs, point)
            else:
                expected = self._difference_quotient(function, point, index)
            given = self._wide.body(body, function.inputs, point)
            if math.isfinite(expected) and not agree(given, expected):
                found = f"{_at(function, point, given)}, and the derivative is {expected:.7g}"
                return f"this is not the derivative of '{function.name}': {found}{_IF_MEANT}"
        return None

    def _difference_quotient(self, function: Function, point: Point, index: int) -> float:
        def shifted(step: float) -> float:
            moved = [arg + step * (position == index) for position, arg in enumerate(point)]
            return float(self._wide.call(function, moved))

        return (shifted(_STEP) - shifted(-_STEP)) / (2 * _STEP)

    def kernel(self, function: Function, kernel: Body, index: int | None, ulp: int) -> str | None:
        """The function's, or that of its derivative by one argument."""
        points = [
            point
            for point in _points(function, _KERNEL_SAMPLES)
            if math.isfinite(self._wide.call(function, point))
            and math.isfinite(to_float32(self._wide.call(function, point, index)))
        ]
        truths = [float(self._wide.call(function, point, index)) for point in points]
        share = max(_KERNEL_TOLERANCE, ulp * 2.0**-21)
        usual = max(statistics.median(map(abs, truths or [0])), 2.0**-126)
        is_close: Callable[[float, float], bool]
        is_close = functools.partial(math.isclose, rel_tol=share, abs_tol=share * usual)
        is_double = kernel is function.kernel_f64
        own, unrounded = (self._double,) * 2 if is_double else (self._single, self._wide)
        for point, expected in zip(points, truths, strict=True):
            given = own.body(kernel, function.inputs, list(map(to_float32, point)))
            if (
                not is_close(given, expected)
                # It is the formula, and only float32's rounding makes it look otherwise.
                and not is_close(unrounded.body(kernel, function.inputs, point), expected)
                # A formula that cancels in float64 cannot judge.
                and math.isclose(self._nudged.call(function, point, index), expected, rel_tol=1e-6)
            ):
                what = "formula" if index is None else "derivative"
                found = f"{_at(function, point, given)}, and the {what} is {expected:.7g}"
                return f"this kernel is not the {what} of '{function.name}': {found}"
        return None

    def integer(self, function: Function) -> str | None:
        """Where the formula gives a fraction, either whole number beside it will do."""
        if function.formula and function.integer and function.formula.text == function.integer.text:
            return None
        for point in _points(function, _WHOLE_SAMPLES):
            expected = self._wide.call(function, list(map(float, point)))
            if not abs(expected) < RANGES[Type.INT].stop - 1:
                continue
            given = self._whole.call(function, point)
            if abs(given - expected) >= 1:
                found = f"{_at(function, point, given)}, and the formula is {expected:.7g}"
                return f"this integer body is not the formula of '{function.name}': {found}"
        return None
