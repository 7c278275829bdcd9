"""The true values of reductions and pools. Both gather groups of elements and fold each one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlxops_codegen.model import Op
from rlxops_tools.verify.oracle.elementwise import Oracle

_NUDGE = 2.0**-30


class Groups(NamedTuple):
    """The last axis runs over what one result combines, and the others are the result's shape."""

    values: NDArray[Any]
    # False for padding.
    present: NDArray[np.bool_]
    # What `finish` is given as the count.
    counts: NDArray[Any]


class Window(NamedTuple):
    kernel: int
    stride: int
    padding: tuple[int, int] = (0, 0)
    dilation: int = 1


def along_axes(x: NDArray[Any], axes: Sequence[int]) -> Groups:
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    shape, length = [x.shape[axis] for axis in kept], math.prod(x.shape[axis] for axis in axes)
    values = x.transpose(*kept, *axes).reshape(*shape, length)
    return Groups(values, np.ones(values.shape, bool), np.full(shape, length))


def in_windows(
    x: NDArray[Any], windows: Sequence[Window], ceil_mode: bool, count_include_pad: bool
) -> Groups:
    """The windows cover the last axes."""
    count = len(windows)
    indices: list[Any] = [...]
    present: Any = True
    counted: Any = True
    for axis, (window, length) in enumerate(zip(windows, x.shape[-count:], strict=True)):
        taps = _taps(window, length, ceil_mode)
        layout = [1] * (2 * count)
        layout[axis], layout[count + axis] = taps.shape
        taps = taps.reshape(layout)
        inside = (taps >= 0) & (taps < length)
        present = present & inside
        counted = counted & (taps < length + window.padding[1] if count_include_pad else inside)
        indices.append(np.clip(taps, 0, length - 1))
    values = x[tuple(indices)]
    shape = (*values.shape[:-count], math.prod(values.shape[-count:]))
    present, counted = (np.broadcast_to(m, values.shape).reshape(shape) for m in (present, counted))
    return Groups(values.reshape(shape), present, counted.sum(axis=-1))


def _taps(window: Window, length: int, ceil_mode: bool) -> NDArray[Any]:
    """The coordinates that each window reads, one window to a row."""
    before, after = window.padding
    offsets = np.arange(window.kernel) * window.dilation
    last_whole = length + after - 1 - int(offsets[-1])
    starts = list(range(-before, last_whole + 1, window.stride))
    # As in PyTorch, one more window may overhang the end if it starts before the end's padding.
    following = -before + len(starts) * window.stride
    if ceil_mode and following < min(length, last_whole + window.stride):
        starts.append(following)
    return np.add.outer(starts, offsets)


def fold(oracle: Oracle, op: Op, groups: Groups) -> NDArray[Any]:
    """Exact for integers. Floats are joined pairwise in float64, so the error barely grows."""
    assert op.reduction is not None
    totals, start = groups.values, op.reduction.start
    is_whole = totals.dtype.kind in "iu"
    if is_whole:
        limits = np.iinfo(totals.dtype)
        start = int(min(max(start, limits.min), limits.max))
    else:
        totals = totals.astype(np.float64)
    filler = np.full((*totals.shape[:-1], 1), start, totals.dtype)
    totals = np.concatenate([filler, np.where(groups.present, totals, filler)], axis=-1)
    while totals.shape[-1] > 1:
        half = totals.shape[-1] // 2
        pair = [totals[..., :half], totals[..., half : 2 * half]]
        joined = (
            oracle.integers(op.function, pair) if is_whole else oracle.screen(op.function, pair)[0]
        )
        totals = np.concatenate([joined, totals[..., 2 * half :]], axis=-1)
    if op.reduction.finish:
        return oracle.screen(op.reduction.finish, [totals[..., 0], groups.counts]).values
    return totals[..., 0]


def magnitudes(oracle: Oracle, op: Op, groups: Groups) -> NDArray[np.float64]:
    """How far each result moves when every element's magnitude grows by the same small share.

    For a sum that is the sum of the magnitudes, and for a product of n elements n times its own.
    """
    sizes = np.abs(groups.values.astype(np.float64))
    both = np.stack([sizes, sizes * (1 + _NUDGE)])
    with np.errstate(all="ignore"):
        plain, nudged = fold(oracle, op, groups._replace(values=both))
        return np.asarray(np.abs(nudged - plain) / _NUDGE)
