"""PyTorch's norm layers, computed by our ops. They have its arguments and its state dicts."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rlxops.errors import ShapeError
from rlxops.torch import _autograd, _operations


def _key(op: str, x: Tensor, shape: Sequence[int], *optional: Tensor | None) -> str:
    count = len(shape)
    if x.shape[-count:] != shape:
        raise ShapeError(f"this layer is for rows of shape {shape}, but x has {tuple(x.shape)}")
    axis = -1 if count == 1 else tuple(range(-count, 0))
    return _operations.key_with_options(op, [axis, *[each is None for each in optional]])


def _operand(weight: Tensor | None) -> Tensor | bool:
    return False if weight is None else weight


class LayerNorm(torch.nn.LayerNorm):  # type: ignore[misc]
    def forward(self, input: Tensor) -> Any:
        weight, bias = self.weight, self.bias
        key = _key("layer_norm", input, self.normalized_shape, weight, bias)
        return _autograd.apply(key, 0, (input, _operand(weight), _operand(bias), self.eps))


class RMSNorm(torch.nn.RMSNorm):  # type: ignore[misc]
    def forward(self, input: Tensor) -> Any:
        weight, eps = self.weight, self.eps
        if eps is None:
            eps = torch.finfo(torch.promote_types(input.dtype, torch.float32)).eps
        key = _key("rms_norm", input, self.normalized_shape, weight)
        return _autograd.apply(key, 0, (input, _operand(weight), eps))
