"""The axes that a reduction takes, and the dtype of its result."""

from rlxops.base.dtypes import BOOL, FLOAT64, INT8, INT64, UINT64, DType, is_float, parse
from rlxops.base.ops import Op
from rlxops.core.operands import Shape
from rlxops.errors import AxisError, DTypeError, ShapeError


def reduced(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> Shape:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)


def check_not_empty(op: Op, shape: Shape, axes: tuple[int, ...]) -> None:
    if not op.info.allows_empty and any(shape[index] == 0 for index in axes):
        raise ShapeError(f"the {op.name} of no elements is undefined: x has shape {shape}")


def result_dtype(op: Op, given: DType, requested: str | None = None) -> DType:
    if requested is not None:
        return _requested_dtype(op, given, requested)
    if is_float(given):
        return given
    if not op.info.takes_integers:
        return FLOAT64
    if op.info.widens:
        return UINT64 if given.kind == "u" else INT64
    if given == BOOL and op.info.booleans == "refuse":
        raise DTypeError(f"{op.name} is not defined on bool; convert to an integer dtype first")
    return INT8 if given == BOOL and op.info.booleans != "keep" else given


def _requested_dtype(op: Op, given: DType, requested: str) -> DType:
    dtype = parse(requested)
    if is_float(dtype):
        return dtype
    if is_float(given):
        raise DTypeError(f"dtype={dtype} would truncate each {given} element; convert x first")
    if not op.info.takes_integers or (dtype == BOOL and result_dtype(op, given) != BOOL):
        raise DTypeError(f"the {op.name} of {given} elements cannot have dtype={dtype}")
    return dtype


def axes_of(axis: int | tuple[int, ...] | None, ndim: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(ndim))
    given = axis if isinstance(axis, tuple) else (axis,)
    for index in given:
        if not -ndim <= index < ndim:
            raise AxisError(f"axis {index} is out of range for an array with {ndim} axes")
    axes = sorted({index % ndim for index in given})
    if len(axes) < len(given):
        raise AxisError(f"axis={axis} names an axis twice")
    return tuple(axes)
