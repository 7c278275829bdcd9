"""The shape, dtype and strides of each result, found without its values. Sizes may be symbolic."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from rlxops._binding.bind import outcomes
from rlxops._binding.request import Request
from rlxops._binding.shapes import Shapes
from rlxops._interop.tensor_layouts import axis_orders
from rlxops._interop.tensors import dtype_of
from rlxops.base.dtypes import name_of

_NUMBERS = {torch.SymBool: bool, torch.SymInt: int, torch.SymFloat: float}


def result_shapes(request: Request, given: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    def join(named: Mapping[str, Any]) -> tuple[int, ...]:
        return tuple(torch.broadcast_shapes(*named.values()))

    shapes = Shapes(request.program, list(map(tuple, given)), join)
    return list(map(shapes.of, request.program.body.results))


def empty_results(request: Request, values: Sequence[Any]) -> list[Tensor]:
    # With one element on each axis, a call has the dtypes of the real one.
    forms = [
        (dtype_of(value, name), (1,) * value.ndim)
        if isinstance(value, Tensor)
        else _NUMBERS.get(type(value), type(value))
        for value, name in zip(values, request.program.names, strict=True)
    ]
    shapes = result_shapes(request, [getattr(value, "shape", ()) for value in values])
    tensors = [value for value in values if isinstance(value, Tensor)]
    # A scalar on the CPU may stand beside tensors on another device.
    home = next((tensor for tensor in tensors if tensor.device.type != "cpu"), tensors[0])
    return [
        _empty(shape, getattr(torch, name_of(outcome.dtype)), home.device, order)
        for shape, outcome, order in zip(
            shapes, outcomes(request, forms), axis_orders(request, values, shapes), strict=True
        )
    ]


def _empty(shape: Sequence[int], dtype: Any, device: Any, order: list[int] | None) -> Tensor:
    if order is None:
        return torch.empty(shape, dtype=dtype, device=device)
    return torch.empty_permuted(shape, order, dtype=dtype, device=device)


def as_promised(request: Request, values: Sequence[Any], results: Sequence[Tensor]) -> list[Tensor]:
    """Compiled code relies on the strides above. The runtime nearly always chooses the same."""

    def laid_out(result: Tensor, order: list[int] | None) -> Tensor:
        if (result if order is None else result.permute(order)).is_contiguous() and result.numel():
            return result
        return _empty(result.shape, result.dtype, result.device, order).copy_(result)

    orders = axis_orders(request, values, [result.shape for result in results])
    return list(map(laid_out, results, orders))
