"""Reductions over axes."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from rlxops import _entry
from rlxops._call import Call
from rlxops.base.arguments import flag, is_sequence, whole_number
from rlxops.base.device_names import DeviceLike
from rlxops.base.dtypes import BOOL, FLOAT64, INT64, UINT64, DType, is_float, parse
from rlxops.base.ops import REDUCE, Op
from rlxops.core.operands import Operand, Shape, as_array, for_booleans, native_dtype
from rlxops.errors import AxisError, DTypeError, ShapeError
from rlxops_generated.opcodes import ReduceOp


def reduce(
    op: ReduceOp | str,
    x: ArrayLike,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
) -> Any:
    """Combines the elements along some axes, or all. The result has the dtype that NumPy gives."""
    return _entry.run(_plan, op, {"x": x}, (axis, keepdims, dtype), out, device)[0]


def _plan(op: object, operands: Mapping[str, Any], axis: Any, keepdims: Any, dtype: Any) -> Call:
    found, array = REDUCE.find(op), as_array(operands["x"], "x")
    axes, shape = reduced(found, array.shape, axis, keepdims)
    result = result_dtype(found, native_dtype(array), dtype)
    return Call("reduce", found, [array], result, result, (shape,), axes=axes)


def reduced(op: Op, shape: Shape, axis: Any, keepdims: Any) -> tuple[tuple[int, ...], Shape]:
    """The axes that go, and the result's shape."""
    axes, keeps = axes_of(axis, len(shape)), flag(keepdims, "keepdims")
    if not op.info.allows_empty and any(shape[index] == 0 for index in axes):
        raise ShapeError(f"the {op.name} of no elements is undefined: x has shape {shape}")
    return axes, tuple(
        1 if index in axes else extent
        for index, extent in enumerate(shape)
        if keeps or index not in axes
    )


def result_dtype(op: Op, given: DType, requested: DTypeLike | None = None) -> DType:
    if requested is not None:
        return _requested_dtype(op, given, requested)
    if is_float(given):
        return given
    if not op.info.takes_integers:
        return FLOAT64
    if op.info.widens:
        return UINT64 if given.kind == "u" else INT64
    return for_booleans(op) if given == BOOL else given


def _requested_dtype(op: Op, given: DType, requested: DTypeLike) -> DType:
    dtype = parse(requested)
    if is_float(dtype):
        return dtype
    if is_float(given):
        raise DTypeError(f"dtype={dtype} would truncate each {given} element; convert x first")
    if not op.info.takes_integers or (dtype == BOOL and result_dtype(op, given) != BOOL):
        raise DTypeError(f"the {op.name} of {given} elements cannot have dtype={dtype}")
    return dtype


def axes_of(axis: Any, ndim: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(ndim))
    given = [whole_number(item, "axis") for item in (axis if is_sequence(axis) else [axis])]
    for index in given:
        if not -ndim <= index < ndim:
            raise AxisError(f"axis {index} is out of range for an array with {ndim} axes")
    axes = sorted({index % ndim for index in given})
    if len(axes) < len(given):
        raise AxisError(f"axis={axis} names an axis twice")
    return tuple(axes)
