"""A pool, and the passes that its indices and gradient are made of.

Inside, the planes lie along the last axis, so that one `take` fetches a tap of them all.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rlxops.core.bound import Pass
from rlxops.core.operands import Array
from rlxops_backends.graphs.folds import Fold
from rlxops_backends.graphs.library import Tensor
from rlxops_backends.graphs.primitives import Primitives
from rlxops_backends.graphs.windows import Choices, Windows
from rlxops_codegen.program.nodes import COUNTS, PLACES, SPREAD, TAPS


class Pool:
    def __init__(
        self, primitives: Primitives, fold: Callable[[str, str], Fold], each: Pass
    ) -> None:
        assert each.reduction is not None
        self._primitives, self._library, self._fold = primitives, primitives.library, fold
        self._reduction, self._shape = each.reduction, each.outputs[0].shape
        gather, count = each.reduction.gather, len(each.reduction.windows)
        first = len(each.shape) - count
        pooled = (each.inputs if gather == SPREAD else each.outputs)[0].shape
        outputs = pooled[-count:] if gather == COUNTS else pooled[first : first + count]
        self._planes = math.prod(each.shape[:first])
        self._windows = Windows(each.reduction.windows, each.shape[first:], outputs)

    def result(self, inputs: Sequence[Tensor], types: Sequence[str], type: str) -> Tensor:
        gather, library = self._reduction.gather, self._library
        counts = self._windows.counts(self._reduction.count_include_pad)
        if gather == COUNTS:
            return library.constant(counts.reshape(self._shape))
        given = [self._by_place(each) for each in inputs]
        if gather == PLACES:
            found = self._places(given[0], given[1], types[0])
        elif gather == TAPS:
            found = self._taken(given[0], self._windows.taps(), self._primitives.constant(0, type))
        elif gather == SPREAD:
            found = self._spread(type, *given)
        else:
            fold = self._fold(self._reduction.op, type)
            taps = self._taken(given[0], self._windows.taps(), fold.start())
            found = fold.finished(fold.total(taps), self._column(counts.reshape(-1, 1)))
        flat = library.reshape(found, (math.prod(self._shape) // self._planes, self._planes))
        return library.reshape(library.transpose(flat, (1, 0)), self._shape)

    def _by_place(self, x: Tensor) -> Tensor:
        flat = self._library.reshape(x, (self._planes, math.prod(x.shape) // self._planes))
        return self._library.transpose(flat, (1, 0))

    def _column(self, table: Array) -> Tensor:
        return self._library.constant(table[..., None])

    def _taken(self, x: Tensor, choices: Choices, otherwise: Tensor) -> Tensor:
        taken = self._library.take(x, self._library.constant(choices.places))
        if choices.present.all():
            return taken
        return self._primitives.select(self._column(choices.present), taken, otherwise)

    def _places(self, x: Tensor, pooled: Tensor, type: str) -> Tensor:
        """That of the last NaN, or else of the first match."""
        primitives, taps = self._primitives, self._windows.taps()
        values = self._library.take(x, self._library.constant(taps.places))
        wanted = self._library.reshape(pooled, (len(taps.places), 1, self._planes))

        def best(op: str, holds: Tensor) -> Tensor:
            fold = self._fold(op, "i32")
            counts = primitives.plain("both", holds, self._column(taps.present))
            return fold.total(primitives.select(counts, self._column(taps.places), fold.start()))[0]

        first = best("min", primitives.plain("eq", values, wanted))
        if type != "f32":
            return first
        last = best("max", primitives.plain("ne", values, values))
        return primitives.select(primitives.plain("ne", wanted, wanted), last, first)

    def _spread(self, type: str, values: Tensor, places: Tensor | None = None) -> Tensor:
        primitives, (holders, turns) = self._primitives, self._windows.holders()
        zero, fold = primitives.constant(0, type), self._fold("sum", type)
        taps = values.shape[0] // math.prod(self._windows.outputs)
        entries = holders._replace(places=holders.places * taps + turns * (taps > 1))
        shares = self._taken(values, entries, zero)
        if places is not None:
            own = self._column(np.arange(len(holders.places), dtype=np.int32)[:, None])
            named = self._library.take(places, self._library.constant(holders.places))
            shares = primitives.select(primitives.plain("eq", named, own), shares, zero)
        return fold.finished(fold.total(shares), primitives.constant(1.0, "f32"))
