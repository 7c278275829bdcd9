"""The promised bounds, and the error of a result in their terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlxops_codegen.expr.ir import Body, Prim, Var
from rlxops_codegen.model import Op
from rlxops_codegen.reading.formats import DEFAULT_ULP, SHADER_FACTOR
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array

SUM_SHARE = 2.0**-20
# What that comes to at the most.
SUM_ULP = 16
_FLOAT64_RELATIVE = 1e-12
_BACKWARD_FACTOR = 2
_NEAR_GRAD_ZERO = 2.0**-22
NO_ERROR_IN_SHADERS = 2.0**-110
_CORRECTLY_ROUNDED = ("add", "sub", "mul", "div", "sqrt")


@dataclass(frozen=True)
class Bound:
    dtype: str
    # 0 asks for the true value, rounded.
    limit: float
    is_relative: bool = False
    # Whether a subnormal input may read as zero, and a tiny error is none.
    flushes: bool = False
    # The absolute bound inside the op's `grad_zero`.
    near_zero: float = 0.0

    @property
    def unit(self) -> str:
        return "relative" if self.is_relative else "ULP"

    def units(self, truth: Array) -> Array:
        """The distance from each true value that counts as an error of 1."""
        if self.is_relative:
            return np.maximum(np.abs(truth), float(formats.limits_of(self.dtype).smallest_normal))
        return formats.spacing(truth, self.dtype)

    def errors(self, got: Array, truth: Array, units: Any = None) -> Array:
        """Of float64 arrays. Never NaN: a wrong NaN or infinity is an infinite error."""
        if not self.limit:
            truth = formats.widened(formats.rounded(truth, self.dtype))
        largest = float(formats.limits_of(self.dtype).max)
        with np.errstate(all="ignore"):
            # An overflow is as far off as the true value is below the largest number.
            shortfall = np.maximum(largest - np.sign(got) * truth, 0)
            distance = np.where(np.isinf(got), shortfall, np.abs(got - truth))
            errors = distance / (self.units(truth) if units is None else units)
        errors = np.where(np.isnan(errors), np.inf, errors)
        is_same = got == truth
        if self.flushes:
            is_same |= distance < NO_ERROR_IN_SHADERS
        elif not self.limit:
            is_same &= np.signbit(got) == np.signbit(truth)
        if not self.limit:
            errors = np.maximum(errors, 1)
        return np.where(is_same | (np.isnan(got) & np.isnan(truth)), 0.0, errors)


def elementwise(op: Op, dtype: str, *, backward: bool, ieee: bool) -> Bound:
    flushes = not ieee and dtype != "float64"
    looser = 1 if ieee else SHADER_FACTOR
    near_zero = _NEAR_GRAD_ZERO * looser if backward and op.grad_zero else 0.0
    is_one_rounding = ieee and dtype in ("float32", "float64") and _is_one_operation(op)
    if not backward and (op.ulp == 0 or is_one_rounding):
        return Bound(dtype, 0, flushes=flushes)
    if dtype == "float64":
        return Bound(dtype, _FLOAT64_RELATIVE, True, near_zero=near_zero and _FLOAT64_RELATIVE)
    ulp = _BACKWARD_FACTOR * (op.ulp or DEFAULT_ULP) if backward else op.ulp
    return Bound(dtype, ulp * looser if dtype == "float32" else 1, False, flushes, near_zero)


def _is_one_operation(op: Op) -> bool:
    match op.function.formula:
        case Body((), (Prim(name, args),)) if op.function.kernel is None:
            return name in _CORRECTLY_ROUNDED and all(isinstance(arg, Var) for arg in args)
    return False


def fold(op: Op, dtype: str, *, ieee: bool) -> Bound:
    """A relative bound here is a share of the magnitudes, not of the result."""
    flushes = not ieee and dtype != "float64"
    if op.ulp == 0:
        return Bound(dtype, 0, flushes=flushes)
    if dtype in ("float32", "float64"):
        return Bound(dtype, SUM_SHARE if dtype == "float32" else _FLOAT64_RELATIVE, True, flushes)
    return Bound(dtype, 1, flushes=flushes)


def composite(ulp: int, dtype: str, *, ieee: bool) -> Bound:
    """Of a row op or a pointwise op."""
    flushes = not ieee and dtype != "float64"
    if not ulp or dtype not in ("float32", "float64"):
        return Bound(dtype, min(ulp, 1), flushes=flushes)
    if dtype == "float64":
        return Bound(dtype, _FLOAT64_RELATIVE, True)
    return Bound(dtype, ulp * (1 if ieee else SHADER_FACTOR), flushes=flushes)


def of_composite_gradient(ulp: int) -> int:
    return _BACKWARD_FACTOR * (ulp or DEFAULT_ULP)
