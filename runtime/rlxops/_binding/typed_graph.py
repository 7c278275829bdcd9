"""Builds the graph of a pass from its values, each in the dtypes that its users need."""

import functools
import operator
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rlxops._binding import host, scalars
from rlxops._binding.inference import Inference
from rlxops._binding.operations import operation
from rlxops._binding.scalars import Conversion, Scalar
from rlxops._binding.values import COMPARISONS, COUNTING, Value, fits
from rlxops.base.dtypes import (
    BOOL,
    FLOAT32,
    INT32,
    INT64,
    DType,
    computed,
    element_of,
    is_float,
    promote,
)
from rlxops_codegen.expr import rows
from rlxops_codegen.expr.ir import Const, Expr, Var
from rlxops_codegen.program.graph import ROW_OPERATIONS, TRUTH, GraphBuilder, Node

# A way to compute a value, the value's name, and a dtype.
_Request: TypeAlias = tuple[Callable[[Value, DType], "_Work"], str, DType]
# It yields each node that it needs, where a call would nest as deeply as the text is long.
_Work: TypeAlias = Generator[_Request, int, int]

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def type_of(dtype: DType) -> str:
    return TRUTH if dtype == BOOL else element_of(dtype)


class Inner(NamedTuple):
    """How a pass with rows computes a leaf."""

    # One of the graph's row operations, or else the leaf is just its operand.
    operation: str
    op: str
    operands: tuple[tuple[Expr, DType], ...]


class TypedGraph:
    def __init__(
        self,
        types: Inference,
        results: Sequence[tuple[Expr, DType]],
        numbers: Mapping[str, Any] | None = None,
        inner: Mapping[str, Inner] | None = None,
    ) -> None:
        """With `numbers`, which has each uniform value, those are constants and not inputs."""
        self._types, self._numbers, self._builder = types, numbers, GraphBuilder()
        self._inner = inner
        operands = (operand for each in (inner or {}).values() for operand in each.operands)
        self._floated = types.floated([*results, *operands])
        self._keys: dict[str | Scalar, int] = {}
        self._done: dict[_Request, int] = {}
        self._stages = {name: stage for stage, name in enumerate(types.values)}
        nodes = [self._run(self._as(*result)) for result in results]
        self.graph, keys = self._builder.finished(nodes)
        # For each input of the graph: the name of an array, or a scalar.
        self.reads = list(map(list(self._keys).__getitem__, keys))
        if not keys:
            self.graph = self.graph.with_unread_input()
            self.reads = [Scalar(Const(0.0), scalars.rounded, FLOAT32)]

    def _input(self, read: str | Scalar, type: str) -> int:
        key = self._keys.setdefault(read, len(self._keys))
        return self._builder.input(key, type, is_uniform=isinstance(read, Scalar))

    def _run(self, first: _Work) -> int:
        stages, done = self._stages, self._done
        pending: list[tuple[Any, _Work]] = [(None, first)]
        node: Any = None
        while pending:
            request, work = pending[-1]
            self._builder.stage = stages[request[1]] if request else len(stages)
            try:
                needed = work.send(node)
            except StopIteration as finished:
                node = done[pending.pop()[0]] = finished.value
                continue
            if (node := done.get(needed)) is None:
                way, name, dtype = needed
                pending.append((needed, way(self._types.values[name], dtype)))
        return int(node)

    def _as(self, atom: Expr, dtype: DType, conversion: Conversion = scalars.rounded) -> _Work:
        """Only a Python number is rounded to a 16-bit float."""
        value = self._types.of(atom)
        if value.is_uniform or isinstance(atom, Const):
            return self._number(atom, dtype if value.is_number else computed(dtype), conversion)
        assert isinstance(atom, Var)
        return (yield self._converted, atom.name, dtype)

    def _number(self, atom: Expr, dtype: DType, conversion: Conversion) -> int:
        type = type_of(INT32 if conversion is scalars.side else dtype)
        if isinstance(atom, Var) and self._numbers is None:
            return self._input(Scalar(atom, conversion, dtype), type)
        number = host.known(atom, self._numbers or {})
        return self._builder.constant(conversion(number, dtype).item(), type)

    def _converted(self, value: Value, dtype: DType) -> _Work:
        if value.may_wrap and is_float(dtype):
            return (yield from self._without_wrapping(value, computed(dtype)))
        if value.adapts:
            return (yield from self._operation(value, dtype))
        if value.name in COMPARISONS:
            node = yield from self._comparison(value)
        elif isinstance(value.expr, Var) and self._inner and value.expr.name in self._inner:
            node = yield from self._of_rows(self._inner[value.expr.name], value.dtype)
        elif isinstance(value.expr, Var):
            node = self._input(value.expr.name, type_of(value.dtype))
        elif value.name == rows.RARE and self._inner is None:
            node = yield from self._as(value.args[0], BOOL)
        else:
            assert value.operands is not None
            node = yield from self._operation(value, computed(value.operands))
        if value.dtype == BOOL:
            node = self._builder.converted(node, TRUTH)
        return self._builder.converted(node, type_of(dtype))

    def _of_rows(self, inner: Inner, dtype: DType) -> _Work:
        graph, args, type = self._builder, [], type_of(dtype)
        for operand in inner.operands:
            args.append((yield from self._as(*operand)))
        if inner.operation not in ROW_OPERATIONS:
            return args[0]
        if inner.operation in (rows.COUNT, rows.INDEX, rows.FIRST):
            return graph.add(Node(inner.operation, type, tuple(args)))
        if graph[args[0]].type[0] != "f":
            args[0] = graph.converted(args[0], type_of(INT32) if dtype == BOOL else type)
        op = "" if inner.operation == rows.AT else inner.op
        return graph.converted(
            graph.add(Node(inner.operation, graph[args[0]].type, tuple(args), op)), type
        )

    def _operation(
        self, value: Value, dtype: DType, operand: Callable[[Expr, DType], _Work] | None = None
    ) -> _Work:
        nodes = []
        for index, arg in enumerate(value.args):
            if (value.name, index) == ("select", 0):
                nodes.append((yield from self._as(arg, BOOL)))
            elif (value.name, index) == ("**", 1) and not operand:
                nodes.append((yield from self._as(arg, dtype, scalars.exponent)))
            else:
                nodes.append((yield from (operand or self._as)(arg, dtype)))
        return operation(self._builder, self._types.namespace, value, nodes, type_of(dtype))

    def _without_wrapping(self, value: Value, dtype: DType) -> _Work:
        """Integers that the float cannot hold, such as time stamps, would lose their difference.

        The wrapped integer is exact wherever the true value is small, and the float shows where.
        """
        graph = self._builder
        rough = yield from self._in_floats(value, dtype)
        if value.is_number or value.operand_reach <= 2.0 ** (np.finfo(dtype).nmant + 1):
            return rough
        exact = yield from self._modulo(value, _wrapped_dtype(value, dtype))
        is_exact = self._is_small(rough, value, dtype, 1 / 2)
        if not value.is_modular:
            is_exact = graph.primitive("both", is_exact, (yield from self._is_right(value, dtype)))
        return graph.select(is_exact, graph.converted(exact, type_of(dtype)), rough)

    def _in_floats(self, value: Value, dtype: DType) -> _Work:
        def operand(arg: Expr, dtype: DType) -> _Work:
            # A long sum is made exact once, at its end.
            if (name := self._wrapping(arg)) and {value.name, self._types.of(arg).name} <= COUNTING:
                return (yield self._in_floats, name, dtype)
            return (yield from self._as(arg, dtype))

        node = yield from self._operation(value, dtype, operand)
        if value.name not in ("mul", "neg"):
            return node
        # No integer is -0.
        return self._builder.primitive("add", node, self._builder.constant(0.0, type_of(dtype)))

    def _modulo(self, value: Value, dtype: DType) -> _Work:
        def operand(arg: Expr, dtype: DType) -> _Work:
            if name := self._wrapping(arg):
                return (yield self._modulo, name, dtype)
            return (yield from self._as(arg, dtype, scalars.wrapped))

        return (yield from self._operation(value, dtype, operand))

    def _is_right(self, value: Value, dtype: DType) -> _Work:
        """Whether `_modulo` is. A max or an abs needs its operands whole, and so does a power."""
        graph, truths = self._builder, []
        for arg in value.args[value.name == "select" :]:
            if (name := self._wrapping(arg)) and not self._types.of(arg).is_modular:
                truths.append((yield self._is_right, name, dtype))
            if value.name not in (*COUNTING, "mul", "select"):
                operand = yield from self._as(arg, dtype)
                truths.append(self._is_small(operand, value, dtype, 1 - 2**-10))
        if value.name == "**":
            exponent = yield from self._as(value.args[1], dtype)
            zero = graph.constant(0.0, type_of(dtype))
            truths.append(graph.primitive("ge", exponent, zero, type=TRUTH))
        both = functools.partial(graph.primitive, "both")
        return functools.reduce(both, truths) if truths else graph.constant(True, TRUTH)

    def _is_small(self, node: int, value: Value, dtype: DType, share: float) -> int:
        """Whether the float is within that share of the wrapped integer's range."""
        graph, bits = self._builder, 8 * _wrapped_dtype(value, dtype).itemsize
        limit = graph.constant(share * 2.0 ** (bits - 1), type_of(dtype))
        return graph.primitive("lt", graph.primitive("abs", node), limit, type=TRUTH)

    def _wrapping(self, atom: Expr) -> str | None:
        """Its name, if it is arithmetic on integer arrays that may wrap."""
        value = self._types.of(atom)
        is_wrapping = value.may_wrap and not value.is_uniform
        return atom.name if isinstance(atom, Var) and is_wrapping else None

    def _comparison(self, value: Value) -> _Work:
        sides = list(map(self._types.of, value.args))
        names = [arg.name for arg in value.args if isinstance(arg, Var)]
        floats = [self._floated[name] for name in names if name in self._floated]
        size = max((side.dtype.itemsize for side in sides if not side.is_number), default=0)
        if value.operands is not None and value.operands != computed(value.operands):
            return (yield from self._compared_in_16_bits(value, value.operands))
        if value.operands is not None:
            return (yield from self._operation(value, value.operands))
        if floats and size < floats[0].itemsize:
            return (yield from self._operation(value, floats[0]))
        if any(side.is_uniform for side in sides):
            return (yield from self._compared_with_number(value, sides[0].is_uniform))
        held = list(map(_holder, sides))
        nodes = []
        for arg, dtype in zip(value.args, held, strict=True):
            nodes.append((yield from self._as(arg, dtype)))
        return self._compared_integers(value.name, nodes, held)

    def _compared_in_16_bits(self, value: Value, dtype: DType) -> _Work:
        """NumPy rounds both sides. What is computed here is not rounded, so a number is a range."""
        sides = list(map(self._types.of, value.args))
        if all(side.is_number or side.operands is None for side in sides):
            return (yield from self._operation(value, dtype))
        if not any(side.is_uniform for side in sides):
            return (yield from self._operation(value, computed(dtype)))
        is_first = sides[0].is_uniform
        array, number = value.args[:: -1 if is_first else 1]
        graph, node = self._builder, (yield from self._as(array, computed(dtype)))

        def compared(name: str) -> int:
            end = scalars.lowest_alike if name in ("lt", "ge") else scalars.highest_alike
            return graph.primitive(name, node, self._number(number, dtype, end), type=TRUTH)

        if value.name not in ("eq", "ne"):
            return compared(_MIRRORED[value.name] if is_first else value.name)
        is_equal = graph.primitive("both", compared("ge"), compared("le"))
        return is_equal if value.name == "eq" else graph.primitive("not", is_equal)

    def _compared_integers(self, name: str, nodes: list[int], held: list[DType]) -> int:
        graph, is_first_signed = self._builder, held[0].kind == "i"
        signed, unsigned = held if is_first_signed else held[::-1]
        is_mixed = signed.kind != unsigned.kind and signed.itemsize <= unsigned.itemsize
        common = type_of(unsigned if is_mixed else promote(held))
        truth = graph.primitive(name, *(graph.converted(n, common) for n in nodes), type=TRUTH)
        if not is_mixed:
            return truth
        # No type may hold both, but a negative number is below every unsigned one.
        zero = graph.constant(0, type_of(signed))
        is_negative = graph.primitive("lt", nodes[not is_first_signed], zero, type=TRUTH)
        answer = getattr(operator, name)(*((-1, 0) if is_first_signed else (0, -1)))
        return graph.select(is_negative, graph.constant(answer, TRUTH), truth)

    def _compared_with_number(self, value: Value, is_first: bool) -> _Work:
        """Any Python integer compares with any integer array."""
        graph, order = self._builder, -1 if is_first else 1
        array, number = value.args[::order]
        dtype = _holder(self._types.of(array))
        is_trusted = isinstance(number, Var) and not (
            self._types.assumptions.has_outliers or self._numbers
        )
        conversion = scalars.fitting if is_trusted else scalars.clamped
        nodes = [(yield from self._as(array, dtype)), self._number(number, dtype, conversion)]
        truth = graph.primitive(value.name, *nodes[::order], type=TRUTH)
        if is_trusted or fits(self._types.of(number).span, dtype):
            return truth
        sides = [graph.constant(0, type_of(INT32)), self._number(number, dtype, scalars.side)]
        outside = graph.primitive(value.name, *sides[::order], type=TRUTH)
        return graph.select(graph.primitive("eq", *sides, type=TRUTH), truth, outside)


def _wrapped_dtype(value: Value, float_dtype: DType) -> DType:
    return np.dtype(f"i{max(value.dtype.itemsize, float_dtype.itemsize)}")


def _holder(value: Value) -> DType:
    """An integer dtype that holds the value as it is."""
    return INT32 if fits(value.span, INT32) else INT64 if value.is_number else value.dtype
