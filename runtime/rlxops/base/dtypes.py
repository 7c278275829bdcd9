"""The dtypes that ops take, and NumPy 2's rules for promoting them."""

import functools
import importlib
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from rlxops.errors import DTypeError

DType: TypeAlias = np.dtype[Any]

BOOL, INT8, INT64, UINT64 = map(np.dtype, ("bool", "int8", "int64", "uint64"))
INT32, UINT32 = map(np.dtype, ("int32", "uint32"))
FLOAT16, FLOAT32, FLOAT64 = map(np.dtype, ("float16", "float32", "float64"))
BFLOAT16_NAME = "bfloat16"
NAMES = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
    *("float16", BFLOAT16_NAME, "float32", "float64"),
)


@functools.lru_cache(maxsize=256)
def name_of(dtype: DType) -> str:
    """Cached, since NumPy works a dtype's name out anew each time."""
    return dtype.name


def supported(dtype: DType, what: str) -> DType:
    """The plain dtype: in native byte order, and with no metadata or fields."""
    if name_of(dtype) not in NAMES:
        raise DTypeError(f"{what} has dtype {dtype}; rlxops takes {', '.join(NAMES)}")
    return np.dtype(name_of(dtype))


def parse(dtype: Any) -> DType:
    if isinstance(dtype, str) and dtype == BFLOAT16_NAME:
        try:
            import ml_dtypes
        except ImportError as error:
            raise DTypeError("bfloat16 needs ml_dtypes: install rlxops[bfloat16]") from error
        dtype = ml_dtypes.bfloat16
    try:
        parsed = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError, OverflowError, KeyError) as error:
        raise DTypeError(f"{dtype!r} is not a dtype") from error
    return supported(parsed, "the result")


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def limits_of(dtype: DType) -> Any:
    """Of a float."""
    if name_of(dtype) != BFLOAT16_NAME:
        return np.finfo(dtype)
    return importlib.import_module("ml_dtypes").finfo(dtype)


def computed(dtype: DType) -> DType:
    """The 16-bit floats compute in float32, and round once."""
    return FLOAT32 if is_float(dtype) and dtype.itemsize == 2 else dtype


def element_of(dtype: DType) -> str:
    """The name that generated code has for the type that it computes in."""
    if is_float(dtype):
        return "f64" if dtype.itemsize == 8 else "f32"
    return "u32" if dtype.kind == "b" else f"{dtype.kind}{dtype.itemsize * 8}"


def of_element(element: str) -> DType:
    return BOOL if element == "bool" else np.dtype(f"{element[0]}{int(element[1:]) // 8}")


def float_for(dtype: DType) -> DType:
    """What `np.exp` gives."""
    return dtype if is_float(dtype) else np.promote_types(dtype, FLOAT16)


def _promote_two(a: DType, b: DType) -> DType:
    if a == b:
        return a
    # NumPy has no rules for bfloat16. These are the ones of its own arithmetic.
    for short, other in ((a, b), (b, a)):
        if name_of(short) == BFLOAT16_NAME:
            return short if other.itemsize == 1 else np.promote_types(FLOAT32, other)
    return np.promote_types(a, b)


def promote(dtypes: Iterable[DType]) -> DType:
    # Floats first: int8 and uint8 each fit float16, but their own promotion, int16, does not.
    return functools.reduce(_promote_two, sorted(dtypes, key=is_float, reverse=True))
