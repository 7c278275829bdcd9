"""Bodies evaluated in Python's numbers, for checks at moderate arguments.

Where Python raises, the value is an infinity for an overflow or a division by zero, else NaN.
"""

import math
import operator
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rlxops_codegen.expr import ir
from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Function, Rare, Table, Type, Var
from rlxops_codegen.expr.primitives import WHOLE, to_float32, truncating_division, wrap


def _or_nan(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: math.nan if math.isnan(a) or math.isnan(b) else choose(a, b)


_ANY_TYPE: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in "add sub mul neg eq ne lt le gt ge".split()},
    **{name: getattr(math, name) for name in "sqrt floor ceil trunc copysign isnan".split()},
    "div": operator.truediv,
    "abs": abs,
    "round": round,
    "max": _or_nan(max),
    "min": _or_nan(min),
    **dict.fromkeys(("fma", "wide_fma"), lambda a, b, c: a * b + c),
    "rounded": float,
    "from_bits": lambda a: struct.unpack("f", struct.pack("I", a))[0],
    "both": operator.and_,
    "either": operator.or_,
    "not": operator.not_,
    "to_float": float,
}
_WHOLE: dict[str, Callable[..., Any]] = {
    **_ANY_TYPE,
    "div": truncating_division,
    "rem": lambda a, b: a - b * truncating_division(a, b) if b else 0,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "invert": operator.invert,
    "shl": lambda a, b: a << (b if 0 <= b < 32 else 32),
    "shr": lambda a, b: a >> (b if 0 <= b < 32 else 32),
    "bits": lambda a: struct.unpack("I", struct.pack("f", to_float32(a)))[0],
    "to_uint": int,
    "to_int": lambda a: (
        a if isinstance(a, int) else 0 if math.isnan(a) else int(min(max(a, -(2**31)), 2**31 - 1))
    ),
}
_ROUNDING = frozenset("add sub mul div sqrt fma wide_fma to_float".split())


class OutOfTripsError(Exception):
    pass


class Evaluator:
    """A callee is its formula where it has one. An integer body has 32 bits and a sign."""

    def __init__(
        self,
        functions: Mapping[str, Function],
        tables: Mapping[str, Table] | None = None,
        rounding: Callable[[float], float] = float,
        integers: bool = False,
    ) -> None:
        self.functions, self._tables = functions, tables or {}
        self._rounding, self._integers = rounding, integers
        # A formula is for float64, whatever its caller computes in.
        self._exact = Evaluator(functions, tables) if rounding is to_float32 else self
        # Without it, a chain of functions that each call the last one twice would never end.
        self._known: dict[tuple[str, int | None, str], Any] = {}
        # For loops, whose nesting multiplies their trips.
        self.trips_left = math.inf

    def call(self, function: Function, args: Sequence[Any], derivative: int | None = None) -> Any:
        if function.has_meaning and self._exact is not self:
            value = self._exact.call(function, args, derivative)
            return value if isinstance(value, bool) else self._rounding(value)
        if derivative is None and function.libm and not self._integers:
            return self._rounding(_guarded(getattr(math, function.libm), args))
        key = (function.name, derivative, repr(args))
        if key not in self._known:
            forward = function.integer if self._integers else function.formula or function.kernel
            body = forward if derivative is None else function.grads[derivative]
            assert body is not None
            self._known[key] = self.body(body, function.inputs, args)
        return self._known[key]

    def body(self, body: Body, inputs: Sequence[Var], args: Sequence[Any]) -> Any:
        """Several results come as a list."""
        values = {variable.name: arg for variable, arg in zip(inputs, args, strict=True)}
        self._run(body.statements, values)
        results = [self._expr(result, values) for result in body.results]
        return results if len(results) > 1 else results[0]

    def _run(self, statements: Sequence[ir.Statement], values: dict[str, Any]) -> None:
        for statement in statements:
            if isinstance(statement, Assign):
                value = self._expr(statement.value, values)
                parts = value if isinstance(value, list) else [value]
                values |= {
                    t.name: part for t, part in zip(statement.targets, parts, strict=True) if t
                }
            elif isinstance(statement, Rare):
                if self._expr(statement.condition, values):
                    self._run(statement.statements, values)
            else:
                for trip in range(statement.trips):
                    self.trips_left -= 1
                    if self.trips_left < 0:
                        raise OutOfTripsError
                    if statement.until and self._expr(statement.until, values):
                        break
                    if statement.counter:
                        values[statement.counter.name] = trip
                    self._run(statement.statements, values)

    def _expr(self, expr: Expr, values: Mapping[str, Any]) -> Any:
        if isinstance(expr, Const):
            is_single = expr.type is Type.FLOAT and self._rounding is to_float32
            return to_float32(expr.value) if is_single else expr.value
        if isinstance(expr, Var):
            return values[expr.name]
        args = [self._expr(arg, values) for arg in expr.args]
        if isinstance(expr, Call):
            return self.call(self.functions[expr.function], args, expr.derivative)
        if isinstance(expr, ir.Lookup):
            entries = self._tables[expr.table].values
            return entries[min(max(args[0], 0), len(entries) - 1)]
        if expr.name == "select":
            return args[1] if args[0] else args[2]
        if expr.type in WHOLE:
            return wrap(_WHOLE[expr.name](*args), 32, signed=expr.type is not Type.UINT)
        if expr.type is Type.BOOL:
            return _ANY_TYPE[expr.name](*args)
        value = _guarded(_ANY_TYPE[expr.name], args)
        return self._rounding(value) if expr.name in _ROUNDING else value


def _guarded(operation: Callable[..., Any], args: Sequence[Any]) -> float:
    try:
        return float(operation(*args))
    except ZeroDivisionError:
        return float(args[0] * math.copysign(math.inf, args[1]))
    except OverflowError:
        if math.isinf(args[0]):
            return float(args[0])
        # Sign is all that is left, and it is the same at a smaller magnitude.
        return math.copysign(math.inf, operation(math.copysign(1, args[0]), *args[1:]))
    except ValueError:
        return math.nan
