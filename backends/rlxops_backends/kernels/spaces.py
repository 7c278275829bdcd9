"""The elements of a call, along as few axes as its broadcasting allows."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

from rlxops.core.operands import Shape
from rlxops_backends.kernels import index_ranges
from rlxops_backends.kernels.index_ranges import Walk
from rlxops_backends.kernels.plans import Slot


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
    strides: Sequence[int]

    @property
    def walk(self) -> Walk:
        return Walk(self.strides, self.slot.segment or sys.maxsize)


def merged(shape: Shape, shapes: Sequence[Shape], reduced: Sequence[int] = ()) -> Space:
    """Neighbouring axes become one where they are alike to the reduction and to every input."""
    padded = [(1,) * (len(shape) - len(each)) + each for each in shapes]
    extents: list[int] = []
    patterns: list[list[bool]] = []
    for axis, extent in enumerate(shape):
        pattern = [axis in reduced, *(each[axis] != 1 for each in padded)]
        if patterns and pattern == patterns[-1]:
            extents[-1] *= extent
        elif extent != 1:
            extents.append(extent)
            patterns.append(pattern)
    if not extents:
        return Space([1], [False], [[0] for _ in shapes])
    is_reduced, *moves = zip(*patterns, strict=True)
    return Space(extents, list(is_reduced), [strides_along(extents, each) for each in moves])


def strides_along(extents: Sequence[int], moves: Sequence[bool]) -> list[int]:
    """Of a dense array that has only the axes along which it moves."""
    own = [extent if moved else 1 for extent, moved in zip(extents, moves, strict=True)]
    return [
        stride * moved for stride, moved in zip(index_ranges.dense_strides(own), moves, strict=True)
    ]
