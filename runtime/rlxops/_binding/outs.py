"""Checks `out=`, and keeps a result from replacing an input that is still to be read."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops.base.dtypes import DType, name_of
from rlxops.core.bound import Bound
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, Shape, refuse_masked
from rlxops.errors import ArgumentError, DTypeError, ShapeError

# Past this much effort, two arrays are taken to overlap.
_OVERLAP_WORK: Any = 1000


def matched(bound: Bound, out: object) -> list[Any]:
    """One entry for each result; None where it needs a new array."""
    count = bound.result_count
    given: list[Any] = list(out) if isinstance(out, tuple | list) and count > 1 else [out]
    if len(given) != count:
        name = bound.work.call if bound.work.op else bound.work.label
        raise ArgumentError(f"{name} has {count} results, so out must be a tuple of {count}")
    for array, slot in zip(given, bound.results, strict=True):
        if array is not None:
            _check(array, *slot)
    return given


def checked(bound: Bound, out: object) -> list[Any]:
    given = matched(bound, out)
    for a, b in itertools.combinations([each for each in given if each is not None], 2):
        if a is b or _overlap(_memory(a), _memory(b)):
            raise ArgumentError("two arrays of out overlap")
    return given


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


def _memory(value: Any) -> Any:
    return value.storage if isinstance(value, DeviceArray) else value


def _overlap(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray):
        return isinstance(b, np.ndarray) and np.may_share_memory(a, b, max_work=_OVERLAP_WORK)
    return bool(a.overlaps(b))


def _coincide(a: Array, b: Array) -> bool:
    def layout(array: Array) -> tuple[object, ...]:
        return array.__array_interface__["data"][0], array.shape, array.strides, array.itemsize

    return a is b or layout(a) == layout(b)


def writable(bound: Bound, inputs: Sequence[Any], outs: Sequence[Any]) -> list[Any]:
    """The outs, with None for each that must wait until the call has ended."""
    safe, read = list(outs), list[Any]()
    for each in reversed(bound.passes):
        own = [_memory(inputs[view.slot]) for view in each.inputs if view.slot < len(inputs)]
        for view in each.outputs:
            place = view.slot - bound.input_count
            if place < len(outs) and (out := _memory(outs[place])) is not None:
                # On the host, an elementwise pass reads each element before it writes that place.
                may_replace = each.reduction is None and isinstance(out, np.ndarray)
                if any(_overlap(out, array) for array in read) or any(
                    _overlap(out, array) and not (may_replace and _coincide(out, array))
                    for array in own
                ):
                    safe[place] = None
        read += own
    return safe


def delivered(result: Any, out: Any) -> Any:
    if out is None or result is out:
        return result
    target, values = _memory(out), _memory(result)
    if isinstance(target, np.ndarray):
        np.copyto(target, values)
    else:
        out.storage = target.replaced_by(values)
    return out
