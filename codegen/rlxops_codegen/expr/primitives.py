"""What the language offers by itself, and how constants fold."""

import math
import operator
import struct
import sys
from collections.abc import Callable
from typing import Any

from rlxops_codegen.expr.ir import Type
from rlxops_codegen.records import record

WHOLE = (Type.INT, Type.UINT, Type.INTEGER, Type.LONG, Type.ULONG)
NUMERIC = (Type.FLOAT, *WHOLE)

# The element of each type that is the same in every body.
FIXED_TYPES = {
    Type.INT: "i32",
    Type.UINT: "u32",
    Type.LONG: "i64",
    Type.ULONG: "u64",
    Type.BOOL: "bool",
}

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


@record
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
    Type.LONG: range(-(2**63), 2**63),
    Type.ULONG: range(2**64),
    Type.INTEGER: range(-(2**63), 2**64),
}

# In a float64 kernel, a constant or a polynomial with this suffix stands for the one without.
FOR_FLOAT64 = "_f64"

LARGEST_LITERAL = sys.float_info.max
_MAX_FOLDED_EXPONENT = 1100
_POWER_DIGITS = 60


def to_float32(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def wrap(value: int, width: int, signed: bool) -> int:
    low = -(1 << (width - 1)) if signed else 0
    return (value - low) % (1 << width) + low


def truncating_division(a: int, b: int) -> int:
    if not b:
        return 0
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _exact_power(base: float, exponent: float) -> float | None:
    if not isinstance(exponent, int) or abs(exponent) > _MAX_FOLDED_EXPONENT:
        return None
    top, bottom = (part ** abs(exponent) for part in base.as_integer_ratio())
    if exponent < 0:
        top, bottom = (bottom, top) if top > 0 else (-bottom, -top)
    # A quotient of integers rounds once.
    return int(top) if isinstance(base, int) and exponent >= 0 else float(top / bottom)


def _power(base: float, exponent: float) -> float | None:
    """Python's value, from digits that no platform's pow has a hand in."""
    if not (math.isfinite(base) and math.isfinite(exponent) and base):
        return _real(base**exponent)
    if (exact := _exact_power(base, exponent)) is not None:
        return exact
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) == 1 and exponent > 0:
        return base ** (exponent % 2) if base < 0 else 1
    from decimal import Context, Decimal  # Slow to import, and seldom needed.

    return float(Context(prec=_POWER_DIGITS).power(Decimal(base), Decimal(exponent)))


def _real(value: complex) -> float | None:
    return value if isinstance(value, int | float) else None


# Only what IEEE 754 rounds in one way, so that every platform emits the same bytes.
_FOLDS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in "add sub mul neg eq ne lt le gt ge".split()},
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _power,
    "abs": abs,
    "sqrt": math.sqrt,
    "div": operator.truediv,
    "pow": _exact_power,
}
_WHOLE_FOLDS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("&", "and"), operator.and_),
    **dict.fromkeys(("|", "or"), operator.or_),
    **dict.fromkeys(("^", "xor"), operator.xor),
    "~": operator.invert,
    "invert": operator.invert,
    "<<": lambda a, b: a << b if b <= _MAX_FOLDED_EXPONENT else None,
    ">>": operator.rshift,
    "shl": lambda a, b: a << b if 0 <= b < 64 else None,
    "shr": lambda a, b: a >> b if 0 <= b < 64 else None,
}


def fold(name: str, values: list[Any], *, whole: bool) -> float | int | None:
    """An operation on Python's numbers, or None where it must wait for run time."""
    rule = _FOLDS.get(name)
    if all(isinstance(value, int) for value in values):
        rule = truncating_division if whole and name == "div" else _WHOLE_FOLDS.get(name, rule)
    try:
        result: float | int | None = rule(*values) if rule else None
        if result is not None:
            float(result)
    except (ArithmeticError, ValueError):
        return None
    return None if whole and isinstance(result, float) else result
