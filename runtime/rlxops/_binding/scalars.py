"""How a Python number becomes a constant or an input of a pass."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rlxops.base.dtypes import FLOAT32, INT32, DType, computed, is_float
from rlxops.core.operands import Array, scalar
from rlxops.errors import ArgumentError
from rlxops_codegen.expr.ir import Expr
from rlxops_codegen.expr.primitives import wrap

Conversion = Callable[[Any, DType], Array]

_NEGATIVE_POWER = "an integer to a negative integer power is no integer; make one of them a float"


class Assumptions(NamedTuple):
    """What a binding takes for granted of a call's Python numbers."""

    # A Python integer to another is a float, since an exponent is negative.
    has_fractions: bool = False
    # An integer array is compared with a Python integer that its dtype cannot hold.
    has_outliers: bool = False
    # Only where a pass would need too many scalars: the numbers themselves, to be constants. They
    # are text, since 0.0 == -0.0.
    numbers: tuple[str, ...] = ()


class Reconsider(Exception):
    """The assumption of this name does not hold for a call."""

    def mended(self, assumptions: Assumptions, numbers: Iterable[Any]) -> Assumptions:
        [name] = self.args
        changes: dict[str, Any] = {name: tuple(map(repr, numbers)) if name == "numbers" else True}
        return assumptions._replace(**changes)


class Scalar(NamedTuple):
    """An input of a pass that the host makes from a value of Python numbers."""

    value: Expr
    conversion: Conversion
    dtype: DType

    @property
    def held(self) -> DType:
        return INT32 if self.conversion is side else computed(self.dtype)


def rounded(number: Any, dtype: DType) -> Array:
    if isinstance(number, float) and not is_float(dtype):
        raise ArgumentError(_NEGATIVE_POWER)
    return scalar(number, dtype).astype(computed(dtype), copy=False)


def lowest_alike(number: Any, dtype: DType) -> Array:
    """The lowest float32 that rounds to the same 16-bit float as the number does."""
    single = scalar(number, FLOAT32)
    with np.errstate(over="ignore", under="ignore"):
        short = single.astype(dtype)
    # It needs no rounding, or is out of range.
    if short == single or not 0 < abs(short) < np.inf:
        return single
    below, above = (float(np.nextafter(short, dtype.type(end))) for end in (-np.inf, np.inf))
    step = float(short) - below if np.isfinite(below) else above - float(short)
    tie = np.float32(float(short) - step / 2)
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(tie if tie.astype(dtype) == short else np.nextafter(tie, single))


def highest_alike(number: Any, dtype: DType) -> Array:
    return np.asarray(-lowest_alike(-number, dtype))


def exponent(number: Any, dtype: DType) -> Array:
    if number < 0 and not is_float(dtype):
        raise ArgumentError(_NEGATIVE_POWER)
    return rounded(number, dtype)


def fitting(number: Any, dtype: DType) -> Array:
    if side(number, dtype):
        raise Reconsider("has_outliers")
    return rounded(number, dtype)


def wrapped(number: Any, dtype: DType) -> Array:
    is_whole = isinstance(number, int)
    return rounded(wrap(number, 8 * dtype.itemsize, signed=True) if is_whole else number, dtype)


def clamped(number: Any, dtype: DType) -> Array:
    return rounded(min(max(number, np.iinfo(dtype).min), np.iinfo(dtype).max), dtype)


def side(number: Any, dtype: DType) -> Array:
    """1 above the dtype's range, -1 below it, and 0 inside."""
    return np.asarray((number > np.iinfo(dtype).max) - (number < np.iinfo(dtype).min), INT32)
