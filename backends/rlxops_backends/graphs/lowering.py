"""Turns a bound program into a library's ops."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlxops.base.dtypes import DType, element_of, of_element
from rlxops.base.totals import TOTAL
from rlxops.core.bound import Bound, Pass, Reduction, View
from rlxops.core.operands import Shape
from rlxops_backends.graphs.folds import Fold
from rlxops_backends.graphs.functions import Functions
from rlxops_backends.graphs.library import Library, Tensor
from rlxops_backends.graphs.pools import Pool
from rlxops_backends.graphs.primitives import Primitives
from rlxops_codegen.expr import ir, rows
from rlxops_codegen.lower import plain_rows, source
from rlxops_codegen.program.graph import CONSTANT, CONVERT, Graph, Node
from rlxops_codegen.program.nodes import PLACES


class Feed(NamedTuple):
    """An input of the graph. A scalar from the host comes in each type that it is loaded as."""

    slot: int
    dtype: DType


def feeds_of(bound: Bound) -> list[Feed]:
    """Of the inputs that are read, and have elements."""
    found = {
        _feed(bound, view, type): None
        for each in bound.passes
        for view, type in zip(each.inputs, _loaded_types(bound, each), strict=True)
        if view.slot < bound.input_count and 0 not in view.shape
    }
    return list(found)


def _feed(bound: Bound, view: View, type: str) -> Feed:
    shape, dtype = bound.slots[view.slot]
    return Feed(view.slot, dtype if shape else of_element(type))


def _loaded_types(bound: Bound, each: Pass) -> Sequence[str]:
    if each.graph:
        return each.graph.inputs
    own, made = (
        [bound.slots[view.slot].dtype for view in views] for views in (each.inputs, each.outputs)
    )
    is_gather = each.reduction and each.reduction.gather
    return [element_of(dtype if is_gather or made[0] == TOTAL else made[0]) for dtype in own]


class Lowered(NamedTuple):
    # Of each result. One with no elements has no tensor, and a TOTAL has two.
    results: list[tuple[Tensor, ...]]
    # Each is not 0 if a place was out of range.
    faults: list[Tensor]


def lower(library: Library, bound: Bound, fed: Mapping[Feed, Tensor]) -> Lowered:
    lowering = _Lowering(library, bound, fed)
    for each in bound.passes:
        if any(math.prod(view.shape) for view in each.outputs):
            lowering.add(each)
    places = range(bound.input_count, bound.input_count + bound.result_count)
    return Lowered([lowering.stored.get(place, ()) for place in places], lowering.faults)


class _Lowering:
    def __init__(self, library: Library, bound: Bound, fed: Mapping[Feed, Tensor]) -> None:
        self._library, self._bound, self._fed = library, bound, fed
        self._namespace, self._primitives = bound.work.namespace, Primitives(library)
        self._functions = functools.cache(
            functools.partial(Functions, self._namespace, self._primitives)
        )
        self.stored: dict[int, tuple[Tensor, ...]] = {}
        self.faults: list[Tensor] = []

    def _fold(self, name: str, type: str) -> Fold:
        op = self._namespace.spec.reduction(name)
        return Fold(self._namespace, self._primitives, self._functions(type), op, type)

    def _load(self, view: View, type: str) -> Tensor:
        """An array with no elements reads as a 0, which no result keeps."""
        if not math.prod(view.shape):
            return self._primitives.constant(0, type)
        is_input = view.slot < self._bound.input_count
        whole = self._fed[_feed(self._bound, view, type)] if is_input else self.stored[view.slot][0]
        return self._primitives.convert(self._library.reshape(whole, view.shape), type)

    def _store(self, view: View, *parts: Tensor) -> None:
        shape, dtype = self._bound.slots[view.slot]
        if not math.prod(shape):
            return
        library = self._library
        parts = parts if dtype == TOTAL else (library.convert(parts[0], dtype),)
        self.stored[view.slot] = tuple(
            library.reshape(x, shape)
            if math.prod(x.shape) == math.prod(shape)
            else library.reshape(library.broadcast(x, view.shape), shape)
            for x in parts
        )

    def add(self, each: Pass) -> None:
        types, reduction = _loaded_types(self._bound, each), each.reduction
        values, outputs = list(map(self._load, each.inputs, types)), list(each.outputs)
        if reduction and reduction.windows:
            type = element_of(self._bound.slots[outputs[0].slot].dtype)
            pool = Pool(self._primitives, self._fold, each)
            self._store(
                outputs[0],
                pool.result(values, types, "i32" if reduction.gather == PLACES else type),
            )
            return
        if each.graph:
            values, types = self._results_of(each, each.graph, values), each.graph.result_types
        if reduction:
            self._reduce(each, reduction, values.pop(0), types[0], outputs.pop(0))
        for view, value in zip(outputs, values, strict=True):
            self._store(view, value)

    def _reduce(self, each: Pass, reduction: Reduction, x: Tensor, type: str, view: View) -> None:
        dtype = self._bound.slots[view.slot].dtype
        fold = self._fold(reduction.op, "f32" if dtype == TOTAL else element_of(dtype))
        axes = _Axes(self._library, each.shape, reduction.axes)
        state = fold.total(axes.folded(self._primitives.convert(x, fold.type)))
        if dtype == TOTAL:
            self._store(view, *fold.unfinished(state))
        else:
            self._store(view, fold.finished(state, self._count(axes), reduction.part))

    def _count(self, axes: "_Axes") -> Tensor:
        return self._primitives.constant(float(axes.length), "f32")

    def _results_of(self, each: Pass, graph: Graph, inputs: list[Tensor]) -> list[Tensor]:
        axes, checks_places = _Axes(self._library, each.shape, each.row_axes or ()), False
        makers: list[Callable[[], Tensor]] = []
        if each.row_axes is not None:
            graph, checks_places = plain_rows.without_places(graph)
            makers = [axes.places, lambda: self._primitives.constant(axes.length, "i32")]
        graph, values = source.without_backward(self._namespace, graph), dict(enumerate(inputs))
        for index in plain_rows.needed(graph):
            if len(inputs) <= index < len(inputs) + len(makers):
                values[index] = makers[index - len(inputs)]()
            elif index not in values:
                node = graph.nodes[index]
                values[index] = self._value(graph, node, [values[i] for i in node.args], axes)
        results = [values[result] for result in graph.results]
        if checks_places:
            self.faults.append(results.pop())
        return results

    def _value(self, graph: Graph, node: Node, args: list[Tensor], axes: "_Axes") -> Tensor:
        primitives = self._primitives
        if node.operation == CONSTANT:
            return primitives.constant(
                (float if node.type[0] == "f" else int)(node.label), node.type
            )
        if node.operation == CONVERT:
            return primitives.convert(args[0], node.type)
        if node.operation == rows.RARE:
            return args[0]
        if node.operation in (rows.TOTAL, rows.PREFIX, rows.SUFFIX):
            return self._along_rows(node, args[0], axes)
        step = graph.expression(node)
        variables = [ir.Var(f"v{place}", arg.type) for place, arg in enumerate(step.args)]
        plain = ir.rewritten(replace(step, args=tuple(variables)), source.spelled_out)
        value = self._functions(graph.element(node)).body(ir.Body((), (plain,)), variables, args)
        return primitives.plain("rounded", value) if node.type == "f32" else value

    def _along_rows(self, node: Node, x: Tensor, axes: "_Axes") -> Tensor:
        fold, folded, library = self._fold(node.label, node.type), axes.folded(x), self._library
        if node.operation == rows.TOTAL:
            total = fold.finished(fold.total(folded), self._count(axes))
            return total if folded is None else library.reshape(total, axes.kept)
        if folded is None:
            return x

        def in_order(x: Tensor) -> Tensor:
            is_reversed = node.operation == rows.SUFFIX
            return library.slice(x, range(axes.length - 1, -1, -1)) if is_reversed else x

        counts = library.constant(np.arange(1, axes.length + 1, dtype=np.float32)[None, :, None])
        return axes.unfolded(in_order(fold.finished(fold.prefixes(in_order(folded)), counts)))


class _Axes:
    """Brings some axes of a shape together, as the middle one of three."""

    def __init__(self, library: Library, shape: Shape, taken: Sequence[int]) -> None:
        self._library, self._shape, self._taken = library, shape, sorted(taken)
        self.length = math.prod(shape[axis] for axis in taken)
        self.kept = tuple(1 if axis in taken else n for axis, n in enumerate(shape))
        others, last = [i for i in range(len(shape)) if i not in taken], max(taken, default=-1)
        before, after = [i for i in others if i < last], [i for i in others if i > last]
        self._order = [*before, *self._taken, *after]
        self._three = tuple(
            math.prod(shape[i] for i in part) for part in (before, self._taken, after)
        )

    def _permuted(self, x: Tensor, order: Sequence[int]) -> Tensor:
        return x if list(order) == sorted(order) else self._library.transpose(x, order)

    def folded(self, x: Tensor) -> Tensor | None:
        if not math.prod(self._shape):
            return None
        whole = self._library.broadcast(x, self._shape)
        return self._library.reshape(self._permuted(whole, self._order), self._three)

    def unfolded(self, x: Tensor) -> Tensor:
        ordered = self._library.reshape(x, tuple(self._shape[axis] for axis in self._order))
        return self._permuted(ordered, np.argsort(self._order).tolist())

    def places(self) -> Tensor:
        row = [max(1, n) if axis in self._taken else 1 for axis, n in enumerate(self._shape)]
        return self._library.constant(np.arange(math.prod(row), dtype=np.int32).reshape(row))
