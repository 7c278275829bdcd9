"""Repeats a checked call on the CPU, for dense arrays of the same shapes and dtypes."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from rlxops import _cpu_calls, _outputs, _short_way
from rlxops._call import Call
from rlxops._replay import Repeat
from rlxops.core import native

_ARRAY = np.ndarray


def prepared(call: Call, given: Iterable[Any], request: object) -> Repeat | None:
    # The buffer protocol, which gives the addresses, has no bfloat16.
    dtypes = (call.result_dtype, *(array.dtype for array in call.inputs))
    if (
        len(call.result_shapes) > 1
        or call.part
        or any(dtype.kind not in "biuf" for dtype in dtypes)
    ):
        return None
    library, [shape], dtype = native.library(), call.result_shapes, call.result_dtype
    # These own what the structs point to: the shapes, and each Python number as it was converted.
    fields = []
    for operand, array in itertools.zip_longest(given, call.inputs):
        data = library.ffi.NULL if type(operand) is _ARRAY else library.address(array)
        fields.append((data, *library.layout(array.dtype, array.shape, array.strides)))
    kept = _cpu_calls.kept_shape(call, shape)
    strides = tuple(math.prod(kept[i + 1 :]) * dtype.itemsize for i in range(len(kept)))
    fields.append((library.ffi.NULL, *library.layout(dtype, kept, strides)))
    launch, new, address = _cpu_calls.launcher(call), library.ffi.new, library.address
    empty, means_cpu = _outputs.maker(shape, dtype), _short_way.means_cpu
    # A call takes its structs out, since the library reads them while other threads run.
    idle: list[tuple[list[Any], Any]] = []

    def repeat(operands: Iterable[Any], out: None) -> list[Any] | None:
        if not means_cpu(request):
            return None
        try:
            inputs, target = idle.pop()
        except IndexError:
            *inputs, target = [new("rlx_array *", each) for each in fields]
        for index, operand in enumerate(operands):
            if type(operand) is _ARRAY:
                inputs[index].data = address(operand)
        result = empty()
        target.data = address(result)
        launch(inputs, target)
        idle.append((inputs, target))
        return [result]

    return repeat
