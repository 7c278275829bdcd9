"""Finds how each array of a launch can be moved, 16 bytes at a time where that is possible."""

from collections.abc import Iterable, Sequence

from rlxops.base.dtypes import DType
from rlxops_backends.kernels import index_ranges
from rlxops_backends.kernels.description import (
    VECTOR_BYTES,
    WORD_BYTES,
    Kernel,
    Source,
    Way,
    Wide,
    dtype_code,
)
from rlxops_backends.kernels.index_ranges import Box
from rlxops_backends.kernels.spaces import Placed


def lanes_for(dtypes: Iterable[DType]) -> int:
    """The elements in a run. Bytes, such as a mask's, come in single words beside wider ones."""
    sizes = [dtype.itemsize for dtype in dtypes] or [WORD_BYTES]
    filling = VECTOR_BYTES // min((size for size in sizes if size > 1), default=1)
    return max(min(filling, 2 * VECTOR_BYTES // max(sizes)), WORD_BYTES // min(sizes))


def _way(array: Placed, box: Box, run: int, step: int, skew: int, others: Iterable[int]) -> Way:
    """A run's elements are `step` apart, and the runs start any number of `others` apart."""
    if array.slot.counts:
        return "index"
    if not step:
        return "same"
    _, first = array.slot.find(array.offset(box.starts))
    size = array.slot.dtype.itemsize
    fills_words = run > 1 and size < VECTOR_BYTES and run * size >= WORD_BYTES
    is_aligned = not any(each % run for each in (first - skew, *others))
    return "vector" if step == 1 and fills_words and is_aligned else "each"


def way_along(array: Placed, box: Box, axis: int, run: int) -> Way:
    """For runs that start on a multiple of their length, along one axis."""
    others = [array.strides[each] for each in box.axes if each != axis]
    return _way(array, box, run, array.strides[axis], 0, others)


def way_in_order(array: Placed, box: Box, lanes: int, skew: int, moves: Sequence[int] = ()) -> Way:
    """For runs in the order of the box's elements. The kernel may also add any of `moves`."""
    strides = [array.strides[axis] for axis in box.axes]
    dense = index_ranges.dense_strides(box.extents)
    if not any(strides) or strides == [dense[axis] for axis in box.axes]:
        return _way(array, box, lanes, any(strides), skew, moves)
    if skew or box.extents[box.axes[0]] % lanes:
        # A run may go on in the next row.
        return "index" if array.slot.counts else "each"
    return _way(array, box, lanes, strides[0], 0, [*strides[1:], *moves])


def widened(
    kernel: Kernel,
    box: Box,
    inputs: Sequence[Placed],
    ways: Sequence[Way],
    result: Placed,
    lanes: int,
    run: int = 1,
    has_teams: bool = False,
) -> Kernel:
    sources = tuple(map(Source, (dtype_code(each.slot.dtype) for each in inputs), ways))
    written = Source(dtype_code(result.slot.dtype), "vector")
    return kernel._replace(
        wide=Wide(lanes, len(box.axes), sources, written, run, has_teams),
        immediates=tuple(index for index, each in enumerate(inputs) if each.slot.is_scalar),
    )
