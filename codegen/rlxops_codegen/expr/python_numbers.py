"""Python's numbers as a domain, for checks at moderate arguments.

Where Python raises, the value is an infinity for an overflow or a division by zero, else NaN.
"""

import math
import operator
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rlxops_codegen.expr.evaluate import Domain, Evaluator
from rlxops_codegen.expr.ir import Const, Function, Prim, Table, Type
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
    "shl": lambda a, b: a << (b if 0 <= b < 64 else 64),
    "shr": lambda a, b: a >> (b if 0 <= b < 64 else 64),
    "bits": lambda a: struct.unpack("I", struct.pack("f", to_float32(a)))[0],
    "to_uint": int,
    "to_int": lambda a: (
        a if isinstance(a, int) else 0 if math.isnan(a) else int(min(max(a, -(2**31)), 2**31 - 1))
    ),
}
_ON_DOUBLES: dict[tuple[str, Type], Callable[..., Any]] = {
    ("bits", Type.ULONG): lambda a: struct.unpack("Q", struct.pack("d", a))[0],
    ("from_bits", Type.ULONG): lambda a: struct.unpack("d", struct.pack("Q", a))[0],
}
_ROUNDING = frozenset("add sub mul div sqrt fma wide_fma to_float".split())


class PythonNumbers(Domain):
    """An `integer` body has 32 bits. `rounding` follows each float operation that is not exact."""

    def __init__(self, rounding: Callable[[float], float] = float) -> None:
        self._rounding = rounding

    def constant(self, const: Const) -> Any:
        is_float32 = const.type is Type.FLOAT and self._rounding is to_float32
        return to_float32(const.value) if is_float32 else const.value

    def primitive(self, prim: Prim, args: Sequence[Any]) -> Any:
        whole = prim.args[0].type if prim.name == "from_bits" else prim.type
        if (prim.name, whole) in _ON_DOUBLES:
            return _ON_DOUBLES[prim.name, whole](*args)
        if prim.type in WHOLE:
            width = 64 if prim.type in (Type.LONG, Type.ULONG) else 32
            return wrap(_WHOLE[prim.name](*args), width, prim.type not in (Type.UINT, Type.ULONG))
        if prim.type is Type.BOOL:
            return _ANY_TYPE[prim.name](*args)
        value = _guarded(_ANY_TYPE[prim.name], args)
        return self._rounding(value) if prim.name in _ROUNDING else value

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        return self._rounding(_guarded(getattr(math, name), args))


class PythonEvaluator(Evaluator):
    """Can run a kernel too: a helper that has no formula is its kernel here."""

    def __init__(
        self,
        functions: Mapping[str, Function],
        tables: Mapping[str, Table] | None = None,
        rounding: Callable[[float], float] = float,
        integers: bool = False,
        in_float64: bool = False,
    ) -> None:
        super().__init__(functions, PythonNumbers(rounding), integers=integers, tables=tables)
        self._in_float64 = in_float64
        # A formula is for float64, whatever its caller computes in.
        self._wide = PythonEvaluator(functions, tables) if rounding is to_float32 else None
        # Without it, a chain of functions that each call the last one twice would never end.
        self._known: dict[tuple[str, int | None, str], Any] = {}

    def call(self, function: Function, args: Sequence[Any], derivative: int | None = None) -> Any:
        if self._wide and function.has_meaning:
            value = self._wide.call(function, args, derivative)
            return value if isinstance(value, bool) else to_float32(value)
        if function.libm and derivative is None and not self._integers:
            return super().call(function, args)
        key = (function.name, derivative, repr(args))
        if key not in self._known:
            kernel = function.kernel_f64 if self._in_float64 else function.kernel
            if kernel and not (function.has_meaning or self._integers):
                self._known[key] = self.body(kernel, function.inputs, args)
            else:
                self._known[key] = super().call(function, args, derivative)
        return self._known[key]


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
