"""The dtypes that parity tries, and how their values are measured and shown."""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlxops_tools.verify.oracle.extras import require

Array: TypeAlias = NDArray[Any]

FLOATS = ("float32", "float64", "float16", "bfloat16")
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
NAMES = (*FLOATS, *INTEGERS, "bool")


@functools.cache
def dtype_of(name: str) -> np.dtype[Any]:
    return np.dtype(require("ml_dtypes").bfloat16 if name == "bfloat16" else name)


@functools.cache
def limits_of(name: str) -> Any:
    return (require("ml_dtypes") if name == "bfloat16" else np).finfo(dtype_of(name))


def bits_of(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def widened(values: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64)


def rounded(values: Any, name: str) -> Array:
    """As a kernel rounds: the 16-bit floats are computed in float32."""
    with np.errstate(all="ignore"):
        computed = np.asarray(values, np.float64 if name == "float64" else np.float32)
        return computed.astype(dtype_of(name))


def spacing(values: Array, name: str) -> Array:
    """One ULP at each float64 value: the gap between the type's numbers in that value's binade."""
    limits = limits_of(name)
    sizes = np.clip(np.abs(values), float(limits.smallest_normal), float(limits.max))
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1] - 1 - limits.nmant))


def shown(value: Any) -> str:
    """The shortest text that reads back as the same value."""
    return str(np.float32(value) if value.dtype.name == "bfloat16" else value)


def comparable(values: Array) -> Array:
    """Bools as their bytes, since any byte but 0 and 1 would pass for True."""
    return bits_of(values) if values.dtype == bool else values


def differ(a: Array, b: Array) -> Array:
    """Where the bits differ. Any NaN equals any NaN."""
    if a.dtype != b.dtype:
        return np.ones(a.shape, bool)
    with np.errstate(invalid="ignore"):
        return np.asarray((bits_of(a) != bits_of(b)) & ~(np.isnan(a) & np.isnan(b)))
