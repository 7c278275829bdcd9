"""The shape, dtype and strides of each result, found without its values. Sizes may be symbolic."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from rlxops._binding.bind import outcomes
from rlxops._binding.request import Request
from rlxops._binding.shapes import Shapes
from rlxops._interop.tensors import dtype_of
from rlxops.base.dtypes import name_of
from rlxops_codegen.expr.ir import Prim, Var
from rlxops_codegen.program.nodes import SUM_TO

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
        _empty(shape, getattr(torch, name_of(outcome.dtype)), home.device, models)
        for shape, outcome, models in zip(
            shapes, outcomes(request, forms), _models(request, values), strict=True
        )
    ]


def _models(request: Request, values: Sequence[Any]) -> list[list[Tensor]]:
    """For each result, the tensors whose order of axes it may take. A gradient takes its own's."""
    program = request.program
    named = {
        each.name: v
        for each, v in zip(program.inputs, values, strict=True)
        if isinstance(v, Tensor)
    }

    def of(result: object) -> list[Tensor]:
        match program.nodes.get(getattr(result, "name", "")):
            case Prim(name, (_, Var(own))) if name == SUM_TO and own in named:
                return [named[own]]
        return list(named.values())

    return list(map(of, program.body.results))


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


def as_promised(request: Request, values: Sequence[Any], results: Sequence[Tensor]) -> list[Tensor]:
    """Compiled code relies on the strides above. The runtime nearly always chooses the same."""

    def laid_out(result: Tensor, models: Sequence[Tensor]) -> Tensor:
        order = _axis_order(result.shape, result.device, models)
        if (result if order is None else result.permute(order)).is_contiguous() and result.numel():
            return result
        return _empty(result.shape, result.dtype, result.device, models).copy_(result)

    return list(map(laid_out, results, _models(request, values)))
