"""Totals and scans along the middle one of three axes, as trees of a reduction's own step.

Joining in pairs keeps a sum's error near the logarithm of its length.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from rlxops.base.dtypes import FLOAT32
from rlxops.base.totals import scale_exponents
from rlxops.errors import UnsupportedError
from rlxops_backends.graphs.functions import Functions
from rlxops_backends.graphs.library import Tensor
from rlxops_backends.graphs.primitives import Primitives
from rlxops_codegen.model import Linear, Op
from rlxops_codegen.program.namespace import Namespace

_HUGE_UNIT = 2.0**64

# The parts of a running total.
State = tuple[Tensor, ...]


class Fold(NamedTuple):
    """A linear op's total has no limit on its range, if the library reaches a float's bits.

    A jointly linear one is taken twice, the second time in units of 2^64. A separately linear one
    is a fraction and an exponent.
    """

    namespace: Namespace
    primitives: Primitives
    functions: Functions
    op: Op
    type: str

    @property
    def linear(self) -> Linear | None:
        assert self.op.reduction is not None
        has_range = self.type == "f32" and self.primitives.library.bitcast
        return self.op.reduction.linear if has_range else None

    def start(self) -> Tensor:
        assert self.op.reduction is not None
        start = self.op.reduction.start
        if self.type != "f32" and math.isinf(start):
            low = -(2**31) if self.type == "i32" else 0
            start = low if start < 0 else low + 2**32 - 1
        return self.primitives.constant(start, self.type)

    def _times(self, x: Tensor, factor: float) -> Tensor:
        return self.primitives.plain("mul", x, self.primitives.constant(factor, "f32"))

    def _is_finite(self, x: Tensor) -> Tensor:
        size = self.primitives.plain("abs", x)
        return self.primitives.plain("lt", size, self.primitives.constant(math.inf, "f32"))

    def _split(self, x: Tensor) -> State:
        """Zero, an infinity and NaN stay as they are."""
        primitives = self.primitives
        fraction, exponent = self.functions.call(self.namespace.functions["split_exponent"], [x])
        is_nonzero = primitives.plain("ne", x, primitives.constant(0.0, "f32"))
        is_regular = primitives.plain("both", is_nonzero, self._is_finite(x))
        zero = primitives.constant(0, "i32")
        return primitives.select(is_regular, fraction, x), primitives.select(
            is_regular, exponent, zero
        )

    def _state(self, x: Tensor) -> State:
        if self.linear is Linear.JOINTLY:
            return x, self._times(x, 1 / _HUGE_UNIT)
        return self._split(x) if self.linear else (x,)

    def _join(self, a: State, b: State) -> State:
        def step(*pair: Tensor) -> Tensor:
            joined = self.functions.call(self.op.function, pair)
            return self.primitives.plain("rounded", joined) if self.type == "f32" else joined

        if self.linear is not Linear.SEPARATELY:
            return tuple(map(step, a, b))
        fraction, gain = self._split(step(a[0], b[0]))
        return fraction, self.primitives.plain(
            "add", self.primitives.plain("add", a[1], b[1]), gain
        )

    def _sliced(self, state: State, start: int, stop: int, step: int = 1) -> State:
        return tuple(self.primitives.library.slice(x, range(start, stop, step)) for x in state)

    def _in_a_row(self, *states: State) -> State:
        return tuple(map(self.primitives.library.concatenate, zip(*states, strict=True)))

    def total(self, x: Tensor | None) -> State:
        """None has no elements."""
        if x is None:
            return self._state(self.start())
        state = self._state(x)
        while (length := state[0].shape[1]) > 1:
            half = length // 2
            joined = self._join(self._sliced(state, 0, half), self._sliced(state, half, 2 * half))
            state = (
                self._in_a_row(joined, self._sliced(state, 2 * half, length))
                if length % 2
                else joined
            )
        return state

    def prefixes(self, x: Tensor) -> State:
        return self._prefixes(self._state(x))

    def _prefixes(self, state: State) -> State:
        """Those at odd places are the prefixes of the pairs. The others add one element."""
        library, (outer, length, inner) = self.primitives.library, state[0].shape
        if length == 1:
            return state
        half = length // 2
        pairs = self._join(*(self._sliced(state, first, 2 * half, 2) for first in (0, 1)))
        odd, even = self._prefixes(pairs), self._sliced(state, 0, 1)
        if length > 2:
            before = self._sliced(odd, 0, length - half - 1)
            even = self._in_a_row(even, self._join(before, self._sliced(state, 2, length, 2)))

        def each(change: Callable[[Tensor], Tensor], parts: State) -> State:
            return tuple(map(change, parts))

        def singly(x: Tensor) -> Tensor:
            return library.reshape(x, (outer * half, 1, inner))

        woven = self._in_a_row(each(singly, self._sliced(even, 0, half)), each(singly, odd))
        woven = each(lambda x: library.reshape(x, (outer, 2 * half, inner)), woven)
        return self._in_a_row(woven, self._sliced(even, half, half + 1)) if length % 2 else woven

    def finished(self, state: State, count: Tensor, part: str = "") -> Tensor:
        assert self.op.reduction is not None
        primitives, finish = self.primitives, self.op.reduction.steps.get("finish")

        def done(total: Tensor) -> Tensor:
            is_needed = finish and self.type == "f32"
            return self.functions.call(finish, [total, count]) if finish and is_needed else total

        if self.linear is Linear.JOINTLY:
            huge = self._times(primitives.plain("rounded", done(state[1])), _HUGE_UNIT)
            return primitives.select(self._is_finite(state[0]), done(state[0]), huge)
        if not self.linear:
            # With no exponent of its own, a total is all head.
            one = primitives.library.broadcast(primitives.constant(1.0, "f32"), state[0].shape)
            return one if part == "scale" else done(state[0])
        fraction, exponent = done(state[0]), state[1]
        if part:
            fraction, exponent = self._part(fraction, exponent, part)
        scaling = self.namespace.functions["times_power_of_two"]
        return self.functions.call(scaling, [fraction, exponent])

    def _part(self, fraction: Tensor, exponent: Tensor, part: str) -> State:
        """As `rlxops.base.totals` defines them."""
        primitives, (ordinary, step) = self.primitives, scale_exponents(FLOAT32)
        scale = primitives.constant(0, "i32")
        for test, sign in (("gt", 1), ("lt", -1)):
            is_far = primitives.plain(test, exponent, primitives.constant(sign * ordinary, "i32"))
            scale = primitives.select(is_far, primitives.constant(sign * step, "i32"), scale)
        if part == "scale":
            return primitives.constant(1.0, "f32"), scale
        return fraction, primitives.plain("sub", exponent, primitives.plain("add", scale, scale))

    def unfinished(self, state: State) -> State:
        """The `value` and the `extra` of a TOTAL."""
        if self.linear is Linear.SEPARATELY:
            return state
        if not self.linear:
            name = self.primitives.library.name
            raise UnsupportedError(f"{name} cannot keep a total in the range that blocks need")
        fits, zero = self._is_finite(state[0]), self.primitives.constant(0.0, "f32")
        select = self.primitives.select
        return select(fits, state[0], zero), select(fits, zero, state[1])
