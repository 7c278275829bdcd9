"""The order in which the axes of a call's new tensors lie in memory. Sizes may be symbolic."""

from collections.abc import Sequence
from typing import Any

from rlxops._binding.request import Request
from rlxops._interop.tensors import is_tensor
from rlxops_codegen.expr.ir import Prim, Var
from rlxops_codegen.program.nodes import SUM_TO


def axis_orders(
    request: Request, values: Sequence[Any], shapes: Sequence[Sequence[int]]
) -> list[list[int] | None]:
    """For results of these shapes, outermost first. None is C order."""
    pairs = zip(shapes, _models(request, values), strict=True)
    return [_axis_order(shape, models, request.work.call == "pool") for shape, models in pairs]


def _models(request: Request, values: Sequence[Any]) -> list[list[Any]]:
    """For each result, the tensors whose order of axes it may take. A gradient takes its own's."""
    program = request.program
    named = {each.name: v for each, v in zip(program.inputs, values, strict=True) if is_tensor(v)}

    def of(result: object) -> list[Any]:
        match program.nodes.get(getattr(result, "name", "")):
            case Prim(name, (_, Var(own))) if name == SUM_TO and own in named:
                return [named[own]]
        return list(named.values())

    return list(map(of, program.body.results))


def _axis_order(shape: Sequence[int], models: Sequence[Any], is_pooled: bool) -> list[int] | None:
    """As in the first model that has this shape, or in a pool's input."""
    if all(model.is_contiguous() for model in models):
        return None
    for model in models:
        if model.ndim == len(shape) and (is_pooled or model.shape == shape):
            strides = model.stride()
            if any(step == 0 and extent != 1 for step, extent in zip(strides, shape, strict=True)):
                return None
            return sorted(range(len(shape)), key=lambda axis: -strides[axis])
    return None
