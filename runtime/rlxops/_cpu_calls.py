"""Runs a call on the native library."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops import _native, _outputs
from rlxops._call import Call
from rlxops._dtypes import name_of
from rlxops._operands import Array

_ELEMENTWISE = ("unary", "unary_backward", "binary", "compare")


def run(call: Call, outs: Sequence[Array | None]) -> list[Array]:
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
    return all(
        not _outputs.overlap(array, out) or (call.name in _ELEMENTWISE and _coincide(array, out))
        for array in call.inputs
    )


def _coincide(a: Array, b: Array) -> bool:
    def layout(array: Array) -> tuple[object, ...]:
        return array.ctypes.data, array.shape, array.strides, array.itemsize

    return a is b or layout(a) == layout(b)


def _launch(call: Call, targets: Sequence[Array]) -> None:
    library = _native.library()
    function = getattr(library.c, f"rlx_{call.name}")
    if call.axes and targets[0].ndim < call.inputs[0].ndim:
        targets = [np.expand_dims(np.asarray(targets[0]), call.axes)]
    arrays = list(call.inputs)
    if call.name == "binary_backward":
        arrays[-1] = np.broadcast_to(arrays[-1], call.shape)
    keep: list[Any] = []
    opcode = call.op.opcodes[call.name]
    inputs = [library.describe(array, keep) for array in arrays]
    params = (list(call.params) or library.ffi.NULL, len(call.params))
    for index, target in enumerate(targets):
        operands = (*inputs, library.describe(target, keep))
        match call.name:
            case "binary_backward":
                status = function(opcode, index, *operands, *params)
            case "compare":
                status = function(opcode, library.codes[name_of(call.dtype)], *operands, *params)
            case "reduce":
                status = function(opcode, *operands)
            case "pool":
                windows = list(call.windows)
                status = function(opcode, *operands, windows, len(windows), call.count_include_pad)
            case _:
                status = function(opcode, *operands, *params)
        library.check(status)
