"""Cuts an index space into boxes that each fit one launch."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Walk(NamedTuple):
    """How an array's offset follows from the index. No box crosses a multiple of `segment`."""

    strides: Sequence[int]
    segment: int

    def offset(self, index: Sequence[int]) -> int:
        return sum(place * stride for place, stride in zip(index, self.strides, strict=False))


class Box(NamedTuple):
    starts: tuple[int, ...]
    extents: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.extents)

    @property
    def axes(self) -> list[int]:
        """Those that a kernel walks, in its order: from the innermost."""
        return [axis for axis in reversed(range(len(self.extents))) if self.extents[axis] > 1]

    def part(self, axis: int, start: int, stop: int) -> "Box":
        starts, extents = list(self.starts), list(self.extents)
        starts[axis], extents[axis] = starts[axis] + start, stop - start
        return Box(tuple(starts), tuple(extents))


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def split(
    shape: Sequence[int],
    walks: Sequence[Walk],
    most_size: int,
    most_axes: int,
    fixed: tuple[int, ...] = (),
) -> Iterator[Box]:
    """In order. Each box is a contiguous part of a dense array of this shape."""
    axis, position = len(fixed), 0
    inner = tuple(shape[axis + 1 :])
    if 0 in inner:
        return
    last_in_row = [extent - 1 for extent in inner]
    while position < shape[axis]:
        rows = min(shape[axis] - position, most_size // math.prod(inner))
        for walk in walks:
            first = walk.offset((*fixed, position))
            last = walk.offset((*fixed, position, *last_in_row))
            room = (first // walk.segment + 1) * walk.segment - 1 - last
            if room < 0 or walk.strides[axis]:
                rows = min(rows, 0 if room < 0 else room // walk.strides[axis] + 1)
        if rows and len(inner) < most_axes:
            yield Box((*fixed, position, *[0] * len(inner)), (*[1] * axis, rows, *inner))
            position += rows
        else:
            yield from split(shape, walks, most_size, most_axes, (*fixed, position))
            position += 1
