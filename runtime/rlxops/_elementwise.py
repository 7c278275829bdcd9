"""The elementwise calls."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from rlxops import _entry, _short_way
from rlxops._call import Call
from rlxops._interop import labels
from rlxops.base.device_names import DeviceLike
from rlxops.base.dtypes import BOOL
from rlxops.base.ops import BINARY, COMPARE, UNARY
from rlxops.core.operands import Operand, Shape, broadcast, promoted
from rlxops.errors import ShapeError
from rlxops_generated.opcodes import Activation, BinaryOp, CmpOp

_TABLES = {"unary": UNARY, "binary": BINARY, "compare": COMPARE}


def _plan(given: object, operands: Mapping[str, Any], name: str, params: Mapping[str, Any]) -> Call:
    op = _TABLES[name.removesuffix("_backward")].find(given)
    inputs, dtype = promoted(op, operands, floats="dy" in operands)
    shape = broadcast({key: a.shape for key, a in zip(operands, inputs, strict=True)})
    result_dtype = BOOL if name == "compare" else dtype
    results = _gradient_shapes(inputs, shape) if name == "binary_backward" else (shape,)
    return Call(name, op, inputs, dtype, result_dtype, results, op.bind(params))


def _gradient_shapes(inputs: Sequence[Operand], shape: Shape) -> tuple[Shape, ...]:
    a, b, dy = (array.shape for array in inputs)
    if shape != (forward_shape := broadcast({"a": a, "b": b})):
        raise ShapeError(f"dy has shape {dy}, but the op's result has shape {forward_shape}")
    return a, b


def unary(
    op: Activation | str,
    x: ArrayLike,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
    **params: float,
) -> Any:
    """An activation of each element. Further keywords are the op's params."""
    if not params and (result := _short_way.unary(op, x, out, device)) is not None:
        return result
    return _entry.run(_plan, op, {"x": x}, ("unary", params), out, device)[0]


def binary(
    op: BinaryOp | str,
    a: ArrayLike,
    b: ArrayLike,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
    **params: float,
) -> Any:
    """A binary op of each pair of elements, with NumPy's broadcasting and promotion."""
    if not params and (result := _short_way.pair("binary", op, a, b, out, device)) is not None:
        return result
    return _entry.run(_plan, op, {"a": a, "b": b}, ("binary", params), out, device)[0]


def compare(
    op: CmpOp | str,
    a: ArrayLike,
    b: ArrayLike,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
    **params: float,
) -> Any:
    """A comparison of each pair of elements, as bools."""
    if not params and (result := _short_way.pair("compare", op, a, b, out, device)) is not None:
        return result
    return _entry.run(_plan, op, {"a": a, "b": b}, ("compare", params), out, device)[0]


def unary_backward(
    op: Activation | str,
    x: ArrayLike,
    dy: ArrayLike,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
    **params: float,
) -> Any:
    """dy times the activation's derivative at x."""
    return _entry.run(_plan, op, {"x": x, "dy": dy}, ("unary_backward", params), out, device)[0]


def binary_backward(
    op: BinaryOp | str,
    a: ArrayLike,
    b: ArrayLike,
    dy: ArrayLike,
    *,
    out: tuple[Operand | None, Operand | None] | None = None,
    device: DeviceLike = None,
    **params: float,
) -> tuple[Any, Any]:
    """The gradients (da, db), each summed over the axes along which its input was broadcast."""
    if out is None and labels.are_among(a, b, dy):

        def backward(dy: Any, given: Mapping[str, Any]) -> dict[str, Any]:
            found = binary_backward(
                op, given["a"], given["b"], dy, out=None, device=device, **params
            )
            return dict(zip(given, found, strict=True))

        inputs = {"a": a, "b": b}
        forward = functools.partial(_plan, op, name="binary", params=params)
        da, db = labels.gradients(forward, backward, inputs, dy).values()
        return da, db
    operands = {"a": a, "b": b, "dy": dy}
    da, db = _entry.run(_plan, op, operands, ("binary_backward", params), out, device)
    return da, db
