"""Reductions over sliding windows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from rlxops import _entry
from rlxops._call import Call, Window
from rlxops._reductions import result_dtype
from rlxops.base.arguments import flag, is_sequence, whole_number
from rlxops.base.device_names import DeviceLike
from rlxops.base.ops import REDUCE
from rlxops.core.operands import Operand, Shape, as_array, native_dtype
from rlxops.errors import ArgumentError, ShapeError
from rlxops_generated.opcodes import ReduceOp

_MAX_AXES = 3
_BATCH_AND_CHANNEL = 2
_LARGEST_SIZE = 2**56


def pool(
    op: ReduceOp | str,
    x: ArrayLike,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int | Sequence[int]] = 0,
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
) -> Any:
    """Combines the elements of each window. Output sizes and the mean's divisor follow PyTorch.

    A sequence `kernel` covers the last one to three axes, and an int all axes after N and C.
    """
    options = (kernel, stride, padding, dilation, ceil_mode, count_include_pad)
    return _entry.run(_plan, op, {"x": x}, options, out, device)[0]


def _plan(op: object, operands: Mapping[str, Any], *options: Any) -> Call:
    kernel, stride, padding, dilation, ceil_mode, count_include_pad = options
    found, array = REDUCE.find(op), as_array(operands["x"], "x")
    count = _axis_count(kernel, array.shape)
    kernels = _sizes(kernel, "kernel", count)
    strides = kernels if stride is None else _sizes(stride, "stride", count)
    befores, afters = zip(*map(_pad_pair, _per_axis(padding, "padding", count)), strict=True)
    dilations = _sizes(dilation, "dilation", count)
    windows = tuple(map(Window, kernels, strides, dilations, befores, afters))
    rounds_up, first = flag(ceil_mode, "ceil_mode"), array.ndim - count
    shape = array.shape[:first] + tuple(
        _window_count(window, array.shape[axis], axis, rounds_up)
        for axis, window in enumerate(windows, first)
    )
    dtype = result_dtype(found, native_dtype(array))
    counts_pad = flag(count_include_pad, "count_include_pad")
    return Call("pool", found, [array], dtype, dtype, (shape,), (), (), windows, counts_pad)


def _axis_count(kernel: Any, shape: Shape) -> int:
    if not is_sequence(kernel):
        if not 1 <= len(shape) - _BATCH_AND_CHANNEL <= _MAX_AXES:
            raise ShapeError(
                f"an int kernel covers the 1 to {_MAX_AXES} axes after N and C, but x has shape "
                f"{shape}; to pool its last axes, pass a sequence such as ({kernel},)"
            )
        return len(shape) - _BATCH_AND_CHANNEL
    if not 1 <= len(kernel) <= _MAX_AXES:
        raise ArgumentError(f"kernel must have 1 to {_MAX_AXES} sizes, not {len(kernel)}")
    if len(kernel) > len(shape):
        raise ShapeError(f"kernel has {len(kernel)} sizes, but x has shape {shape}")
    return len(kernel)


def _per_axis(value: Any, name: str, count: int) -> list[Any]:
    if not is_sequence(value):
        return [value] * count
    if len(value) != count:
        hint = "; a (before, after) pair goes inside a list" * (
            name == "padding" and len(value) == 2
        )
        raise ArgumentError(f"{name} has {len(value)} entries, but the kernel has {count}{hint}")
    return list(value)


def _size(value: Any, name: str, least: int) -> int:
    size = whole_number(value, name)
    if not least <= size <= _LARGEST_SIZE:
        raise ArgumentError(f"{name} must be from {least} to 2**56, not {size}")
    return size


def _sizes(value: Any, name: str, count: int) -> list[int]:
    return [_size(item, name, least=1) for item in _per_axis(value, name, count)]


def _pad_pair(item: Any) -> tuple[int, int]:
    if is_sequence(item) and len(item) != 2:
        raise ArgumentError(f"padding for one axis is an int or (before, after), not {item!r}")
    before, after = item if is_sequence(item) else (item, item)
    return _size(before, "padding", least=0), _size(after, "padding", least=0)


def _window_count(window: Window, length: int, axis: int, rounds_up: bool) -> int:
    kernel, stride, dilation, before, after = window
    span = (kernel - 1) * dilation + 1
    count = (length + before + after - span + (stride - 1) * rounds_up) // stride + 1
    if rounds_up and (count - 1) * stride >= length + before:
        count -= 1
    if count < 1:
        raise ShapeError(
            f"a window spans {span} elements, "
            f"but axis {axis} has {length + before + after} with its padding"
        )
    # A window that starts in the input holds its first tap. The others' first taps in the input
    # repeat with this period, and land inside it if it is as long as the dilation.
    period = 1 if dilation <= length else dilation // math.gcd(stride, dilation)
    for index in (count - 1, *range(min(count, period, length + 1))):
        start = index * stride - before
        first_inside = start if start >= 0 else start % dilation
        if first_inside >= min(length, start + span):
            raise ShapeError(
                f"window {index} on axis {axis} holds no input, only padding: {window}"
            )
    return count
