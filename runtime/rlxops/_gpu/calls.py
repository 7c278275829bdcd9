"""Turns each call into maps and folds."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rlxops import _dtypes
from rlxops._call import Call, Window
from rlxops._dtypes import FLOAT32, DType
from rlxops._gpu import folds, maps
from rlxops._gpu.folds import Axis, Fold
from rlxops._gpu.kernels import FOLD_AXES, kernel_for
from rlxops._gpu.maps import Input
from rlxops._gpu.storage import Storage
from rlxops._operands import Shape
from rlxops._ops import REDUCE, Op
from rlxops.errors import DeviceError

if TYPE_CHECKING:
    from rlxops._gpu.session import Session

# Each pass of a reduction leaves this many times fewer elements.
_FAN_IN = 64
_WIDEST_WINDOW = 2**31


def run(
    session: "Session", call: Call, inputs: Sequence[Input], results: Sequence[Storage]
) -> None:
    source = inputs[0].values
    if call.name == "binary_backward":
        for index, result in enumerate(results):
            _gradient(session, call, inputs, index, result)
    elif call.op.family.kind != "reduce":
        part = "backward" if call.name == "unary_backward" else ""
        kernel = kernel_for(session.label, call.name, call.op, call.dtype, len(inputs), part)
        maps.run(session, kernel, inputs, call.params, call.result_shapes[0], results[0])
    elif call.name == "pool":
        assert isinstance(source, Storage)
        _pool(session, call, source, results[0])
    else:
        assert isinstance(source, Storage)
        _reduce(session, call.op, inputs[0].shape, call.axes, source, results[0])


def _unrounded(dtype: DType) -> DType:
    """The dtype of a result on its way, so that a 16-bit float rounds once."""
    return FLOAT32 if _dtypes.is_float(dtype) and dtype.itemsize == 2 else dtype


def _gradient(
    session: "Session", call: Call, inputs: Sequence[Input], index: int, result: Storage
) -> None:
    part = f"backward_{call.op.family.args[index]}"
    kernel = kernel_for(session.label, call.name, call.op, call.dtype, len(inputs), part)
    shape, own = call.shape, call.result_shapes[index]
    padded = (1,) * (len(shape) - len(own)) + own
    axes = [axis for axis, extent in enumerate(shape) if padded[axis] != extent]
    terms = session.new_storage(math.prod(shape), _unrounded(call.dtype)) if axes else result
    maps.run(session, kernel, inputs, call.params, shape, terms)
    if axes:
        _reduce(session, REDUCE.find("sum"), shape, axes, terms, result)


def _reduce(
    session: "Session",
    op: Op,
    shape: Shape,
    axes: Sequence[int],
    source: Storage,
    result: Storage,
) -> None:
    """One run of neighbouring axes at a time, the longest first, each in parallel passes."""
    if not result.size:
        return
    kernel = kernel_for(session.label, "reduce", op, result.dtype, 1)
    wide = [axis for axis, extent in enumerate(shape) if extent != 1]
    runs = [
        (is_reduced, math.prod(shape[axis] for axis in run))
        for is_reduced, run in itertools.groupby(wide, axes.__contains__)
    ]
    size = math.prod(shape[axis] for axis in axes)
    if size <= 1:
        runs = [(False, result.size), (True, size)]
    extents = [extent for _, extent in runs]
    pending = [index for index, (is_reduced, _) in enumerate(runs) if is_reduced]
    while pending:
        index = max(pending, key=extents.__getitem__)
        length = extents[index]
        extents[index] = totals = max(1, -(-length // _FAN_IN))
        if totals == 1:
            pending.remove(index)
        # Neighbouring invocations read neighbouring elements.
        window = Window(-(-length // totals), 1, totals, 0, 0)
        outer, inner = math.prod(extents[:index]), math.prod(extents[index + 1 :])
        along = (Axis(outer, outer), Axis(length, totals, window), Axis(inner, inner))
        target = result
        if pending:
            target = session.new_storage(math.prod(extents), _unrounded(result.dtype))
        folds.run(session, kernel, Fold(1, along, None if pending else size), source, target)
        source = target


def _pool(session: "Session", call: Call, source: Storage, result: Storage) -> None:
    shape, first = call.inputs[0].shape, call.inputs[0].ndim - len(call.windows)
    axes = [Axis(1, 1)] * (FOLD_AXES - len(call.windows))
    for axis, window in enumerate(call.windows, first):
        if window.kernel * window.dilation > _WIDEST_WINDOW:
            raise DeviceError(f"on {session.device}, a window spans at most 2**31: {window}")
        counted = range(shape[axis])
        if call.count_include_pad:
            counted = range(-window.pad_before, shape[axis] + window.pad_after)
        axes.append(Axis(shape[axis], call.result_shapes[0][axis], window, counted))
    kernel = kernel_for(session.label, call.name, call.op, call.dtype, 1)
    folds.run(session, kernel, Fold(math.prod(shape[:first]), tuple(axes), 1), source, result)
