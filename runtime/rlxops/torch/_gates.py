"""glu and prelu, with the arguments and state dicts of PyTorch's."""

from typing import Any

import torch
from torch import Tensor

from rlxops._api.user_code import fuse_built_ins
from rlxops.base import arranging
from rlxops.errors import DTypeError
from rlxops.torch._functions import Function

_gate = Function(fuse_built_ins("sigmoid_gate(a, b)"))
_sloped = Function(fuse_built_ins("sloped_relu(x, weight)"))


def _shaped(value: Any, name: str) -> Any:
    if not isinstance(value, Tensor):
        raise DTypeError(f"{name} must be a tensor, not {type(value).__name__}")
    return value


def glu(x: Tensor, dim: int = -1) -> Any:
    """The first half of x along dim, times the sigmoid of the second half."""
    first, second = arranging.halves(_shaped(x, "x"), dim)
    return _gate(first, second)


def prelu(x: Tensor, weight: Tensor) -> Any:
    """x where it is positive, and weight * x elsewhere. Channels are on axis 1."""
    return _sloped(x, arranging.by_channel(_shaped(weight, "weight"), _shaped(x, "x")))


class Glu(torch.nn.GLU):  # type: ignore[misc]
    def forward(self, input: Tensor) -> Any:
        return glu(input, self.dim)


class Prelu(torch.nn.PReLU):  # type: ignore[misc]
    def forward(self, input: Tensor) -> Any:
        return prelu(input, self.weight)
