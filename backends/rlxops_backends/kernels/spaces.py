"""The elements of a call, along as few axes as its arrays' strides allow."""

import heapq
import math
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rlxops.core.operands import Shape
from rlxops_backends.kernels import index_ranges
from rlxops_backends.kernels.index_ranges import Walk
from rlxops_backends.kernels.plans import Slot

Strides = Sequence[int]


class Space(NamedTuple):
    extents: list[int]
    is_reduced: list[bool]
    # Of each input.
    strides: list[list[int]]

    @property
    def size(self) -> int:
        return math.prod(self.extents)


class Placed(NamedTuple):
    """An array, and its strides along the axes of a space."""

    slot: Slot
    strides: Strides
    # The offset of the space's first element.
    start: int = 0

    @property
    def walk(self) -> Walk:
        return Walk(self.strides, self.slot.segment or sys.maxsize)

    def offset(self, index: Sequence[int]) -> int:
        return self.start + self.walk.offset(index)


def leading(shape: Shape, strides: Sequence[Strides]) -> Strides:
    """Those of the array that has the most elements."""
    return max(
        strides, key=lambda each: math.prod(n for n, s in zip(shape, each, strict=True) if s)
    )


def order_for(
    shape: Shape, strides: Sequence[Strides], reduced: Sequence[int], result: Slot
) -> list[int]:
    """Outermost first: the kept axes as the result has them, and the others as the input does."""
    kept = [axis for axis, extent in enumerate(shape) if extent != 1 and axis not in reduced]
    if result.strides:
        kept.sort(key=dict(zip(kept, result.strides, strict=True)).__getitem__, reverse=True)
    key = leading(shape, strides).__getitem__
    return list(heapq.merge(kept, sorted(reduced, key=key, reverse=True), key=key, reverse=True))


def merged(
    shape: Shape, strides: Sequence[Strides], reduced: Sequence[int], order: Iterable[int]
) -> Space:
    """Neighbouring axes become one where they are alike to the reduction and to every array."""
    extents, is_reduced, columns = list[int](), list[bool](), list[list[int]]()
    for axis in (axis for axis in order if shape[axis] != 1):
        column = [each[axis] for each in strides]
        around = [stride * shape[axis] for stride in column]
        if extents and (is_reduced[-1], columns[-1]) == (axis in reduced, around):
            extents[-1] *= shape[axis]
            columns[-1] = column
        else:
            extents.append(shape[axis])
            is_reduced.append(axis in reduced)
            columns.append(column)
    if not extents:
        return Space([1], [False], [[0] for _ in strides])
    return Space(extents, is_reduced, list(map(list, zip(*columns, strict=True))))


def strides_along(extents: Sequence[int], moves: Sequence[bool]) -> list[int]:
    """Of a dense array that has only the axes along which it moves."""
    own = [extent if moved else 1 for extent, moved in zip(extents, moves, strict=True)]
    return [
        stride * moved for stride, moved in zip(index_ranges.dense_strides(own), moves, strict=True)
    ]
