"""Holds a composite op's `stable` and `backward` against its formula, on a few short rows.

This finds another function. How accurate the right one is, is for parity to measure.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.evaluate import OutOfTripsError
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Function, Prim, Var
from rlxops_codegen.expr.python_numbers import PythonEvaluator
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.model import Composite, Op, Role
from rlxops_codegen.reading.library import Library
from rlxops_codegen.reading.shapes import Fields

# The last has a mean far from 0, where a stable form often takes another path.
_ROWS = ((0.6829, -1.3147, 2.2361, -0.2113), (1.7873, 0.3519, 0.9431, 2.6237), (9.1, 9.7, 8.6, 9.3))
_DY = (0.8317, -0.4471, 1.2903, 0.6143)
_LENGTH, _STEP, _TOLERANCE, _MOST_TRIPS = len(_DY), 1e-5, 1e-5, 50_000

# A value at each place of the one row.
Values = list[Any]


class RowSpotChecker:
    def __init__(
        self,
        library: Library,
        functions: Mapping[str, Function],
        by_key: Mapping[str, Op | Composite],
    ) -> None:
        self._report, self._by_key = library.report, by_key
        self._evaluator = PythonEvaluator(functions, library.tables)

    def check(self, op: Composite, fields: Fields) -> None:
        # After a fault, a callee may be missing.
        for key, check in (
            () if self._report.count else (("stable", self._stable), ("backward", self._backward))
        ):
            self._evaluator.trips_left = _MOST_TRIPS
            try:
                faults = (check(op, point) for point in _points(op) if key in fields)
                if fault := next(filter(None, faults), None):
                    self._report.error(fields.at(key), fault)
                    return
            except OutOfTripsError:
                continue

    def _stable(self, op: Composite, point: dict[str, Values]) -> str | None:
        [expected], [given] = (self._results(body, point) for body in (op.formula, op.computed))
        if not _differ(given, expected):
            return None
        found = f"{_at(point)} it gives {_text(given)}, and the formula {_text(expected)}"
        return f"this is not the formula of '{op.name}': {found}"

    def _backward(self, op: Composite, point: dict[str, Values]) -> str | None:
        assert op.backward is not None
        dy = [_DY[0]] * _LENGTH if op.is_total else list(_DY)
        names = (each.name for each in op.operands if each.role.has_gradient)
        for name, given in zip(names, self._results(op.backward, point | {"dy": dy}), strict=True):
            expected = [self._slope(op, point, name, place) for place in range(_LENGTH)]
            if _differ(given, expected):
                found = f"{_at(point | {'dy': dy})} it gives {_text(given)} for {name}"
                return (
                    f"this is not the gradient of '{op.name}': {found}, and not {_text(expected)}"
                )
        return None

    def _slope(self, op: Composite, point: dict[str, Values], name: str, place: int) -> float:
        def weighted(step: float) -> float:
            moved = [value + step * (index == place) for index, value in enumerate(point[name])]
            [result] = self._results(op.formula, point | {name: moved})
            terms = [dy * value for dy, value in zip(_DY, result, strict=True)]
            return float(terms[0] if op.is_total else sum(terms))

        return (weighted(_STEP) - weighted(-_STEP)) / (2 * _STEP)

    def _results(self, body: Body, inputs: Mapping[str, Values]) -> list[Values]:
        known = dict(inputs)

        def of(atom: Any) -> Values:
            return [atom.value] * _LENGTH if isinstance(atom, Const) else known[atom.name]

        for statement in body.statements:
            assert isinstance(statement, Assign) and statement.targets[0]
            step = statement.value
            assert isinstance(step, Prim | Call)
            args = list(map(of, step.args))
            known[statement.targets[0].name] = (
                self._along_row(step, args) if isinstance(step, Row) else self._each(step, args)
            )
        return list(map(of, body.results))

    def _each(self, step: Prim | Call, args: Sequence[Values]) -> Values:
        named = {a: v for a, v in zip(step.args, args, strict=True) if isinstance(a, Var)}
        return [
            self._evaluator.body(Body((), (step,)), list(named), [v[i] for v in named.values()])
            for i in range(_LENGTH)
        ]

    def _along_row(self, step: Row, args: Sequence[Values]) -> Values:
        match step.name:
            case rows.RARE:
                return args[0]
            case rows.INDEX:
                return list(range(_LENGTH))
            case rows.COUNT:
                return [_LENGTH] * _LENGTH
            case rows.FIRST:
                return [[*args[0], True].index(True)] * _LENGTH
            case rows.AT:
                return [dict(enumerate(args[0])).get(args[1][0], math.nan)] * _LENGTH
        op = self._by_key[step.op]
        if isinstance(op, Composite):
            names = (*(each.name for each in op.operands), *dict(op.params))
            return self._results(op.formula, dict(zip(names, args, strict=True)))[0]
        assert op.reduction is not None
        call, way = (
            functools.partial(self._evaluator.call, op.function),
            1 - 2 * (step.name == rows.SUFFIX),
        )
        _, *totals = itertools.accumulate(
            args[0][::way], lambda *pair: call(pair), initial=op.reduction.start
        )
        if step.name != rows.TOTAL:
            return totals[::way]
        if op.reduction.finish:
            totals[-1] = self._evaluator.call(op.reduction.finish, [totals[-1], float(_LENGTH)])
        return [totals[-1]] * _LENGTH


def _points(op: Composite) -> Iterator[dict[str, Values]]:
    for turn, first in enumerate(_ROWS):
        point: dict[str, Values] = {}
        for position, each in enumerate(op.operands):
            others = [value * (1 - 0.3 * position) + 0.1 * position for value in _DY[::-1]]
            by_role: dict[Role, Values] = {
                Role.INDEX: [turn] * _LENGTH,
                Role.BOOL: [(place + turn) % 2 == 0 for place in range(_LENGTH)],
            }
            point[each.name] = by_role.get(each.role, others if position else list(first))
        for position, (name, default) in enumerate(op.params, 1):
            # Other values too, or a default of 1 would hide a missing factor.
            is_moved = turn and isinstance(default, float)
            point[name] = [default * 0.75 + 0.1 * position if is_moved else default] * _LENGTH
        yield point


def _differ(given: Values, expected: Values) -> bool:
    if not all(map(math.isfinite, expected)):
        return False
    allowed = _TOLERANCE * max(1e-3, *map(abs, expected))
    return not all(abs(a - b) <= allowed for a, b in zip(given, expected, strict=True))


def _text(values: Values) -> str:
    shown = [f"{value:.6g}" for value in values]
    return shown[0] if len(set(shown)) == 1 else f"[{', '.join(shown)}]"


def _at(point: Mapping[str, Values]) -> str:
    return "at " + ", ".join(f"{name} = {_text(values)}" for name, values in point.items())
