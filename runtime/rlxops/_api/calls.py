"""The calls of the built-in ops."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from rlxops._api.entry import call, outcome
from rlxops._api.requests import request_for
from rlxops._binding.bind import Outcome
from rlxops._interop import labels
from rlxops.base.device_names import DeviceLike
from rlxops.base.ops import BINARY, TABLES, behind_keywords
from rlxops.core.built_in import built_in
from rlxops.core.operands import Operand
from rlxops.errors import ArgumentError
from rlxops_generated.opcodes import (
    Activation,
    BinaryOp,
    CmpOp,
    ElementaryOp,
    PairOp,
    ReduceOp,
    UnitOp,
)


def _elementwise(
    kind: str, op: object, params: Mapping[str, Any], out: Any, device: DeviceLike, *arrays: Any
) -> Any:
    name, values = _bound(kind, op, params)
    return call(request_for, (kind, name), out, device, *arrays, *values)


def _bound(kind: str, op: object, params: Mapping[str, Any]) -> tuple[str, tuple[float, ...]]:
    found = TABLES[kind].find(op)
    if params and (offered := built_in().spec.project.keywords.get(found.name)):
        name, params = behind_keywords(found.name, offered, params)
        found = TABLES[kind].find(name)
    return found.name, found.bind(params) if params or found.info.params else ()


def meant(op: str, /, **keywords: Any) -> tuple[tuple[str, str], tuple[float, ...]]:
    """The options of the request that a unary op's keywords choose, and the params for that."""
    name, values = _bound("unary", op, keywords)
    return ("unary", name), values


def not_a_reduction(op: str, unknown: Mapping[str, Any]) -> Exception:
    """For a binary op that has the name of a reduction, and was called like one."""
    if strange := sorted(unknown.keys() - {"axis", "keepdims", "dim", "keepdim"}):
        return ArgumentError(f"{op} has no param '{strange[0]}'")
    return ArgumentError(f"{op} takes two arrays; along an axis of one, use reduce_{op}(x, axis)")


def unary(
    op: Activation | ElementaryOp | UnitOp | str,
    x: ArrayLike,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
    **params: float,
) -> Any:
    """An activation of each element. Further keywords are the op's params."""
    return _elementwise("unary", op, params, out, device, x)


def binary(
    op: BinaryOp | PairOp | str,
    a: ArrayLike,
    b: ArrayLike,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
    **params: float,
) -> Any:
    """A binary op of each pair of elements, with NumPy's broadcasting and promotion."""
    return _elementwise("binary", op, params, out, device, a, b)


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
    return _elementwise("compare", op, params, out, device, a, b)


def unary_backward(
    op: Activation | ElementaryOp | UnitOp | str,
    x: ArrayLike,
    dy: ArrayLike,
    *,
    out: Operand | None = None,
    device: DeviceLike = None,
    **params: float,
) -> Any:
    """dy times the activation's derivative at x."""
    return _elementwise("unary_backward", op, params, out, device, x, dy)


def binary_backward(
    op: BinaryOp | PairOp | str,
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
        defaults = BINARY.find(op).info.params

        def forward(given: Mapping[str, Any]) -> Outcome:
            return outcome(request_for("binary", op), {**given, **defaults})

        da, db = labels.gradients(
            request_for("binary", op).program, forward, backward, inputs, dy
        ).values()
    else:
        da, db = _elementwise("binary_backward", op, params, out, device, a, b, dy)
    return da, db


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
    return call(request_for, ("reduce", op, axis, keepdims, dtype), out, device, x)


def pool(
    op: ReduceOp | str,
    x: ArrayLike,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int | Sequence[int]] = 0,
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    *,
    return_indices: bool = False,
    out: Operand | tuple[Operand | None, Operand | None] | None = None,
    device: DeviceLike = None,
) -> Any:
    """Combines the elements of each window. Output sizes and the mean's divisor follow PyTorch.

    A sequence `kernel` covers the last one to three axes, and an int all axes after N and C.
    With `return_indices`, a max or a min also gives each result's flat place in those axes.
    """
    windows = (kernel, stride, padding, dilation, ceil_mode, count_include_pad)
    return call(request_for, ("pool", op, *windows, return_indices), out, device, x)
