"""The two operators that PyTorch's graphs hold: rlxops::forward and rlxops::backward.

A schema has no list of mixed types, so each operator takes the tensors and then a "rest": the
kernel's key, `kinds`, the integers and the floats. A letter of `kinds` says where each value is.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.autograd import forward_ad

from rlxops.errors import ArgumentError
from rlxops.torch import _kernels, _results

Rest: TypeAlias = tuple[str, str, list[int], list[float]]

_REST = "str key, str kinds, SymInt[] integers, float[] floats"
# A scalar is a tensor that had no axes until vmap gave it one. It promotes as it did before.
_TENSOR, _SCALAR, _TRUTH, _INTEGER, _FLOAT = "tsbif"
# The second stands for a tensor under torch.fx.symbolic_trace.
TENSORS = (Tensor, torch.fx.Proxy)


def split(key: str, values: Sequence[Any]) -> tuple[list[Tensor], Rest]:
    kinds, tensors, integers, floats = "", [], [], []
    for value in values:
        if isinstance(value, TENSORS):
            kinds += _TENSOR
            tensors.append(value)
        elif isinstance(value, (float, torch.SymFloat)):
            kinds += _FLOAT
            floats.append(value)
        elif isinstance(value, (bool, torch.SymBool)):
            kinds += _TRUTH
            integers.append(1 if value else 0)
        else:
            kinds += _INTEGER
            integers.append(value)
    return tensors, (key, kinds, integers, floats)


def with_scalars(
    are_scalars: Iterable[bool], key: str, kinds: str, integers: list[int], floats: list[float]
) -> Rest:
    """`are_scalars` has a flag for each tensor."""
    flags = iter(are_scalars)
    marked = (_SCALAR if kind in (_TENSOR, _SCALAR) and next(flags) else kind for kind in kinds)
    return key, "".join(marked), integers, floats


def joined(
    tensors: Sequence[Any], key: str, kinds: str, integers: Sequence[int], floats: Sequence[float]
) -> tuple[_kernels.Kernel, Sequence[Any]]:
    """The kernel, and its values in order."""
    if not (integers or floats or _SCALAR in kinds):
        return _kernels.find(key), tensors
    whole, arrays = iter(integers), iter(tensors)
    sources = {
        _TENSOR: arrays,
        _SCALAR: arrays,
        _TRUTH: map(bool, whole),
        _INTEGER: whole,
        _FLOAT: iter(floats),
    }
    scalars = tuple(place for place, kind in enumerate(kinds) if kind == _SCALAR)
    return _kernels.find(key, scalars), [next(sources[kind]) for kind in kinds]


def _refuse_forward_mode() -> None:
    # PyTorch gives a custom op's result a tangent of zero, and hides the inputs' from its kernel.
    if forward_ad._current_level >= 0:
        raise ArgumentError(
            "rlxops.torch has no forward-mode derivative (jvp, jacfwd, dual tensors); "
            "use reverse mode: backward, grad, vjp or jacrev"
        )


def run_forward(tensors: Sequence[Tensor], *rest: Any) -> Tensor:
    _refuse_forward_mode()
    kernel, values = joined(_detached(tensors), *rest)
    return _results.as_promised(kernel.forward(values), tensors)


def run_backward(
    tensors: Sequence[Tensor], dy: Tensor, wanted: Sequence[int], *rest: Any
) -> list[Tensor]:
    """The gradients of the `wanted` tensors, each with its tensor's dtype and device."""
    _refuse_forward_mode()
    *plain, dy = _detached([*tensors, dy])
    kernel, values = joined(plain, *rest)
    places = [place for place, value in enumerate(values) if isinstance(value, Tensor)]
    found = kernel.backward(values, dy, [places[index] for index in wanted])
    return [
        _results.as_promised(gradient.to(tensors[index]), [tensors[index]])
        for index, gradient in zip(wanted, found, strict=True)
    ]


def _detached(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    """Autograd has been seen to by now, but a dispatch mode can leave grad mode on."""
    if torch.is_grad_enabled():
        return [tensor.detach() if tensor.requires_grad else tensor for tensor in tensors]
    return tensors


def _fake_forward(tensors: list[Tensor], *rest: Any) -> Tensor:
    _refuse_forward_mode()
    return _results.empty_result(*joined(tensors, *rest))


def _fake_backward(
    tensors: list[Tensor], dy: Tensor, wanted: list[int], *rest: Any
) -> list[Tensor]:
    _refuse_forward_mode()
    return [_results.empty_gradient(tensors[index]) for index in wanted]


forward = torch.library.custom_op(
    "rlxops::forward", run_forward, mutates_args=(), schema=f"(Tensor[] tensors, {_REST}) -> Tensor"
)
backward = torch.library.custom_op(
    "rlxops::backward",
    run_backward,
    mutates_args=(),
    schema=f"(Tensor[] tensors, Tensor dy, int[] wanted, {_REST}) -> Tensor[]",
)
forward.register_fake(_fake_forward)
backward.register_fake(_fake_backward)
