"""Checks `out=`, and makes new output arrays."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops._call import Call
from rlxops.base.dtypes import DType, name_of
from rlxops.core import native
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, Shape, refuse_masked
from rlxops.errors import ArgumentError, DTypeError, OutOfMemoryError, ShapeError

# Smaller blocks are recycled well enough by malloc.
POOLED_FROM_BYTES = 1 << 20
# Past this much effort, two arrays are taken to overlap.
_OVERLAP_WORK: Any = 1000


def checked(call: Call, out: object) -> list[Any]:
    """One entry for each result of the call; None where it needs a new array."""
    count = len(call.result_shapes)
    if out is None:
        return [None] * count
    given: list[Any] = list(out) if isinstance(out, tuple | list) and count > 1 else [out]
    if len(given) != count:
        raise ArgumentError(f"{call.name} has {count} results, so out must be a tuple of {count}")
    for array, shape in zip(given, call.result_shapes, strict=True):
        if array is not None:
            _check(array, shape, call.result_dtype)
    if count > 1 and given[0] is not None and (given[0] is given[1] or _outs_overlap(given)):
        raise ArgumentError("the two arrays of out overlap")
    return given


def _outs_overlap(outs: Sequence[Any]) -> bool:
    a, b = (out.storage if isinstance(out, DeviceArray) else out for out in outs)
    if isinstance(a, np.ndarray):
        return isinstance(b, np.ndarray) and overlap(a, b)
    return bool(a.overlaps(b))


def _check(out: object, shape: Shape, dtype: DType) -> None:
    refuse_masked(out, "out")
    if not isinstance(out, np.ndarray | DeviceArray):
        raise ArgumentError(f"out must be an array, not {type(out).__name__}")
    if out.shape != shape:
        raise ShapeError(f"out has shape {out.shape}, but the result has shape {shape}")
    if name_of(out.dtype) != name_of(dtype):
        raise DTypeError(f"out has dtype {out.dtype}, but the result has dtype {dtype}")
    if isinstance(out, DeviceArray):
        return
    if not out.flags.writeable:
        raise ArgumentError("out is read-only")
    if not out.flags.forc and _repeats_elements(out):
        raise ArgumentError("out overlaps itself: several of its elements share memory")


def _repeats_elements(array: Array) -> bool:
    axes = sorted((abs(s), n) for s, n in zip(array.strides, array.shape, strict=True) if n > 1)
    reach = array.itemsize
    for stride, extent in axes:
        if stride < reach:
            # Interleaved axes. Two elements that collide differ first on some axis.
            heads = [array[(0,) * axis] for axis in range(array.ndim)]
            return any(np.shares_memory(head[:1], head[1:]) for head in heads)
        reach += stride * (extent - 1)
    return False


def overlap(a: Array, b: Array) -> bool:
    return np.may_share_memory(a, b, max_work=_OVERLAP_WORK)


def empty(shape: Shape, dtype: DType, models: Sequence[Array] = ()) -> Array:
    """A new array. Its axes lie in memory like those of the first model that has its shape."""
    size = math.prod(shape) * dtype.itemsize
    model = next((array for array in models if array.shape == shape), None)
    if model is not None and model.ndim > 1 and not model.flags.c_contiguous and all(model.strides):
        order = sorted(range(len(shape)), key=lambda axis: -abs(model.strides[axis]))
        return empty(tuple(shape[axis] for axis in order), dtype).transpose(np.argsort(order))
    if size >= POOLED_FROM_BYTES:
        return np.ndarray(shape, dtype, native.library().allocate(size))
    try:
        return np.empty(shape, dtype)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(f"cannot make an array of shape {shape}: {error}") from error


def maker(shape: Shape, dtype: DType) -> Callable[[], Array]:
    """A quicker `empty`, for a shape that it has made before."""
    size, allocate = math.prod(shape) * dtype.itemsize, native.library().allocate
    if size < POOLED_FROM_BYTES:
        return functools.partial(np.empty, shape, dtype)
    return lambda: np.ndarray(shape, dtype, allocate(size))
