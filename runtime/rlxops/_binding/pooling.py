"""From the arguments of a pool to its windows, and to the shape of its result."""

import math
from typing import Any

from rlxops.base.arguments import flag, is_sequence, whole_number
from rlxops.core.bound import Reduction, Window
from rlxops.core.operands import Shape
from rlxops.errors import ArgumentError, ShapeError
from rlxops_codegen.program.nodes import COUNTS, SPREAD, TAPS

_MAX_AXES = 3
_BATCH_AND_CHANNEL = 2
_LARGEST_SIZE = 2**56


def checked(*options: Any) -> tuple[Any, ...]:
    """As far as that needs no shape. What comes back is made of whole numbers and tuples."""
    kernel, stride, padding, dilation, ceil_mode, count_include_pad = options
    if is_sequence(kernel) and not 1 <= len(kernel) <= _MAX_AXES:
        raise ArgumentError(f"kernel must have 1 to {_MAX_AXES} sizes, not {len(kernel)}")
    return (
        _sizes(kernel, "kernel"),
        _sizes(kernel if stride is None else stride, "stride"),
        tuple(map(_pad_pair, padding))
        if is_sequence(padding)
        else _size(padding, "padding", least=0),
        _sizes(dilation, "dilation"),
        flag(ceil_mode, "ceil_mode"),
        flag(count_include_pad, "count_include_pad"),
    )


def pooled(op: str, shape: Shape, *options: Any) -> tuple[Reduction, Shape]:
    """For options that have been `checked`."""
    kernel, stride, padding, dilation, rounds_up, counts_pad = options
    count = _axis_count(kernel, shape)
    befores, afters = zip(*map(_pad_pair, _per_axis(padding, "padding", count)), strict=True)
    named = {"kernel": kernel, "stride": stride, "dilation": dilation}
    sizes = (_per_axis(value, name, count) for name, value in named.items())
    windows, first = tuple(map(Window, *sizes, befores, afters)), len(shape) - count
    counts = (
        _window_count(w, shape[axis], axis, rounds_up) for axis, w in enumerate(windows, first)
    )
    return Reduction(op, (), windows, counts_pad), (*shape[:first], *counts)


def gathered(pool: Reduction, gather: str, shape: Shape, result: Shape) -> Shape:
    """The shape of a gather, from those of the pool's operand and result."""
    count = len(pool.windows)
    if gather == TAPS:
        return (*result, math.prod(map(Window.taps_in, pool.windows, shape[-count:])))
    return {SPREAD: shape, COUNTS: result[-count:]}.get(gather, result)


def _axis_count(kernel: Any, shape: Shape) -> int:
    if not is_sequence(kernel):
        if not 1 <= len(shape) - _BATCH_AND_CHANNEL <= _MAX_AXES:
            raise ShapeError(
                f"an int kernel covers the 1 to {_MAX_AXES} axes after N and C, but x has shape "
                f"{shape}; to pool its last axes, pass a sequence such as ({kernel},)"
            )
        return len(shape) - _BATCH_AND_CHANNEL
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


def _sizes(value: Any, name: str) -> int | tuple[int, ...]:
    if is_sequence(value):
        return tuple(_size(item, name, least=1) for item in value)
    return _size(value, name, least=1)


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
