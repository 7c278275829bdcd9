"""The request behind each call of a built-in op: a program of that one op."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rlxops._api import composites
from rlxops._binding import pooling
from rlxops._binding.bind import shape_of
from rlxops._binding.request import Form, Request
from rlxops._binding.shapes import broadcast
from rlxops.base.arguments import axes_given, flag
from rlxops.base.dtypes import name_of, parse
from rlxops.base.ops import REDUCE, TABLES
from rlxops.core.bound import Work
from rlxops.core.built_in import built_in
from rlxops.errors import ArgumentError, ShapeError
from rlxops_codegen.expr.ir import Prim, Type
from rlxops_codegen.program import nodes
from rlxops_codegen.program.flat import Flattener, inputs_of
from rlxops_codegen.program.program import Program, call_of, interned

_REMEMBERED = 1024
# A pool's `return_indices` may follow these.
_WINDOW_OPTIONS = 6
_INPUT = inputs_of(1)


def request_for(call: str, op: object, *options: Any) -> Request:
    """The options are the public call's arguments after the arrays."""
    if call == "reduce":
        name, (axis, keepdims, dtype) = REDUCE.find(op).name, options
        dtype = None if dtype is None else name_of(parse(dtype))
        return _folding(
            nodes.Reduce, call, name, axes_given(axis), flag(keepdims, "keepdims"), dtype
        )
    if call == "composite":
        return composites.request_for(built_in(), built_in().composites[str(op)], *options)
    if call == "pool":
        name, windows = REDUCE.find(op).name, pooling.checked(*options[:_WINDOW_OPTIONS])
        if any(flag(each, "return_indices") for each in options[_WINDOW_OPTIONS:]):
            return _with_indices(name, windows)
        return _folding(nodes.Pool, call, name, windows)
    return _elementwise(call, TABLES[call].find(op).name)


@functools.cache
def _elementwise(call: str, name: str) -> Request:
    namespace = built_in()
    function, work = namespace.functions[name], Work(namespace, name, call, TABLES[call].find(name))
    if not call.endswith("_backward"):
        return Request(call_of(namespace, function), work)
    from rlxops_codegen.program.derivatives import backward_of

    check = _check_dy if call == "binary_backward" else None
    return Request(backward_of(namespace, function), work, check=check)


def _check_dy(forms: Sequence[Form]) -> None:
    a, b, dy = map(shape_of, forms[:3])
    if broadcast({"a": a, "b": b, "dy": dy}) != (shape := broadcast({"a": a, "b": b})):
        raise ShapeError(f"dy has shape {dy}, but the op's result has shape {shape}")


@functools.lru_cache(_REMEMBERED)
def _folding(node: Callable[..., Prim], call: str, name: str, *options: Any) -> Request:
    return _of_one_array(call, name, node(call, _INPUT, Type.OPEN, name, *options))


@functools.lru_cache(_REMEMBERED)
def _with_indices(name: str, windows: tuple[Any, ...]) -> Request:
    if not built_in().spec.reductions[name].picks_an_element:
        raise ArgumentError(f"return_indices needs a pool that picks one element, not a {name}")
    pool = nodes.Pool(nodes.POOL, _INPUT, Type.OPEN, name, windows)
    places = replace(pool, name=nodes.PLACES, args=(*_INPUT, *_INPUT, pool))
    return _of_one_array("pool", name, pool, places)


def _of_one_array(call: str, name: str, *results: Prim) -> Request:
    flat, namespace = Flattener(), built_in()
    body = flat.body(*map(flat.value, results))
    program = interned(Program(namespace, ("x",), body, voters=(0,), is_op=True))
    return Request(program, Work(namespace, name, call, REDUCE.find(name)))
