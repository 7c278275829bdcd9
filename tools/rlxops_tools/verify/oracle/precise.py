"""The domain of single numbers in high precision, which tracks how many bits its sums need.

mpmath has no signed zero, and raises where IEEE 754 gives an infinity or NaN. So those values
stay Python floats, and the float64 screen says what an operation makes of them.
"""

import functools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops_codegen.expr.evaluate import Domain
from rlxops_codegen.expr.ir import Const, Prim, Type
from rlxops_tools.verify.oracle import screen
from rlxops_tools.verify.oracle.extras import require

FIRST_BITS = 128
# Enough to add the least float64 to the greatest, and to keep a full result if they then cancel.
MOST_BITS = 2304
_STABLE_BITS = 64
# Far outside every format. Past it, a number is an infinity or a zero to most functions.
_LARGEST_EXPONENT = 1 << 16
# These take any number quickly, so that log(1 + exp(x)) has its value at every float32.
_UNBOUNDED = frozenset("hypot log log10 log1p log2".split())
# These have reached their limits by then, and mpmath would be slow to find that out.
_SATURATING = frozenset("cosh erf erfc exp exp2 expm1 sinh tanh".split())
_SATURATED_FROM = 1 << 16
_EXP_SATURATED_FROM = 1 << 140
_COMPARISONS = frozenset("eq ne lt le gt ge".split())


@functools.cache
def _context() -> Any:
    return require("mpmath").mp.clone()


def stable_value(evaluate: Callable[["Precise"], Any], bits: int, most_bits: int) -> float:
    """Raises the precision until the value stays the same and no sum is short of bits."""
    previous = None
    while True:
        domain = Precise(bits)
        with np.errstate(all="ignore"):
            value = evaluate(domain)
        if isinstance(value, bool | np.bool_):
            value = float(value)
        needed = domain.needed_bits + _STABLE_BITS
        if bits == most_bits or (needed <= bits and _agree(value, previous)):
            return _nearest(value)
        bits, previous = min(max(2 * bits, needed), most_bits), value


def _nearest(value: Any) -> float:
    """`float` would round twice on the way to a subnormal."""
    if isinstance(value, float) or abs(value) >= sys.float_info.min:
        return float(value)
    steps = _context().nint(value / math.ulp(0))
    return math.copysign(float(steps) * math.ulp(0), -1 if value < 0 else 1)


def _agree(value: Any, previous: Any) -> bool:
    if isinstance(value, float) or isinstance(previous, float | None):
        return repr(value) == repr(previous)
    return bool(abs(value - previous) <= abs(value) * 2.0**-_STABLE_BITS)


def _finite_float64(value: Any) -> Any:
    """The nearest float64 that is, like the value, finite and not zero."""
    if isinstance(value, float):
        return np.float64(value)
    near = float(value)
    if not near:
        near = math.ulp(0) if value > 0 else -math.ulp(0)
    return np.float64(min(max(near, -sys.float_info.max), sys.float_info.max))


class Precise(Domain):
    def __init__(self, bits: int) -> None:
        self.needed_bits = 0
        self._mp = _context()
        self._mp.prec = bits

    def number(self, value: float) -> Any:
        return self._mp.mpf(float(value)) if value and math.isfinite(value) else float(value)

    def constant(self, const: Const) -> Any:
        if const.type is Type.FLOAT:
            return self.number(const.value)
        return screen.Screen().constant(const)

    def primitive(self, prim: Prim, args: Sequence[Any]) -> Any:
        if prim.args[-1].type is Type.FLOAT:
            return self._float(prim.name, args)
        result = screen.exact_primitive(prim, args)
        return self.number(result) if prim.name == "to_float" else result

    def _float(self, name: str, args: Sequence[Any]) -> Any:
        if name in _COMPARISONS:
            return bool(getattr(operator, name)(*args))
        if name == "fma":
            return self._float("add", [self._float("mul", args[:2]), args[2]])
        if name == "to_int":
            args = [self._float("trunc", args)]
        rough = screen.FLOAT[name](*map(_finite_float64, args))
        if name in ("isnan", "to_int"):
            return rough
        if name in ("max", "min") and not math.isnan(rough) and args[0] != args[1]:
            return max(args) if name == "max" else min(args)
        if name == "copysign" and not isinstance(args[0], float):
            return abs(args[0]) * math.copysign(1, rough)
        if name in ("add", "sub"):
            self._track_sum(name, *args)
        return self._refined(name, args, rough)

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        if name not in _UNBOUNDED:
            args = list(map(self._bounded, args))
        rough = screen.libm(name, list(map(_finite_float64, args)))
        end = _EXP_SATURATED_FROM if name == "exp" else _SATURATED_FROM
        is_saturated = name in _SATURATING and abs(args[0]) > end
        if is_saturated or (len(args) > 1 and name != "hypot" and not all(args)):
            return self.number(rough)
        result = self._refined(name, args, rough)
        if not result and len(args) == 1 and args[0]:
            # As in log(1 + tiny): the argument may be a root only because it was rounded.
            self.needed_bits = MOST_BITS
        return result

    def _track_sum(self, name: str, a: Any, b: Any) -> None:
        if isinstance(a, float) or isinstance(b, float):
            return
        mag, total = self._mp.mag, getattr(operator, name)(a, b)
        gap = max(mag(a), mag(b)) - min(mag(a), mag(b), mag(total)) if total else MOST_BITS
        self.needed_bits = max(self.needed_bits, gap)

    def _refined(self, name: str, args: Sequence[Any], rough: Any) -> Any:
        mp = self._mp
        if any(isinstance(arg, float) and not math.isfinite(arg) for arg in args):
            return self.number(rough)
        try:
            result = self._operation(name)(*map(mp.mpf, args))
        except (ZeroDivisionError, ValueError):
            return self.number(rough)
        if not isinstance(result, mp.mpf):
            return math.nan
        if not result:
            return math.copysign(0, rough)
        return result if mp.isfinite(result) else float(result)

    def _bounded(self, value: Any) -> Any:
        if isinstance(value, float) or abs(self._mp.mag(value)) <= _LARGEST_EXPONENT:
            return value
        return math.copysign(math.inf if abs(value) > 1 else 0, self._mp.sign(value))

    def _operation(self, name: str) -> Any:
        mp = self._mp
        special = {
            "div": operator.truediv,
            "max": max,
            "min": min,
            "copysign": lambda zero, _: zero,
            "round": mp.nint,
            "trunc": lambda a: mp.floor(a) if a > 0 else mp.ceil(a),
            "fmod": lambda a, b: mp.sign(a) * mp.fmod(abs(a), abs(b)),
            "cbrt": lambda a: mp.sign(a) * mp.cbrt(abs(a)),
            "exp2": lambda a: mp.power(2, a),
            "log2": lambda a: mp.log(a, 2),
        }
        return special.get(name) or getattr(operator, name, None) or getattr(mp, name)
