"""Finds the parts of a launch that can move 16 bytes at a time."""

import itertools
from collections.abc import Sequence

from rlxops_backends.kernels.description import (
    VECTOR_BYTES,
    WORD_BYTES,
    Kernel,
    Source,
    Wide,
    dtype_code,
)
from rlxops_backends.kernels.index_ranges import Box
from rlxops_backends.kernels.spaces import Placed


def pieces(
    kernel: Kernel,
    box: Box,
    inputs: Sequence[Placed],
    result: Placed,
    looped: Sequence[int] = (),
    edge: int = 0,
) -> list[tuple[Kernel, Box]]:
    """Each part of the box with its kernel. What fills no whole vector keeps the general one.

    An invocation also steps along the `looped` axes. No vector may hold both sides of `edge`,
    which counts from the box's start on its innermost axis.
    """
    wide = _widened(kernel, box, inputs, result, looped)
    if wide is None:
        return [(kernel, box)]
    immediates = tuple(index for index, each in enumerate(inputs) if each.slot.is_immediate)
    widened = kernel._replace(wide=wide, immediates=immediates)
    axis, lanes = box.axes[0], wide.lanes
    length = box.extents[axis]
    cuts = {0, length}
    for end in (edge, length):
        if 0 < end <= length and end % lanes:
            cuts |= {end // lanes * lanes, min(length, (end // lanes + 1) * lanes)}
    if length < lanes or (len(cuts) > 2 and wide.axes > 1):
        return [(kernel, box)]
    found = []
    for start, stop in itertools.pairwise(sorted(cuts)):
        is_whole = not stop % lanes and not (start < edge < stop and edge % lanes)
        found.append((widened if is_whole else kernel, box.part(axis, start, stop)))
    return found


def _widened(
    kernel: Kernel, box: Box, inputs: Sequence[Placed], result: Placed, looped: Sequence[int]
) -> Wide | None:
    term = kernel.term or kernel
    # A program's truths come from whatever it loads.
    elements = kernel.decoded if term.program and term.compares else (kernel.element, term.element)
    if not box.axes or set(elements) != {"f32"} or any(each.slot.counts for each in inputs):
        return None
    inner, *outer = box.axes
    moving = [each for each in inputs if each.strides[inner]]
    sizes = [each.slot.dtype.itemsize for each in moving]
    if not moving or max(sizes) > WORD_BYTES:
        return None
    # Bytes, such as a mask's, come in single words beside the floats' vectors.
    lanes = VECTOR_BYTES // min((size for size in sizes if size > 1), default=WORD_BYTES)
    for each in (*moving, result):
        _, first = each.slot.find(each.walk.offset(box.starts))
        steps = [first, *(each.strides[axis] for axis in (*outer, *looped))]
        if each.strides[inner] != 1 or not each.slot.is_aligned or any(s % lanes for s in steps):
            return None

    def source(each: Placed) -> Source:
        dtype = each.slot.dtype
        return Source(dtype_code(dtype), each.strides[inner] * lanes * dtype.itemsize)

    return Wide(lanes, len(box.axes), tuple(map(source, inputs)), source(result))
