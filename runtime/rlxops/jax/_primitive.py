"""The one primitive that JAX's graphs hold. It runs a program, and each derivative is another."""

import functools
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from rlxops._binding.bind import bind
from rlxops._binding.request import Request
from rlxops.base.dtypes import INT32, parse
from rlxops.base.promotion import is_number

_REMEMBERED = 1024
_primitive = Primitive("rlxops")
_primitive.multiple_results = True


@dataclass(frozen=True)
class _Call:
    request: Request
    # For each operand: None for an array, or else its number's repr, which tells 0.0 from -0.0.
    numbers: tuple[str | None, ...]
    # How many leading axes vmap has given each array.
    depth: int = 0
    # Where it gives tangents: of which call, by which of that call's arrays.
    tangents_of: "tuple[_Call, tuple[int, ...]] | None" = None

    def places(self, arrays: Sequence[int]) -> tuple[int, ...]:
        every = [place for place, number in enumerate(self.numbers) if number is None]
        return tuple(every[index] for index in arrays)

    def derived(self, request: Request, added: int) -> "_Call":
        return _Call(request, self.numbers + (None,) * added, self.depth)

    def __repr__(self) -> str:
        return self.request.work.label


def _number(text: str) -> Any:
    return (
        text == "True"
        if text in ("True", "False")
        else (int if text.lstrip("-").isdigit() else float)(text)
    )


def call(request: Request, operands: Sequence[Any]) -> list[Any]:
    # JAX promotes much as PyTorch does.
    request = request.with_rules(torch_float=parse("float32"), place=INT32)
    numbers = tuple(repr(each) if is_number(each) else None for each in operands)
    return _run(_Call(request, numbers), [each for each in operands if not is_number(each)])


def _run(call: _Call, arrays: Sequence[Any]) -> list[Any]:
    return list(_primitive.bind(*arrays, call=call))


@functools.lru_cache(_REMEMBERED)
def _lowered(call: _Call) -> Callable[..., list[Any]]:
    inlining, xla = (
        importlib.import_module(f"rlxops_backends.{n}") for n in ("graphs.inlining", "xla")
    )
    # Unless JAX has 64-bit integers, a total of integers has 32 bits.
    library = xla.library()._replace(
        convert=lambda x, dtype: jax.lax.convert_element_type(
            x, jax.dtypes.canonicalize_dtype(dtype)
        )
    )

    def of_one(*arrays: Any) -> list[Any]:
        rest = iter(arrays)
        operands = [next(rest) if each is None else _number(each) for each in call.numbers]
        binding, inputs = bind(call.request, operands)
        return list(
            map(jax.numpy.asarray, inlining.inlined(library, binding.dispatch.bound, inputs))
        )

    function: Callable[..., list[Any]] = of_one
    for _ in range(call.depth):
        function = jax.vmap(function)
    compiled: Callable[..., list[Any]] = jax.jit(function)
    return compiled


def _computed(*arrays: Any, call: _Call) -> list[Any]:
    return _lowered(call)(*arrays)


def _abstract(*values: Any, call: _Call) -> list[Any]:
    forms = jax.eval_shape(
        _lowered(call), *(jax.ShapeDtypeStruct(v.shape, v.dtype) for v in values)
    )
    return [jax.core.ShapedArray(each.shape, each.dtype) for each in forms]


_tangents = functools.lru_cache(_REMEMBERED)(Request.tangents)
_gradients = functools.lru_cache(_REMEMBERED)(Request.gradients)


def _is_float(value: Any) -> bool:
    return bool(jax.numpy.issubdtype(value.dtype, np.floating))


def _jvp(
    arrays: Sequence[Any], tangents: Sequence[Any], *, call: _Call
) -> tuple[list[Any], list[Any]]:
    results = _run(call, arrays)
    wrt = tuple(
        i for i, each in enumerate(tangents) if type(each) is not ad.Zero and _is_float(arrays[i])
    )
    zeros = [ad.Zero(jax.typeof(each).to_tangent_aval()) for each in results]
    if not (wrt and any(map(_is_float, results))):
        return results, zeros
    derived = call.derived(_tangents(call.request, call.places(wrt)), len(wrt))
    found = _run(replace(derived, tangents_of=(call, wrt)), [*arrays, *(tangents[i] for i in wrt)])
    return results, [
        _like(tangent, result, call.depth) if _is_float(result) else zero
        for tangent, result, zero in zip(found, results, zeros, strict=True)
    ]


def _like(tangent: Any, result: Any, depth: int) -> Any:
    added = range(depth, depth + result.ndim - tangent.ndim)
    return jax.numpy.broadcast_to(jax.numpy.expand_dims(tangent, added), result.shape).astype(
        result.dtype
    )


def _transposed(cotangents: Sequence[Any], *values: Any, call: _Call) -> list[Any]:
    """Of a call that gives tangents. Only its own tangents can be unknown."""
    assert call.tangents_of
    primal, wrt = call.tangents_of
    arrays, tangents = values[: -len(wrt)], values[-len(wrt) :]
    seeded = tuple(i for i, each in enumerate(cotangents) if type(each) is not ad.Zero)
    unknown = [i for i, each in enumerate(tangents) if ad.is_undefined_primal(each)]
    found: list[Any] = [None] * len(values)
    if seeded:
        request = _gradients(primal.request, primal.places([wrt[i] for i in unknown]), seeded)
        derived = replace(primal.derived(request, len(seeded)), depth=call.depth)
        gradients = _run(derived, [*arrays, *(cotangents[i] for i in seeded)])
        for index, gradient in zip(unknown, gradients, strict=True):
            found[len(arrays) + index] = _like(gradient, tangents[index].aval, call.depth)
    return found


def _batched(
    arrays: Sequence[Any], axes: Sequence[Any], *, call: _Call
) -> tuple[list[Any], list[int]]:
    # An array that the samples share is expanded too, since each has its own gradient for it.
    size = next(
        each.shape[axis] for each, axis in zip(arrays, axes, strict=True) if axis is not None
    )
    batches = [
        jax.numpy.broadcast_to(each, (size, *jax.numpy.shape(each)))
        if axis is None
        else jax.numpy.moveaxis(each, axis, 0)
        for each, axis in zip(arrays, axes, strict=True)
    ]
    found = _run(replace(call, depth=call.depth + 1), batches)
    return found, [0] * len(found)


_primitive.def_impl(_computed)
_primitive.def_abstract_eval(_abstract)
mlir.register_lowering(_primitive, mlir.lower_fun(_computed, multiple_results=True))
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transposed
batching.primitive_batchers[_primitive] = _batched
