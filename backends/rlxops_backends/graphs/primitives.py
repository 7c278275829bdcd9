"""Each primitive of the expression language, from the plain ops that libraries have."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops.base.dtypes import of_element
from rlxops.errors import UnsupportedError
from rlxops_backends.graphs.library import Library, Tensor
from rlxops_codegen.expr.primitives import wrap

_SIGN, _UPPER_HALF, _BITS = 0x80000000, 0xFFFFF000, 32
_INT_LIMIT = 2.0**31
_TAIL_FROM, _TAIL_TERMS = 2.0, 12


class Primitives:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._constants: dict[tuple[str, str], Tensor] = {}

    def constant(self, value: float, type: str) -> Tensor:
        if (key := (repr(value), type)) not in self._constants:
            number = wrap(int(value), _BITS, type[0] == "i") if type[0] in "iu" else value
            with np.errstate(over="ignore"):
                self._constants[key] = self.library.constant(np.asarray(number, of_element(type)))
        return self._constants[key]

    def convert(self, value: Tensor, type: str) -> Tensor:
        return self.library.convert(value, of_element(type))

    def plain(self, name: str, *args: Tensor) -> Tensor:
        if name not in self.library.ops:
            raise UnsupportedError(f"{self.library.name} has no '{name}'")
        return self.library.ops[name](*args)

    def select(self, condition: Tensor, if_true: Tensor, if_false: Tensor) -> Tensor:
        return self.plain("select", condition, if_true, if_false)

    def apply(self, name: str, type: str, *args: Tensor) -> Tensor:
        """`type` is that of the last operand."""
        own: Callable[..., Tensor] | None = getattr(
            self, f"_{'float' if type[0] == 'f' else 'whole'}_{name}", None
        )
        return own(type, *args) if own else self.plain(name, *args)

    def libm(self, name: str, args: Sequence[Tensor]) -> Tensor:
        has_stand_in = name not in self.library.ops and hasattr(self, f"_libm_{name}")
        return getattr(self, f"_libm_{name}")(*args) if has_stand_in else self.plain(name, *args)

    def _number(self, value: float) -> Tensor:
        return self.constant(value, "f32")

    def _cast_bits(self, value: Tensor, type: str) -> Tensor:
        if self.library.bitcast is None:
            raise UnsupportedError(f"{self.library.name} cannot reach the bits of a float")
        return self.library.bitcast(value, of_element(type))

    def _masked(self, value: Tensor, mask: int) -> Tensor:
        return self.plain("and", self._cast_bits(value, "u32"), self.constant(mask, "u32"))

    def _float_bits(self, type: str, a: Tensor) -> Tensor:
        return self._cast_bits(a, "u32")

    def _whole_from_bits(self, type: str, a: Tensor) -> Tensor:
        return self._cast_bits(a, "f32")

    def _float_isnan(self, type: str, a: Tensor) -> Tensor:
        return self.plain("ne", a, a)

    def _float_fma(self, type: str, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        return self.plain("rounded", self.plain("add", self.plain("mul", a, b), c))

    def _float_wide_fma(self, type: str, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
        """From halves of 12 bits, whose products are exact whether or not they are fused."""

        def fenced(name: str, *args: Tensor) -> Tensor:
            return self.plain("rounded", self.plain(name, *args))

        def halves(x: Tensor) -> tuple[Tensor, Tensor]:
            upper = self._cast_bits(self._masked(x, _UPPER_HALF), "f32")
            return upper, fenced("sub", x, upper)

        product = fenced("mul", a, b)
        lost, of_a, of_b = self.plain("neg", product), halves(a), halves(b)
        for first, second in ((each, other) for each in of_a for other in of_b):
            lost = self._float_fma(type, first, second, lost)
        return fenced("add", fenced("add", product, c), lost)

    def _float_div(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        """A device may multiply by the reciprocal, which is out of range for an extreme divisor."""
        size, number = self.plain("abs", b), self._number
        scale = self.select(self.plain("lt", size, number(1e-30)), number(2.0**24), number(1.0))
        scale = self.select(self.plain("gt", size, number(1e30)), number(0.125), scale)
        scaled = (self.plain("rounded", self.plain("mul", each, scale)) for each in (a, b))
        return self.plain("div", *scaled)

    def _is_negative(self, a: Tensor) -> Tensor:
        if self.library.bitcast:
            return self.plain("ne", self._masked(a, _SIGN), self.constant(0, "u32"))
        both = (a, self.plain("div", self._number(1.0), a))
        return self.plain("either", *(self.plain("lt", x, self._number(0.0)) for x in both))

    def _float_copysign(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        size = self.plain("abs", a)
        return self.select(self._is_negative(b), self.plain("neg", size), size)

    def _float_trunc(self, type: str, a: Tensor) -> Tensor:
        is_below = self.plain("lt", a, self._number(0.0))
        return self.select(is_below, self.plain("ceil", a), self.plain("floor", a))

    def _extreme(self, test: str, a: Tensor, b: Tensor, wins_a_tie: Tensor) -> Tensor:
        """NaN wins, and +0 is above -0."""
        is_tied = self.plain("both", self.plain("eq", a, b), wins_a_tie)
        is_ahead = self.plain("either", self.plain(test, a, b), self.plain("ne", a, a))
        return self.select(self.plain("either", is_ahead, is_tied), a, b)

    def _float_max(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        return self._extreme("gt", a, b, self._is_negative(b))

    def _float_min(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        return self._extreme("lt", a, b, self._is_negative(a))

    def _float_to_int(self, type: str, a: Tensor) -> Tensor:
        fits = self.plain("lt", self.plain("abs", a), self._number(_INT_LIMIT))
        whole = self.convert(self.select(fits, a, self._number(0.0)), "i32")
        for test, sign, end in (("ge", 1, 2**31 - 1), ("le", -1, -(2**31))):
            is_beyond = self.plain(test, a, self._number(sign * _INT_LIMIT))
            whole = self.select(is_beyond, self.constant(end, "i32"), whole)
        return whole

    def _whole_max(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        return self.select(self.plain("gt", a, b), a, b)

    def _whole_min(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        return self.select(self.plain("lt", a, b), a, b)

    def _whole_neg(self, type: str, a: Tensor) -> Tensor:
        return self.plain("sub", self.constant(0, type), a)

    def _whole_abs(self, type: str, a: Tensor) -> Tensor:
        return self.select(self.plain("lt", a, self.constant(0, type)), self._whole_neg(type, a), a)

    def _whole_invert(self, type: str, a: Tensor) -> Tensor:
        return self.plain("sub", self.constant(-1, type), a)

    def _is_count(self, count: Tensor) -> Tensor:
        return self.plain("lt", self.convert(count, "u32"), self.constant(_BITS, "u32"))

    def _shifted(self, name: str, type: str, a: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
        fits = self._is_count(count)
        return fits, self.plain(name, a, self.select(fits, count, self.constant(_BITS - 1, type)))

    def _whole_shl(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        return self.select(*self._shifted("shl", type, a, b), self.constant(0, type))

    def _whole_shr(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        fits, shifted = self._shifted("shr", type, a, b)
        return shifted if type[0] == "i" else self.select(fits, shifted, self.constant(0, type))

    def _whole_div(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        zero = self.constant(0, type)
        by_zero = self.plain("eq", b, zero)
        divisor = self.select(by_zero, self.constant(1, type), b)
        sizes = (self.convert(self._whole_abs(type, each), "u32") for each in (a, divisor))
        size = self.convert(self.plain("quotient", *sizes), type)
        for each in (a, b):
            size = self.select(self.plain("lt", each, zero), self._whole_neg(type, size), size)
        return self.select(by_zero, zero, size)

    def _whole_rem(self, type: str, a: Tensor, b: Tensor) -> Tensor:
        rest = self.plain("sub", a, self.plain("mul", b, self._whole_div(type, a, b)))
        zero = self.constant(0, type)
        return self.select(self.plain("eq", b, zero), zero, rest)

    # The C library's functions that a library may lack, to the precision of a 16-bit float.

    def _libm_expm1(self, x: Tensor) -> Tensor:
        slope = self.plain("tanh", self.plain("mul", x, self._number(0.5)))
        return self.plain("mul", slope, self.plain("add", self.plain("exp", x), self._number(1.0)))

    def _libm_log1p(self, x: Tensor) -> Tensor:
        """The logarithm of the rounded sum, and what the rounding has lost."""
        one = self._number(1.0)
        total = self.plain("add", x, one)
        lost = self.plain("div", self.plain("sub", x, self.plain("sub", total, one)), total)
        is_near = self.plain("lt", self.plain("abs", x), one)
        return self.plain(
            "add", self.plain("log", total), self.select(is_near, lost, self._number(0.0))
        )

    def _libm_log2(self, x: Tensor) -> Tensor:
        return self.plain("div", self.plain("log", x), self._number(math.log(2)))

    def _libm_log10(self, x: Tensor) -> Tensor:
        return self.plain("div", self.plain("log", x), self._number(math.log(10)))

    def _libm_erfc(self, x: Tensor) -> Tensor:
        """In the tail, by Laplace's continued fraction."""
        divisor: Any = x
        for term in range(_TAIL_TERMS, 0, -1):
            divisor = self.plain("add", x, self.plain("div", self._number(term / 2), divisor))
        bell = self.plain("exp", self.plain("neg", self.plain("mul", x, x)))
        tail = self.plain("div", bell, self.plain("mul", divisor, self._number(math.sqrt(math.pi))))
        near = self.plain("sub", self._number(1.0), self.plain("erf", x))
        return self.select(self.plain("gt", x, self._number(_TAIL_FROM)), tail, near)
