"""The values of pandas' objects as NumPy arrays, and the way back to nullable ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rlxops.base.dtypes import BOOL, FLOAT64, DType, computed, promote, supported
from rlxops.core.operands import Array


def dtypes(value: Any) -> list[Any]:
    return list(value.dtypes) if value.ndim == 2 else [value.dtype]


def _is_nullable(dtype: Any) -> bool:
    return hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf"


def numpy_dtypes(value: Any) -> list[Any]:
    """Each one once, in order. A nullable dtype gives that of its values."""
    return [d.numpy_dtype if _is_nullable(d) else d for d in dict.fromkeys(dtypes(value))]


def shared_dtype(value: Any, name: str) -> DType | None:
    """None where only pandas can tell, as for categories."""
    found = numpy_dtypes(value)
    if not found or not all(isinstance(dtype, np.dtype) for dtype in found):
        return None
    return promote(supported(dtype, name) for dtype in found)


def missing(value: Any) -> Array | None:
    """None if no column is nullable."""
    can_be = list(map(_is_nullable, dtypes(value)))
    return np.asarray(value.isna(), BOOL) & can_be if any(can_be) else None


def filled(value: Any, name: str, fill: int = 1) -> Array:
    """With a number in place of each missing value."""
    dtype = shared_dtype(value, name)
    if dtype is None or not any(map(_is_nullable, dtypes(value))):
        return np.asarray(value, dtype)
    if value.ndim == 2:
        return np.stack([filled(each, name, fill) for _, each in value.items()], 1, dtype=dtype)
    values: Array = value.to_numpy(dtype, na_value=dtype.type(fill))
    return values


def dense(value: Any, name: str) -> Array:
    """A missing value becomes NaN."""
    if not isinstance(value, pd.Series | pd.DataFrame | pd.Index):
        return np.asarray(value)
    values, gaps = filled(value, name), missing(value)
    if gaps is None or not gaps.any():
        return values
    return np.where(gaps, np.nan, values if values.dtype.kind == "f" else values.astype(FLOAT64))


def widened(values: Any) -> Any:
    """An Index and a nullable array have no 16-bit floats."""
    return values.astype(computed(values.dtype), copy=False)


def nullable(values: Array, unknown: Array, inputs: Sequence[Any]) -> Any:
    """Backed by Arrow if an input is. A frame comes as its columns."""
    values = widened(values)
    is_arrow = any(isinstance(dtype, pd.ArrowDtype) for each in inputs for dtype in dtypes(each))

    def column(numbers: Array, gaps: Array) -> Any:
        array = pd.array(numbers, f"{numbers.dtype}[pyarrow]" if is_arrow else None)
        array[gaps] = pd.NA
        return array

    if values.ndim == 1:
        return column(values, unknown)
    return dict(enumerate(map(column, values.T, unknown.T)))
