"""Runs a call on the native library."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops import _outputs
from rlxops._call import Call
from rlxops.base.dtypes import name_of
from rlxops.base.totals import TOTAL, part_of
from rlxops.core import native
from rlxops.core.operands import Array, Shape

_ELEMENTWISE = ("unary", "unary_backward", "binary", "compare")


def run(call: Call, outs: Sequence[Array | None]) -> list[Array]:
    if call.part:
        [totals] = run(call._replace(result_dtype=TOTAL, part=""), [None])
        return [part_of(totals, call.part, call.result_dtype)]
    targets = [
        out if out is not None and _is_safe(call, out) else _new_result(call, shape)
        for out, shape in zip(outs, call.result_shapes, strict=True)
    ]
    _launch(call, targets)
    for out, target in zip(outs, targets, strict=True):
        if out is not None and out is not target:
            np.copyto(out, target)
    return [target if out is None else out for out, target in zip(outs, targets, strict=True)]


def _new_result(call: Call, shape: tuple[int, ...]) -> Array:
    return _outputs.empty(shape, call.result_dtype, call.inputs)


def _is_safe(call: Call, out: Array) -> bool:
    """Whether writing `out` leaves each input element alone until it has been read."""
    is_elementwise = call.name in _ELEMENTWISE or call.op is None
    return all(
        not _outputs.overlap(array, out) or (is_elementwise and _coincide(array, out))
        for array in call.inputs
    )


def _coincide(a: Array, b: Array) -> bool:
    def layout(array: Array) -> tuple[object, ...]:
        return array.ctypes.data, array.shape, array.strides, array.itemsize

    return a is b or layout(a) == layout(b)


def kept_shape(call: Call, shape: Shape) -> Shape:
    """A result's shape, with the axes that were reduced left in."""
    if not call.axes:
        return shape
    return tuple(1 if axis in call.axes else extent for axis, extent in enumerate(call.shape))


def _launch(call: Call, targets: Sequence[Array]) -> None:
    library, arrays = native.library(), list(call.inputs)
    if call.name == "binary_backward":
        arrays[-1] = np.broadcast_to(arrays[-1], call.shape)
    keep: list[Any] = []
    inputs = [library.describe(array, keep) for array in arrays]
    for index, target in enumerate(targets):
        # Only axes of one element come or go, so this is a view.
        whole = np.asarray(target).reshape(kept_shape(call, target.shape))
        launcher(call, index)(inputs, library.describe(whole, keep))


def launcher(call: Call, result_index: int = 0) -> Callable[[Sequence[Any], Any], None]:
    """A function of the inputs' and one result's rlx_arrays. It holds none of the call's data."""
    if call.program:
        from rlxops._fusion import native as fused

        return fused.launcher(call)
    library = native.library()
    function, check = getattr(library.c, f"rlx_{call.name}"), library.check
    before: tuple[Any, ...] = (call.named_op.opcodes[call.name],)
    after: tuple[Any, ...] = (list(call.params) or library.ffi.NULL, len(call.params))
    match call.name:
        case "binary_backward":
            before += (call.first_result + result_index,)
        case "compare":
            before += (library.codes[name_of(call.dtype)],)
        case "reduce":
            after = ()
        case "pool":
            windows = library.ffi.new("rlx_window[]", call.windows)
            after = (windows, len(windows), call.count_include_pad)
    return lambda inputs, target: check(function(*before, *inputs, target, *after))
