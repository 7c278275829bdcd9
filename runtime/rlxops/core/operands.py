"""Turns what a caller passes into arrays, and finds the dtype and shape that they share."""

import functools
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlxops.base.dtypes import (
    BOOL,
    INT8,
    INT64,
    NAMES,
    UINT64,
    DType,
    computed,
    is_float,
    parse,
    promote,
    supported,
)
from rlxops.base.ops import Op
from rlxops.base.promotion import NUMPY
from rlxops.core.device_array import DeviceArray
from rlxops.errors import DTypeError, ScalarRangeError, ShapeError

Array: TypeAlias = NDArray[Any]
Operand: TypeAlias = Array | DeviceArray
Shape: TypeAlias = tuple[int, ...]

# These belong to no other library.
PLAIN = frozenset((np.ndarray, DeviceArray, int, float, bool, list, type(None)))

# Beyond every integer dtype, and exact in float64.
_PAST_ALL_INTEGERS = 2.0**65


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
            from rlxops._interop import labels

            labels.check_stack(value, name)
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


def promoted(
    op: Op, given: Mapping[str, Any], *, floats: bool = False
) -> tuple[list[Operand], DType]:
    """The operands as arrays, and the dtype that the op computes them in. Only scalars are cast."""
    # A Python number adapts to the arrays beside it.
    weak = {name: value for name, value in given.items() if type(value) in (int, float)}
    if len(given) == 1:
        weak = {}
    arrays = {name: as_array(value, name) for name, value in given.items() if name not in weak}
    kinds = [NUMPY.kind_of(name, value) for name, value in (arrays | weak).items()]
    compares, dtype = op.family.kind == "compare", NUMPY.common(kinds)
    if floats or not op.info.takes_integers:
        dtype = NUMPY.for_floats(kinds)
    elif compares and not any(is_float(kind.dtype) for kind in kinds):
        scalars = {name: _exact_scalar(value, dtype) for name, value in weak.items()}
        arrays, weak = arrays | scalars, {}
        dtype = _comparable(list(map(native_dtype, arrays.values())))
    elif dtype == BOOL:
        dtype = for_booleans(op)
    # Beside a 16-bit float, a number is rounded only to be compared.
    held = dtype if compares else computed(dtype)
    arrays |= {name: scalar(value, held) for name, value in weak.items()}
    return [arrays[name] for name in given], dtype


def for_booleans(op: Op) -> DType:
    if op.info.booleans == "refuse":
        raise DTypeError(f"{op.name} is not defined on bool; convert to an integer dtype first")
    return BOOL if op.info.booleans == "keep" else INT8


def scalar(value: float, dtype: DType) -> Array:
    try:
        return np.asarray(float(value) if is_float(dtype) else value, dtype)
    except OverflowError as error:
        shown = value if abs(value) < 10**40 else "this integer"
        raise ScalarRangeError(f"{shown} does not fit {dtype}, the dtype of this call") from error


def _exact_scalar(value: float, dtype: DType) -> Array:
    """As in NumPy, any Python integer compares with any integer array."""
    for holder in (dtype, INT64, UINT64):
        if np.iinfo(holder).min <= value <= np.iinfo(holder).max:
            return np.asarray(value, holder)
    return np.asarray(_PAST_ALL_INTEGERS if value > 0 else -_PAST_ALL_INTEGERS)


def _comparable(dtypes: Sequence[DType]) -> DType:
    dtype = promote(dtypes)
    # A signed integer and a uint64 promote to float64, which would round both.
    return INT64 if is_float(dtype) and not any(map(is_float, dtypes)) else dtype


def broadcast(shapes: Mapping[str, Shape]) -> Shape:
    # Not np.broadcast_shapes, which stops at 32 axes.
    result = [1] * max(map(len, shapes.values()))
    for shape in shapes.values():
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " and ".join(f"{name} {shape}" for name, shape in shapes.items())
                raise ShapeError(f"cannot broadcast {listed}")
    return tuple(result)
