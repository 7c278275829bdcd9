"""Makes a binding's scalars from the Python numbers of each call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rlxops._binding import host, scalars
from rlxops._binding.inference import Inference
from rlxops._binding.scalars import Reconsider, Scalar
from rlxops._binding.values import Value
from rlxops.base import default_rounding
from rlxops.base.dtypes import BOOL, INT64, is_float
from rlxops.base.promotion import is_number
from rlxops.core.operands import Array
from rlxops_codegen.expr.ir import Expr

_PLAIN_CONVERSIONS = (scalars.rounded, scalars.exponent, scalars.fitting)
# A larger integer would be rounded twice on its way to float32.
_EXACT_IN_FLOAT64 = 2**53


class Scalars:
    def __init__(
        self,
        types: Inference,
        uniform: Mapping[str, Value],
        wanted: Sequence[Scalar],
        watches_fractions: bool,
    ) -> None:
        self.wanted, self._types, self._uniform = wanted, types, uniform
        self._watches_fractions = watches_fractions
        self._places: dict[Expr, int] = {each: place for place, each in enumerate(types.inputs)}
        # Whether each is just one of the numbers, in the dtype that it meets.
        self.are_plain = all(
            each.value in self._places
            and each.conversion in _PLAIN_CONVERSIONS
            and each.dtype == each.held
            for each in wanted
        )
        self._last: tuple[object, list[Array]] = (None, [])

    def of(self, operands: Sequence[Any]) -> list[Array]:
        return default_rounding.run(self._of, operands) if self.wanted else []

    def _of(self, operands: Sequence[Any]) -> list[Array]:
        if self.are_plain:
            return [
                convert(operands[self._places[value]], dtype)
                for value, convert, dtype in self.wanted
            ]
        numbers = list(filter(is_number, operands))
        # In hex, since 0.0 == -0.0.
        key, (last_key, last) = [n.hex() if type(n) is float else n for n in numbers], self._last
        if key == last_key:
            return last
        known = host.evaluate(self._types.namespace, self._uniform, numbers)
        if self._watches_fractions and any(
            type(known[name]) is float and not is_float(value.dtype)
            for name, value in self._uniform.items()
        ):
            raise Reconsider("has_fractions")
        made = [convert(host.known(value, known), dtype) for value, convert, dtype in self.wanted]
        self._last = (key, made)
        return made

    def handed_over(self, scalar: Scalar) -> tuple[int, float, float]:
        """Of a plain one: its operand, and the range in which C's cast is its conversion."""
        place, dtype = self._places[scalar.value], scalar.dtype
        if is_float(self._types.of(scalar.value).dtype):
            return place, float(np.finfo(dtype).min), float(np.finfo(dtype).max)
        if is_float(dtype):
            return place, -_EXACT_IN_FLOAT64, _EXACT_IN_FLOAT64
        low, high = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return (
            place,
            0 if scalar.conversion is scalars.exponent else low,
            min(high, np.iinfo(INT64).max),
        )
