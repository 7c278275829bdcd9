"""Formulas evaluated in Python floats, for checks at moderate arguments.

Where Python raises, the value is an infinity for an overflow or a division by zero, else NaN.
"""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rlxops_codegen.expr.ir import Assign, Body, Call, Const, Expr, Function, Prim, Type, Var
from rlxops_codegen.expr.primitives import truncating_division, wrap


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
    "fma": lambda a, b, c: a * b + c,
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
    "to_uint": int,
    "to_int": lambda a: (
        a if isinstance(a, int) else 0 if math.isnan(a) else int(min(max(a, -(2**31)), 2**31 - 1))
    ),
}


class Evaluator:
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self.functions = functions
        # Without it, a chain of functions that each call the last one twice would never end.
        self._known: dict[tuple[str, int | None, str], Any] = {}

    def call(self, function: Function, args: Sequence[Any], derivative: int | None = None) -> Any:
        if derivative is None and function.libm:
            return _guarded(getattr(math, function.libm), args)
        key = (function.name, derivative, repr(args))
        if key not in self._known:
            body = function.formula if derivative is None else function.grads[derivative]
            assert body is not None
            self._known[key] = self.body(body, function.inputs, args)
        return self._known[key]

    def body(self, body: Body, inputs: Sequence[Var], args: Sequence[Any]) -> Any:
        values = {variable.name: arg for variable, arg in zip(inputs, args, strict=True)}
        for statement in body.statements:
            assert isinstance(statement, Assign)
            if target := statement.targets[0]:
                values[target.name] = self._expr(statement.value, values)
        return self._expr(body.results[0], values)

    def _expr(self, expr: Expr, values: Mapping[str, Any]) -> Any:
        if isinstance(expr, Const):
            return expr.value
        if isinstance(expr, Var):
            return values[expr.name]
        args = [self._expr(arg, values) for arg in expr.args]
        if isinstance(expr, Call):
            return self.call(self.functions[expr.function], args, expr.derivative)
        assert isinstance(expr, Prim)
        if expr.name == "select":
            return args[1] if args[0] else args[2]
        if expr.type in (Type.INT, Type.UINT):
            return wrap(_WHOLE[expr.name](*args), 32, signed=expr.type is Type.INT)
        if expr.type is Type.BOOL:
            return _ANY_TYPE[expr.name](*args)
        return _guarded(_ANY_TYPE[expr.name], args)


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
