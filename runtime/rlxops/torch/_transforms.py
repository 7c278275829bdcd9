"""The operators under torch.func, which cannot use their own autograd.

Imported on first use, since allow_in_graph loads PyTorch's compiler.
"""

from typing import Any

import torch
from torch import Tensor

from rlxops.torch import _autograd
from rlxops.torch._operators import Rest


class _Forward(_autograd.Direct):
    generate_vmap_rule = True

    @staticmethod
    def forward(rest: Rest, *tensors: Tensor) -> Tensor:  # type: ignore[override]
        return torch.ops.rlxops.forward.default(list(tensors), *rest)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _autograd.remember(ctx, inputs[0], inputs[1:])


class _Backward(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True
    backward = staticmethod(_autograd.refuse_second_derivative)

    @staticmethod
    def forward(rest: Rest, wanted: list[int], dy: Tensor, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(torch.ops.rlxops.backward.default(list(tensors), dy, wanted, *rest))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        """torch.func asks for this method, though there is nothing to save."""


def forward(rest: Rest, tensors: list[Tensor]) -> Tensor:
    return _Forward.apply(rest, *tensors)


def backward(rest: Rest, wanted: list[int], dy: Tensor, tensors: list[Tensor]) -> list[Tensor]:
    return list(_Backward.apply(rest, wanted, dy, *tensors))


# Otherwise torch.compile takes these classes apart, and loses their backward.
torch.compiler.allow_in_graph([forward, backward])
