"""What the language offers by itself, and how constants fold."""

import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rlxops_codegen.expr.ir import Type

WHOLE = (Type.INT, Type.UINT, Type.INTEGER)
NUMERIC = (Type.FLOAT, *WHOLE)

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}

# In both C's and Python's math library, with the number of arguments.
LIBM = {
    **dict.fromkeys(
        "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 "
        "log log10 log1p log2 sin sinh tan tanh".split(),
        1,
    ),
    **dict.fromkeys(("atan2", "fmod", "hypot", "pow"), 2),
}


@dataclass(frozen=True)
class Primitive:
    arity: int
    # All arguments have the same type, which is one of these.
    accepts: tuple[Type, ...] = (Type.FLOAT,)
    # None for the type of the arguments.
    result: Type | None = None
    kernel_only: bool = False


PRIMITIVES = {
    "abs": Primitive(1, NUMERIC),
    "max": Primitive(2, NUMERIC),
    "min": Primitive(2, NUMERIC),
    "sqrt": Primitive(1),
    "floor": Primitive(1),
    "ceil": Primitive(1),
    "trunc": Primitive(1),
    "round": Primitive(1),
    "copysign": Primitive(2),
    "isnan": Primitive(1, result=Type.BOOL),
    "fma": Primitive(3),
    "wide_fma": Primitive(3, kernel_only=True),
    "rounded": Primitive(1, kernel_only=True),
    "bits": Primitive(1, result=Type.UINT, kernel_only=True),
    "from_bits": Primitive(1, (Type.UINT,), Type.FLOAT, kernel_only=True),
}
CASTS = {"float": Type.FLOAT, "int": Type.INT, "uint": Type.UINT}
BUILT_IN_NAMES = frozenset({*PRIMITIVES, *CASTS, *CONSTANTS, "two_product", "rare", "range"})

RANGES = {
    Type.INT: range(-(2**31), 2**31),
    Type.UINT: range(2**32),
    Type.INTEGER: range(-(2**63), 2**64),
}

_MAX_FOLDED_EXPONENT = 1100


def to_float32(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def wrap(value: int, width: int, signed: bool) -> int:
    low = -(1 << (width - 1)) if signed else 0
    return (value - low) % (1 << width) + low


def truncating_division(a: int, b: int) -> int:
    return math.trunc(Fraction(a, b)) if b else 0


def _exact_power(base: float, exponent: float) -> float | None:
    if not isinstance(exponent, int) or abs(exponent) > _MAX_FOLDED_EXPONENT:
        return None
    power = Fraction(base) ** exponent
    return int(power) if isinstance(base, int) and exponent >= 0 else float(power)


# Only what IEEE 754 rounds in one way, so that every platform emits the same bytes.
_FOLDS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
    "pow": _exact_power,
}
_WHOLE_FOLDS: dict[str, Callable[..., Any]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "invert": operator.invert,
    "shl": lambda a, b: a << b if 0 <= b < 64 else None,
    "shr": lambda a, b: a >> b if 0 <= b < 64 else None,
}


def fold(name: str, values: list[Any], *, whole: bool) -> float | int | None:
    """An operation on literals, or None where it must wait for run time."""
    rules = dict(_FOLDS)
    if all(isinstance(value, int) for value in values):
        rules |= _WHOLE_FOLDS
        if whole:
            rules["div"] = truncating_division
    try:
        result: float | int | None = rules[name](*values) if name in rules else None
        if result is not None:
            float(result)
    except (ArithmeticError, ValueError):
        return None
    return None if whole and isinstance(result, float) else result
