"""What the operators do under torch.vmap. An axis is None where a tensor is not batched."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rlxops.errors import ShapeError
from rlxops.torch import _operators, _results
from rlxops_codegen.program.nodes import SUM_TO


def _aligned(batches: Sequence[Tensor]) -> list[Tensor]:
    """With the axes that broadcasting would add, behind that of the batch."""
    ndim = max(batch.ndim for batch in batches)
    return [batch[(slice(None), *[None] * (ndim - batch.ndim))] for batch in batches]


def batched(
    runner: _operators.Runner,
    size: int,
    tensors: Sequence[Tensor],
    axes: Sequence[int | None],
    rest: Any,
) -> list[Tensor]:
    # A tensor that the samples share is expanded too, since each has its own gradient for it.
    batches = [
        tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(tensors, axes, strict=True)
    ]
    request, values = _operators.joined(batches, *rest)
    count = len(request.program.body.results) * request.gives_tuple
    if any(node.name != SUM_TO for node in request.program.reshaping.values()):
        # A reduction's axes are fixed in its text, so it runs once for each sample.
        if not size:
            raise ShapeError("vmap of a fused reduction needs at least one sample")
        samples = (runner(rest, count, list(sample)) for sample in zip(*batches, strict=True))
        return [torch.stack(each) for each in zip(*samples, strict=True)]
    marked = _operators.with_scalars((batch.ndim == 1 for batch in batches), *rest)
    found = runner(marked, count, _aligned(batches))
    shapes = _results.result_shapes(
        request, [v.shape[1:] if isinstance(v, Tensor) else () for v in values]
    )
    return [
        each.reshape(size, *shape) if each.ndim else each.expand(size)
        for each, shape in zip(found, shapes, strict=True)
    ]


def results(
    info: Any, axes: Any, tensors: list[Tensor], *rest: Any
) -> tuple[list[Tensor], list[int]]:
    found = batched(_operators.run, info.batch_size, tensors, axes[0], rest)
    return found, [0] * len(found)


def forward(info: Any, axes: Any, tensors: list[Tensor], *rest: Any) -> tuple[Tensor, int]:
    return batched(_operators.run, info.batch_size, tensors, axes[0], rest)[0], 0


def backward(info: Any, axes: Any, *arguments: Any) -> tuple[list[Tensor], list[int]]:
    tensors, rest = _operators.as_results(*arguments)
    return results(info, [[*axes[0], axes[1]]], tensors, *rest)
