"""The shape, dtype and strides of each result, found without its values. Sizes may be symbolic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlxops._call import Call
from rlxops._interop.tensors import dtype_of
from rlxops.base.dtypes import name_of
from rlxops.torch._kernels import Kernel


def outline(kernel: Kernel, values: Sequence[Any]) -> Call:
    """The call with one element on each axis, whose dtypes and axes are those of the real one."""
    names = (*kernel.inputs, *kernel.params)
    return kernel.plan([_stand_in(*pair) for pair in zip(values, names, strict=True)])


def _stand_in(value: Any, name: str) -> Any:
    if isinstance(value, Tensor):
        return np.empty((1,) * value.ndim, dtype_of(value, name))
    return {torch.SymBool: False, torch.SymInt: 0, torch.SymFloat: 0.0}.get(type(value), value)


def empty_result(kernel: Kernel, values: Sequence[Any]) -> Tensor:
    call = outline(kernel, values)
    tensors = [value for value in values if isinstance(value, Tensor)]
    shape = torch.broadcast_shapes(*(tensor.shape for tensor in tensors))
    keeps_axes = len(call.result_shapes[0]) == len(shape)
    shape = tuple(
        1 if axis in call.axes else extent
        for axis, extent in enumerate(shape)
        if keeps_axes or axis not in call.axes
    )
    dtype = getattr(torch, name_of(call.result_dtype))
    # A scalar on the CPU may stand beside tensors on another device.
    home = next((tensor for tensor in tensors if tensor.device.type != "cpu"), tensors[0])
    return _empty(shape, dtype, home.device, tensors)


def empty_gradient(tensor: Tensor) -> Tensor:
    return _empty(tensor.shape, tensor.dtype, tensor.device, [tensor])


def _empty(shape: Sequence[int], dtype: Any, device: Any, models: Sequence[Tensor]) -> Tensor:
    order = _axis_order(shape, device, models)
    if order is None:
        return torch.empty(shape, dtype=dtype, device=device)
    return torch.empty_permuted(shape, order, dtype=dtype, device=device)


def _axis_order(shape: Sequence[int], device: Any, models: Sequence[Tensor]) -> list[int] | None:
    """Outermost first, as in the first model that has this shape. None is C order."""
    # Only the CPU runtime writes in any other order.
    if device.type != "cpu" or all(model.is_contiguous() for model in models):
        return None
    for model in models:
        if model.ndim == len(shape) and model.shape == shape:
            strides = model.stride()
            if any(step == 0 and extent != 1 for step, extent in zip(strides, shape, strict=True)):
                return None
            return sorted(range(len(shape)), key=lambda axis: -strides[axis])
    return None


def as_promised(result: Tensor, models: Sequence[Tensor]) -> Tensor:
    """Compiled code relies on the strides above. The runtime nearly always chooses the same."""
    order = _axis_order(result.shape, result.device, models)
    if (result if order is None else result.permute(order)).is_contiguous() and result.numel():
        return result
    return _empty(result.shape, result.dtype, result.device, models).copy_(result)
