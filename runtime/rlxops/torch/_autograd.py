"""Takes a call to its kernel and back for the gradients, by the way that suits who is watching."""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from rlxops.errors import ArgumentError
from rlxops.torch import _batching, _operators
from rlxops.torch._operators import Rest

_PLAIN = (Tensor, torch.nn.Parameter)


def apply(key: str, values: Sequence[Any]) -> Tensor:
    tensors, rest = _operators.split(key, values)
    if _is_unwatched(tensors):
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return Direct.apply(rest, *tensors)
        return _operators.run_forward(tensors, *rest)
    if torch._C._are_functorch_transforms_active():
        from rlxops.torch import _transforms

        return _transforms.forward(rest, tensors)
    return torch.ops.rlxops.forward.default(tensors, *rest)


def _is_unwatched(tensors: Sequence[Tensor]) -> bool:
    """Whether the dispatcher would do no more than call the kernel, at twice the cost."""
    return not (
        torch.compiler.is_compiling()
        or torch.overrides.has_torch_function(tensors)
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
        or torch.autograd._profiler_enabled()
    ) and all(map(_is_plain, tensors))


def _is_plain(tensor: Tensor) -> bool:
    return (
        type(tensor) in _PLAIN
        and torch._C._has_storage(tensor)
        and not (tensor.is_meta or tensor._is_zerotensor())
    )


def remember(ctx: Any, rest: Rest, tensors: Sequence[Tensor]) -> None:
    ctx.rest = rest
    ctx.save_for_backward(*tensors)


def _gradients(ctx: Any, dy: Tensor, needed: Sequence[bool]) -> list[Tensor | None]:
    rest, tensors = ctx.rest, list(ctx.saved_tensors)
    wanted = [index for index, is_needed in enumerate(needed) if is_needed]
    # With grad mode on, the gradients need a node that refuses to be differentiated.
    if not torch.is_grad_enabled() and _is_unwatched([*tensors, dy]):
        found = _operators.run_backward(tensors, dy, wanted, *rest)
    elif torch._C._are_functorch_transforms_active():
        from rlxops.torch import _transforms

        found = _transforms.backward(rest, wanted, dy, tensors)
    else:
        found = torch.ops.rlxops.backward.default(tensors, dy, wanted, *rest)
    return [found[wanted.index(index)] if index in wanted else None for index in range(len(needed))]


def refuse_second_derivative(ctx: Any, *gradients: Any) -> NoReturn:
    raise ArgumentError(
        "rlxops.torch has no second derivative: a gradient that it computed cannot be "
        "differentiated again; use PyTorch's own ops where you need one"
    )


class Direct(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, rest: Rest, *tensors: Tensor) -> Tensor:
        remember(ctx, rest, tensors)
        return _operators.run_forward(tensors, *rest)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_gradients(ctx, dy, ctx.needs_input_grad[1:])


def _set_up_operator(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    remember(ctx, inputs[1:], inputs[0])


def _operator_gradients(ctx: Any, dy: Tensor) -> tuple[Any, ...]:
    # PyTorch takes an empty list of numbers for one of tensors, and wants the same back.
    nothing: list[Any] = [[] if each == [] else None for each in ctx.rest]
    return _gradients(ctx, dy, ctx.needs_input_grad[0]), *nothing


_operators.forward.register_autograd(_operator_gradients, setup_context=_set_up_operator)
_operators.backward.register_autograd(refuse_second_derivative)
_operators.forward.register_vmap(_batching.forward)
_operators.backward.register_vmap(_batching.backward)
