"""The operators under torch.func and in forward mode, which cannot use their own autograd.

Imported on first use, since allow_in_graph loads PyTorch's compiler.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from rlxops.torch import _batching, _operations, _operators
from rlxops.torch._operators import Rest


class _Call:
    """torch.func would take a tuple apart, and look for a tangent of each piece."""

    def __init__(self, rest: Rest, count: int) -> None:
        self.rest, self.count = rest, count


class _Transformed(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(call: _Call, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(_operators.run(call.rest, call.count, list(tensors)))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.rest, ctx.are_floats = inputs[0].rest, [each.is_floating_point() for each in output]
        ctx.save_for_backward(*inputs[1:])
        ctx.save_for_forward(*inputs[1:])
        ctx.set_materialize_grads(False)

    @staticmethod
    def vmap(info: Any, axes: Any, call: _Call, *tensors: Tensor) -> tuple[tuple[Tensor, ...], int]:
        return tuple(_batching.batched(run, info.batch_size, tensors, axes[1:], call.rest)), 0

    @staticmethod
    def backward(ctx: Any, *dys: Tensor | None) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[1:]
        return None, *_operators.gradients(run, ctx.rest, ctx.saved_tensors, needed, dys)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> tuple[Tensor | None, ...]:
        given = {index: each for index, each in enumerate(tangents) if each is not None}
        key = _operations.tangents_key(ctx.rest[0], _operators.places(ctx.rest, given))
        rest = _operators.derived(key, ctx.rest, len(given))
        # PyTorch turns forward mode off here, which would lose the tangents of an outer jvp.
        with forward_ad._set_fwd_grad_enabled(True):
            # A compiler traces with no current level.
            primals = [forward_ad.unpack_dual(each, level=0).primal for each in ctx.saved_tensors]
            found = run(rest, len(ctx.are_floats), [*primals, *given.values()])
        return tuple(
            each if is_float else None for each, is_float in zip(found, ctx.are_floats, strict=True)
        )


def run(rest: Rest, count: int, tensors: list[Tensor]) -> list[Tensor]:
    return list(_Transformed.apply(_Call(rest, count), *tensors))


# Otherwise torch.compile takes the class apart, and loses its derivatives.
torch.compiler.allow_in_graph(run)
