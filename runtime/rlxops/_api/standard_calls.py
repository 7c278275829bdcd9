"""Functions of NumPy and PyTorch that are an operator, or an op with its arguments arranged."""

from typing import Any

import numpy as np

from rlxops._api import user_code
from rlxops._api.traces import Traced
from rlxops._interop import labels
from rlxops.base import arranging
from rlxops.base.device_names import DeviceLike
from rlxops.base.dtypes import FLOAT64, NAMES, DType, is_float, limits_of, parse, promote
from rlxops.base.promotion import is_number
from rlxops.core.operands import as_array
from rlxops.errors import ArgumentError, DTypeError
from rlxops_generated import functions

__all__ = ["bitwise_invert", "divide", "glu", "invert", "nextafter", "prelu", "true_divide"]


def divide(a: Any, b: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
    """a / b. Unlike `div`, it gives floats for integers."""
    return user_code.fuse_built_ins("a / b")(a, b, out=out, device=device)


def invert(x: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
    """~x: each bit of an integer turned, or the opposite of a truth."""
    return user_code.fuse_built_ins("~x")(x, out=out, device=device)


true_divide, bitwise_invert = divide, invert


def nextafter(a: Any, b: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
    """The float next to a on the side of b, in the dtype of the result."""
    given = {name: v for name, v in (("a", a), ("b", b)) if not is_number(v)}
    limits = limits_of(promote([_float_of(v, name) for name, v in given.items()] or [FLOAT64]))
    eps, least, most = map(float, (limits.eps, limits.smallest_subnormal, limits.max))
    return functions.step_toward(a, b, eps, least, most, out=out, device=device)


def _float_of(value: Any, name: str) -> DType:
    dtype = getattr(
        as_array(value, name) if isinstance(value, list | tuple) else value, "dtype", ""
    )
    # Other libraries put their own name in front.
    spelled = dtype.name if isinstance(dtype, np.dtype) else str(dtype).rpartition(".")[2].lower()
    if spelled not in NAMES or not is_float(found := parse(spelled)):
        has = f"is {spelled}" if spelled else "has no one dtype"
        raise DTypeError(f"nextafter steps in the dtype of an array of floats, but {name} {has}")
    return found


def glu(x: Any, axis: int = -1, *, out: Any = None, device: DeviceLike = None) -> Any:
    """The first half of x along the axis, times the sigmoid of the second half."""
    first, second = arranging.halves(_shaped(x, "x", "sigmoid_gate"), axis)
    return functions.sigmoid_gate(first, second, out=out, device=device)


def prelu(x: Any, weight: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
    """x where it is positive, and weight * x elsewhere. As in PyTorch, channels are on axis 1."""
    if not is_number(weight):
        x = x if labels.are_among(x) else _shaped(x, "x", "sloped_relu")
        weight = arranging.by_channel(_shaped(weight, "weight", "sloped_relu"), x)
    return functions.sloped_relu(x, weight, out=out, device=device)


def _shaped(value: Any, name: str, op: str) -> Any:
    if labels.are_among(value):
        raise ArgumentError(
            f"{name} is taken apart by position, so it can have no labels; "
            f"pass {name}.to_numpy(), or call {op}"
        )
    if isinstance(value, Traced):
        raise ArgumentError(f"{name} is traced, and so has no shape yet; call {op}")
    return value if hasattr(value, "shape") else as_array(value, name)
