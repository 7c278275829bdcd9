"""The domains of arrays with a row on each line. A value for each row has one column."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rlxops_codegen.expr import rows
from rlxops_codegen.expr.evaluate import Evaluator
from rlxops_codegen.expr.ir import Const, Prim, Type
from rlxops_codegen.expr.rows import Row
from rlxops_codegen.model import Composite, Op
from rlxops_codegen.program.namespace import Namespace
from rlxops_codegen.reading.composites import inputs_of
from rlxops_tools.verify.oracle import screen
from rlxops_tools.verify.oracle.formats import Array

# It has room for the squares of float64 on most platforms. On the others it is float64.
WIDE = np.longdouble


class Rows(screen.Screen):
    """Floats are long doubles."""

    def __init__(self, namespace: Namespace, shape: tuple[int, int]) -> None:
        super().__init__()
        self.namespace, self.shape = namespace, shape
        self.evaluator = Evaluator(namespace.functions, self)

    def numbers(self, values: Any) -> Any:
        return np.asarray(values).astype(WIDE)

    def result(self, op: Composite, args: Sequence[Any]) -> Any:
        return self.evaluator.body(op.formula, inputs_of(op), args)

    def libm(self, name: str, args: Sequence[Any]) -> Any:
        if name.startswith("erf"):
            args = [np.asarray(arg, np.float64) for arg in args]
        return super().libm(name, args)

    def elementwise(self, prim: Prim, args: Sequence[Any]) -> Any:
        value = super().primitive(prim, args)
        return self.numbers(value) if prim.name == "to_float" else value

    def primitive(self, prim: Prim, args: Sequence[Any]) -> Any:
        if not isinstance(prim, Row):
            return self.elementwise(prim, args)
        if prim.name == rows.APPLIED:
            return self.result(self.namespace.applied(prim.op), args)
        if prim.name in (rows.COUNT, rows.INDEX):
            return np.int64(self.shape[1]) if prim.name == rows.COUNT else self.places
        if prim.name == rows.RARE:
            return args[0]
        values = np.broadcast_to(args[0], self.shape)
        if prim.name == rows.FIRST:
            return np.where(values, self.places, self.shape[1]).min(axis=1, keepdims=True)
        if prim.name == rows.AT:
            places = np.broadcast_to(args[1], (self.shape[0], 1))
            return np.take_along_axis(values, np.clip(places, 0, self.shape[1] - 1), axis=1)
        op = self.namespace.spec.reduction(prim.op)
        if prim.name == rows.TOTAL:
            return self.total(op, values)
        way = direction(prim)
        *_, (_, totals) = self.rounds_of_scan(op, values[:, ::way])
        return totals[:, ::way]

    @property
    def places(self) -> Array:
        return np.arange(self.shape[1])[None]

    def joined(self, op: Op, earlier: Array, later: Array) -> Array:
        return np.broadcast_to(self.evaluator.call(op.function, [earlier, later]), later.shape)

    def started(self, op: Op, values: Array) -> Array:
        """With the first element joined to the reduction's start."""
        assert op.reduction is not None
        first = self.joined(op, self.numbers(op.reduction.start), values[:, :1])
        return np.concatenate([first, values[:, 1:]], axis=1)

    def total(self, op: Op, values: Array) -> Any:
        """Pairwise, so that the error barely grows."""
        assert op.reduction is not None
        totals = self.started(op, np.broadcast_to(values, self.shape))
        while half := totals.shape[1] // 2:
            joined = self.joined(op, totals[:, :half], totals[:, half : 2 * half])
            totals = np.concatenate([joined, totals[:, 2 * half :]], axis=1)
        if op.reduction.finish:
            return self.evaluator.call(op.reduction.finish, [totals, self.numbers(self.shape[1])])
        return totals

    def rounds_of_scan(self, op: Op, values: Array) -> Iterator[tuple[int, Array]]:
        """A span, and at each place the total of that many elements. The last spans the row."""
        span, totals = 1, self.started(op, values)
        yield span, totals
        while span < self.shape[1]:
            joined = self.joined(op, totals[:, :-span], totals[:, span:])
            span, totals = 2 * span, np.concatenate([totals[:, :span], joined], axis=1)
            yield span, totals


def direction(scan: Row) -> int:
    return 1 if scan.name == rows.PREFIX else -1


class WholeRows(Rows):
    """For an op that keeps integers. Totals follow their `integer` bodies."""

    def numbers(self, values: Any) -> Any:
        return values

    def constant(self, const: Const) -> Any:
        return int(const.value) if const.type is Type.FLOAT else super().constant(const)

    def elementwise(self, prim: Prim, args: Sequence[Any]) -> Any:
        return screen.exact_primitive(prim, args)

    def joined(self, op: Op, earlier: Array, later: Array) -> Array:
        evaluator = Evaluator(self.namespace.functions, screen.Screen(later.dtype), integers=True)
        return np.asarray(evaluator.call(op.function, [earlier, later]))

    def started(self, op: Op, values: Array) -> Array:
        assert op.reduction is not None
        if op.reduction.widens:
            return values.astype(np.uint64 if values.dtype.kind == "u" else np.int64)
        return values
