"""The views that glu and prelu take of any library's array."""

import operator
from typing import Any

from rlxops.errors import AxisError, ShapeError


def halves(x: Any, axis: int) -> tuple[Any, Any]:
    shape = tuple(x.shape)
    if isinstance(axis, bool) or not hasattr(axis, "__index__"):
        raise AxisError(f"glu takes one axis, not {axis!r}")
    if not -len(shape) <= (axis := operator.index(axis)) < len(shape):
        raise AxisError(f"axis {axis} is out of range for shape {shape}")
    if shape[axis] % 2:
        raise ShapeError(f"glu halves axis {axis}, but its length is odd: {shape[axis]}")
    before, half = (slice(None),) * (axis % len(shape)), shape[axis] // 2
    return x[(*before, slice(half))], x[(*before, slice(half, None))]


def by_channel(weight: Any, x: Any) -> Any:
    shape, given = tuple(x.shape), tuple(weight.shape)
    channels = shape[1] if len(shape) > 1 else 1
    if given not in ((), (1,), (channels,)):
        raise ShapeError(
            f"weight has shape {given}, but prelu takes one slope, or one for each channel on "
            f"axis 1 of {shape}; sloped_relu broadcasts as NumPy does"
        )
    return weight.reshape((*given, *[1] * (len(shape) - 2))[: len(shape)])
