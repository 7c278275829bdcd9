"""Turns what a caller passes into arrays."""

import functools
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlxops.base.dtypes import (
    NAMES,
    DType,
    is_float,
    parse,
    supported,
)
from rlxops.base.labelled import check_stack
from rlxops.core.device_array import DeviceArray
from rlxops.errors import DTypeError, ScalarRangeError, ShapeError

Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = Array | DeviceArray
Shape: TypeAlias = tuple[int, ...]

# These belong to no other library.
PLAIN = frozenset((np.ndarray, DeviceArray, int, float, bool, list, type(None)))


def refuse_masked(value: object, name: str) -> None:
    # Nobody can hold a masked array without having imported its module.
    masked = sys.modules.get("numpy.ma")
    items = value if isinstance(value, list | tuple) else ()
    if masked and any(
        issubclass(kind, masked.MaskedArray) for kind in {type(value), *map(type, items)}
    ):
        raise DTypeError(f"{name} is a masked array, whose mask would be lost; fill it first")


def is_lazy(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def as_array(value: Any, name: str) -> Operand:
    if type(value) is not np.ndarray and not isinstance(value, DeviceArray):
        refuse_masked(value, name)
        if isinstance(value, list | tuple) and value and is_lazy(value[0]):
            raise DTypeError(f"{name} is a list of Dask arrays, which this would compute; stack it")
        if isinstance(value, list | tuple):
            check_stack(value, name)
        given = value
        try:
            value = np.asarray(value)
        except ValueError as error:
            raise ShapeError(f"{name} is not a regular array: {error}") from error
        except (TypeError, RuntimeError) as error:
            raise DTypeError(f"{name}, a {type(value).__name__}, is no array: {error}") from error
        if value.dtype == object and value.ndim == 0 and not isinstance(given, int):
            raise DTypeError(f"{name} is a {type(given).__name__} object, not an array or a number")
    supported(value.dtype, name)
    array: Operand = value
    return array


@functools.lru_cache(maxsize=256)
def dtype_named(text: str, name: str) -> DType:
    """For another library's dtype, which NumPy may not know."""
    if text not in NAMES:
        raise DTypeError(f"{name} has dtype {text}; rlxops takes {', '.join(NAMES)}")
    return parse(text)


def native_dtype(array: Operand) -> DType:
    return supported(array.dtype, "an array")


def scalar(value: float, dtype: DType) -> Array:
    try:
        return np.asarray(float(value) if is_float(dtype) else value, dtype)
    except OverflowError as error:
        shown = value if abs(value) < 10**40 else "this integer"
        raise ScalarRangeError(f"{shown} does not fit {dtype}, the dtype of this call") from error
