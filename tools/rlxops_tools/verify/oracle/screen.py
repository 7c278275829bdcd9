"""The domain of whole arrays: floats in float64, and integers exactly, in their own width."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops_codegen.expr.evaluate import Domain
from rlxops_codegen.expr.ir import Const, Prim, Type
from rlxops_codegen.expr.primitives import WHOLE, wrap
from rlxops_tools.verify.oracle.extras import require

_NUMPY_NAMES = {name: f"arc{name[1:]}" for name in "acos acosh asin asinh atan atanh atan2".split()}
_INT32 = np.iinfo(np.int32)


def _extreme(pick: Any, prefers_negative_zero: bool) -> Callable[[Any, Any], Any]:
    return lambda a, b: np.where(
        a == b, np.where(np.signbit(a) == prefers_negative_zero, a, b), pick(a, b)
    )


def _quotient(a: Any, b: Any) -> Any:
    # Less its remainder, the dividend divides exactly, so flooring truncates.
    return (a - np.fmod(a, b)) // b


def _shift(move: Any, a: Any, b: Any, outside: Any) -> Any:
    fits = (b >= 0) & (b < 8 * b.itemsize)
    return np.where(fits, move(a, np.where(fits, b, 0)), outside)


_ANY_TYPE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "abs": np.abs,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "both": np.logical_and,
    "either": np.logical_or,
    "not": np.logical_not,
}
FLOAT: dict[str, Callable[..., Any]] = {
    **_ANY_TYPE,
    **{name: getattr(np, name) for name in "sqrt floor ceil trunc copysign isnan".split()},
    "div": np.divide,
    "round": np.rint,
    "max": _extreme(np.maximum, prefers_negative_zero=False),
    "min": _extreme(np.minimum, prefers_negative_zero=True),
    "fma": lambda a, b, c: a * b + c,
    "to_int": lambda a: np.clip(np.nan_to_num(a), _INT32.min, _INT32.max).astype(np.int32),
}
# NumPy gives 0 for x // 0 and for fmod(x, 0), and MIN for MIN // -1, as the spec does.
_WHOLE: dict[str, Callable[..., Any]] = {
    **_ANY_TYPE,
    "div": _quotient,
    "rem": np.fmod,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "invert": np.invert,
    "shl": lambda a, b: _shift(np.left_shift, a, b, 0),
    "shr": lambda a, b: _shift(np.right_shift, a, b, a >> (8 * a.itemsize - 1) >> 1),
    "to_float": lambda a: a.astype(np.float64),
    "to_int": lambda a: a.astype(np.int32),
    "to_uint": lambda a: a.astype(np.uint32),
}


def exact_primitive(prim: Prim, args: Sequence[Any]) -> Any:
    """Of integers or truths."""
    if prim.args[-1].type in WHOLE:
        args = [_unwrapped(prim, index, value) for index, value in enumerate(args)]
    return _WHOLE[prim.name](*args)


def _unwrapped(prim: Prim, index: int, value: Any) -> Any:
    """A literal bound or shift count keeps its meaning where the type cannot hold it."""
    literal = prim.args[index]
    if not isinstance(literal, Const) or literal.type not in WHOLE or int(value) == literal.value:
        return value
    limits = np.iinfo(value.dtype)
    if prim.name in ("max", "min"):
        return value.dtype.type(limits.min if literal.value < 0 else limits.max)
    if prim.name in ("shl", "shr") and index:
        return value.dtype.type(limits.max)
    # NumPy compares with a Python integer exactly.
    return int(literal.value) if prim.type is Type.BOOL else value


def libm(name: str, args: Sequence[Any]) -> Any:
    module = require("scipy.special") if name in ("erf", "erfc") else np
    if name == "pow":
        # For a lone exponent of 0.5, NumPy takes a square root, which differs at -inf and -0.
        bases, exponents = np.broadcast_arrays(*args)
        return np.power(bases.flatten(), exponents.flatten()).reshape(bases.shape)
    return getattr(module, _NUMPY_NAMES.get(name, name))(*args)


def leaves_range(result: Any, args: Sequence[Any]) -> Any:
    """Where numbers other than zero have given an infinity, or too little for float64."""
    left = np.isinf(result) | (np.abs(result) < np.finfo(np.float64).smallest_normal)
    for arg in args:
        left = left & np.isfinite(arg) & (arg != 0)
    return left


class Screen(Domain):
    def __init__(
        self, element: Any = None, exact: Sequence[Any] = (), spare_bits: int | None = None
    ) -> None:
        """`doubtful` marks where a sum of rounded values cancels more than `spare_bits`."""
        self._types = {Type.INT: np.int32, Type.UINT: np.uint32, Type.INTEGER: element}
        self._exact = exact
        self._spare_bits = spare_bits
        self.doubtful: Any = np.False_

    def constant(self, const: Const) -> Any:
        if const.type is Type.BOOL:
            return np.bool_(const.value)
        if const.type is Type.FLOAT:
            return np.float64(const.value)
        dtype = np.dtype(self._types[const.type])
        return dtype.type(wrap(int(const.value), 8 * dtype.itemsize, dtype.kind == "i"))

    def primitive(self, prim: Prim, args: Sequence[Any]) -> Any:
        if prim.args[-1].type is Type.FLOAT:
            return self.float_primitive(prim.name, args)
        return exact_primitive(prim, args)

    def float_primitive(self, name: str, args: Sequence[Any]) -> Any:
        result = FLOAT[name](*args)
        may_cancel = name == "fma" or (name in ("add", "sub") and any(map(self._is_rounded, args)))
        if may_cancel and self._spare_bits is not None:
            lost = np.abs(result) < np.abs(args[-1]) * 2.0**-self._spare_bits
            self.doubtful = self.doubtful | lost
        return result

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        return libm(name, args)

    def is_single(self, condition: Any) -> bool:
        return np.ndim(condition) == 0

    def holds_anywhere(self, condition: Any) -> bool:
        return bool(np.any(condition))

    def select(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        if self.is_single(condition):
            return super().select(condition, if_true, if_false)
        return np.where(condition, if_true, if_false)

    def _is_rounded(self, value: Any) -> bool:
        return np.ndim(value) > 0 and not any(value is given for given in self._exact)


class WatchfulScreen(Screen):
    """Also doubts where a step may have overflowed or underflowed."""

    def float_primitive(self, name: str, args: Sequence[Any]) -> Any:
        result = super().float_primitive(name, args)
        if name in ("mul", "div", "fma"):
            self.doubtful = self.doubtful | leaves_range(result, args)
        return result

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        result = super().libm(name, args)
        self.doubtful = self.doubtful | leaves_range(result, args)
        return result
