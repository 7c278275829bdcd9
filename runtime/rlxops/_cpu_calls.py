"""Runs a call on the native library."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops import _native, _outputs
from rlxops._call import Call
from rlxops._dtypes import BOOL, name_of
from rlxops._operands import Array

_ELEMENTWISE = ("unary", "unary_backward", "binary", "compare")
_DENSE_DTYPES = frozenset(map(np.dtype, "bBhHiIlLqQefd"))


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


def run_dense(call: str, opcode: int, takes_integers: bool, a: Any, b: Any = None) -> Array | None:
    """The short way for the usual call, or None for any other: plain arrays that are all alike."""
    if type(a) is not np.ndarray or not a.flags.c_contiguous:
        return None
    dtype, shape = a.dtype, a.shape
    if dtype not in _DENSE_DTYPES or not (takes_integers or dtype.kind == "f"):
        return None
    if call != "unary" and not (
        type(b) is np.ndarray and b.dtype == dtype and b.shape == shape and b.flags.c_contiguous
    ):
        return None
    library = _native.library()
    result_dtype = BOOL if call == "compare" else dtype
    is_small = a.nbytes < _outputs.POOLED_FROM_BYTES
    out = np.empty(shape, result_dtype) if is_small else _outputs.empty(shape, result_dtype)
    address, code = library.address, library.codes[name_of(dtype)]
    if call == "unary":
        status = library.dense[call](opcode, code, address(a), address(out), a.size)
    else:
        status = library.dense[call](opcode, code, address(a), address(b), address(out), a.size)
    if status:
        library.check(status)
    return out
