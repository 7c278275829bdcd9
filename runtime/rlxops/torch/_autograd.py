"""Takes a call to its program, by the way that suits who is watching.

A derivative is a program too, and takes the same ways. So it has derivatives of its own.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _has_storage,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from rlxops.torch import _batching, _onnx, _operations, _operators
from rlxops.torch._operations import request
from rlxops.torch._operators import Rest
from rlxops.torch._running import PLAIN, call

_NUMBERS = (bool, int, float)
_PRE_DISPATCH = torch._C.DispatchKey.PreDispatch
_REMEMBERED = 1024


def apply(key: str, count: int, values: Sequence[Any]) -> Any:
    """`count` is that of the results, or 0 for one result that comes in no tuple."""
    # Unless one of these watches, the dispatcher would only call the kernel, and slowly.
    if not (
        is_compiling()
        or forward_ad._current_level >= 0
        or torch._C._is_torch_function_mode_enabled()
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _is_tracing()
        or torch._C._dispatch_tls_is_dispatch_key_included(_PRE_DISPATCH)
        or torch._C._autograd._profiler_enabled()
    ):
        needs_gradient = False
        for value in values:
            if type(value) in PLAIN:
                if not (_has_storage(value) and value.data_ptr()) or value.is_neg():
                    break
                needs_gradient = needs_gradient or value.requires_grad
            elif type(value) not in _NUMBERS:
                break
        else:
            if needs_gradient and torch.is_grad_enabled():
                return _apply_directly(key, *values)
            return call(request(key, torch.get_default_dtype()), None, None, None, *values)
    if torch.onnx.is_in_onnx_export():
        found = _onnx.run(_operations.find(key), values)
        return tuple(found) if count else found[0]
    tensors, rest = _operators.split(key, values)
    found = _watched(rest, count, tensors)
    return tuple(found) if count else found[0]


def _watched(rest: Rest, count: int, tensors: list[Tensor]) -> list[Tensor]:
    if _are_functorch_transforms_active() or forward_ad._current_level >= 0:
        from rlxops.torch import _transforms

        return _transforms.run(rest, count, tensors)
    return _operators.run(rest, count, tensors)


def _remember(ctx: Any, key: str, values: Sequence[Any]) -> None:
    tensors = [value for value in values if isinstance(value, Tensor)]
    ctx.key = key
    ctx.values = len(tensors) < len(values) and [
        None if isinstance(v, Tensor) else v for v in values
    ]
    ctx.save_for_backward(*tensors)


def _values(ctx: Any) -> Sequence[Any]:
    if not ctx.values:
        tensors: Sequence[Tensor] = ctx.saved_tensors
        return tensors
    saved = iter(ctx.saved_tensors)
    return [next(saved) if value is None else value for value in ctx.values]


@functools.lru_cache(_REMEMBERED)
def _gradients_of(
    key: str, needed: tuple[bool, ...], seeded: tuple[int, ...]
) -> tuple[str, list[int]]:
    wrt = [place for place, is_needed in enumerate(needed) if is_needed]
    return _operations.gradients_key(key, wrt, seeded), wrt


def _gradients(ctx: Any, needed: tuple[bool, ...], dys: Sequence[Any]) -> list[Tensor | None]:
    """For each value. A result that was not used adds nothing, even beside an infinite slope."""
    gradients: list[Tensor | None] = [None] * len(needed)
    seeded = tuple([place for place, dy in enumerate(dys) if dy is not None])
    if seeded and any(needed):
        key, wrt = _gradients_of(ctx.key, needed, seeded)
        found = apply(key, len(wrt), (*_values(ctx), *[dys[place] for place in seeded]))
        for place, gradient in zip(wrt, found, strict=True):
            gradients[place] = gradient
    return gradients


@functools.lru_cache(_REMEMBERED)
def _unreached(key: str, needed: tuple[bool, ...]) -> list[int]:
    """The results that depend on no value which needs a gradient."""
    whole = _operations.find(key)
    names = set(itertools.compress(whole.program.names, needed))
    return [i for i in range(len(whole.program.body.results)) if not names & whole.only(i)[1]]


class _Direct(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, key: str, *values: Any) -> Any:
        _remember(ctx, key, values)
        ctx.set_materialize_grads(False)
        found = call(request(key, torch.get_default_dtype()), None, None, None, *values)
        if type(found) is tuple:
            ctx.mark_non_differentiable(
                *[found[i] for i in _unreached(key, ctx.needs_input_grad[1:])]
            )
        return found

    @staticmethod
    def backward(ctx: Any, *dys: Tensor | None) -> tuple[Tensor | None, ...]:
        return None, *_gradients(ctx, ctx.needs_input_grad[1:], dys)


# Function.apply, less its look for the transforms that `apply` has ruled out.
_apply_directly = super(torch.autograd.Function, _Direct).apply


def _register(operator: Any, batching: Any, unpacked: Any) -> None:
    """`unpacked` gives the tensors and the rest from the operator's arguments."""

    def set_up(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        tensors, ctx.rest = unpacked(*inputs)
        ctx.save_for_backward(*tensors)
        # PyTorch takes an empty list of numbers for one of tensors, and wants the same back.
        ctx.nothing = [[] if isinstance(each, list) and not each else None for each in inputs[1:]]
        ctx.takes_dy = len(tensors) > len(inputs[0])
        ctx.set_materialize_grads(False)

    def gradients(ctx: Any, dys: Any) -> tuple[Any, ...]:
        needed = [*ctx.needs_input_grad[0], *ctx.needs_input_grad[1:2] * ctx.takes_dy]
        dys = dys if isinstance(dys, list | tuple) else [dys]
        found = _operators.gradients(_watched, ctx.rest, ctx.saved_tensors, needed, dys)
        return (found[:-1], found[-1], *ctx.nothing[1:]) if ctx.takes_dy else (found, *ctx.nothing)

    operator.register_autograd(gradients, setup_context=set_up)
    operator.register_vmap(batching)


_register(_operators.results, _batching.results, lambda tensors, *rest: (tensors, rest))
_register(_operators.forward, _batching.forward, lambda tensors, *rest: (tensors, rest))
_register(_operators.backward, _batching.backward, _operators.as_results)
