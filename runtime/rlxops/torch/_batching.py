"""What the operators do under torch.vmap. An axis is None where a tensor is not batched."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from rlxops.errors import ShapeError
from rlxops.torch import _operators, _results


def _in_front(tensors: Sequence[Tensor], axes: Sequence[int | None], size: int) -> list[Tensor]:
    return [
        tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(tensors, axes, strict=True)
    ]


def _aligned(batches: Sequence[Tensor]) -> list[Tensor]:
    """With the axes that broadcasting would add, behind that of the batch."""
    ndim = max(batch.ndim for batch in batches)
    return [batch[(slice(None), *[None] * (ndim - batch.ndim))] for batch in batches]


def _marked(batches: Sequence[Tensor], rest: Sequence[Any]) -> _operators.Rest:
    return _operators.with_scalars((batch.ndim == 1 for batch in batches), *rest)


def _reduces(batches: Sequence[Tensor], rest: Sequence[Any]) -> bool:
    """A reduction's axes are fixed in its text, so it runs once for each sample."""
    samples = [batch.new_empty((1,) * (batch.ndim - 1)) for batch in batches]
    call = _results.outline(*_operators.joined(samples, *rest))
    return call.program is not None and call.op is not None


def _samples(batches: Sequence[Tensor]) -> list[list[Tensor]]:
    if not len(batches[0]):
        raise ShapeError("vmap of a fused reduction needs at least one sample")
    return [list(sample) for sample in zip(*batches, strict=True)]


def forward(info: Any, axes: Any, tensors: list[Tensor], *rest: Any) -> tuple[Tensor, int]:
    batches = _in_front(tensors, axes[0], info.batch_size)
    if _reduces(batches, rest):
        return torch.stack([_operators.forward(sample, *rest) for sample in _samples(batches)]), 0
    return _operators.forward(_aligned(batches), *_marked(batches, rest)), 0


def backward(
    info: Any, axes: Any, tensors: list[Tensor], dy: Tensor, wanted: list[int], *rest: Any
) -> tuple[list[Tensor], list[int]]:
    # A tensor that the samples share is expanded too, since each has its own gradient for it.
    batches = _in_front([*tensors, dy], [*axes[0], axes[1]], info.batch_size)

    def run(given: list[Tensor]) -> Any:
        return _operators.backward(given[:-1], given[-1], wanted, *_marked(batches, rest))

    if _reduces(batches[:-1], rest):
        found = [torch.stack(each) for each in zip(*map(run, _samples(batches)), strict=True)]
    else:
        pairs = zip(run(_aligned(batches)), wanted, strict=True)
        found = [gradient.reshape(batches[index].shape) for gradient, index in pairs]
    return found, [0] * len(found)
