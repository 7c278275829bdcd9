"""The elementwise calls."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from rlxops import _dispatch, _operands, _short_way
from rlxops._call import Call
from rlxops._device_names import DeviceLike
from rlxops._dtypes import BOOL
from rlxops._operands import Operand
from rlxops._ops import BINARY, COMPARE, UNARY, Op
from rlxops.errors import ShapeError
from rlxops_generated.opcodes import Activation, BinaryOp, CmpOp


def _plan(name: str, op: Op, operands: Mapping[str, Any], params: Mapping[str, float]) -> Call:
    inputs, dtype = _operands.promoted(op, operands, floats="dy" in operands)
    shape = _operands.broadcast({key: a.shape for key, a in zip(operands, inputs, strict=True)})
    result_dtype = BOOL if name == "compare" else dtype
    return Call(name, op, inputs, dtype, result_dtype, (shape,), op.bind(params))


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
    return _dispatch.run(_plan("unary", UNARY.find(op), {"x": x}, params), out, device)[0]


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
    call = _plan("binary", BINARY.find(op), {"a": a, "b": b}, params)
    return _dispatch.run(call, out, device)[0]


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
    call = _plan("compare", COMPARE.find(op), {"a": a, "b": b}, params)
    return _dispatch.run(call, out, device)[0]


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
    call = _plan("unary_backward", UNARY.find(op), {"x": x, "dy": dy}, params)
    return _dispatch.run(call, out, device)[0]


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
    call = _plan("binary_backward", BINARY.find(op), {"a": a, "b": b, "dy": dy}, params)
    shapes = [array.shape for array in call.inputs]
    forward_shape = _operands.broadcast({"a": shapes[0], "b": shapes[1]})
    if call.result_shapes != (forward_shape,):
        raise ShapeError(f"dy has shape {shapes[2]}, but the op's result has shape {forward_shape}")
    da, db = _dispatch.run(call._replace(result_shapes=(shapes[0], shapes[1])), out, device)
    return da, db
