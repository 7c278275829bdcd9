"""Repeats a checked call on the CPU, for dense arrays of the same shapes and dtypes.

Checking a call takes some 40 µs, and ten times that once a large array has emptied the caches.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rlxops import _cpu_calls, _native, _outputs
from rlxops._call import Call
from rlxops._device_array import DeviceArray
from rlxops._dtypes import DType
from rlxops._operands import Shape

MOST_PLANS = 1024
_NUMBERS = (int, float)


class _Plan(NamedTuple):
    launch: Callable[..., None]
    # For each input and then the result: its rlx_array's fields after the address.
    layouts: list[tuple[Any, ...]]
    # A Python number as it was converted, and None for an array.
    numbers: list[Any]
    shape: Shape
    dtype: DType
    keep: list[Any]


_plans: dict[Hashable, _Plan] = {}


def key_for(
    work: object, options: object, operands: Iterable[Any], arrays: type = np.ndarray
) -> Hashable:
    """None where something is of a kind that must be checked each time."""
    try:
        hash(work)
        # As text, since 1 == 1.0 == True and 0.0 == -0.0.
        key: list[Any] = [work, repr(options)]
        for each in operands:
            if type(each) is arrays is np.ndarray and each.flags.c_contiguous:
                key += each.shape, each.dtype
            elif type(each) is arrays is DeviceArray:
                key += each.shape, each.dtype, each.device
            elif type(each) in _NUMBERS:
                key.append(repr(each))
            else:
                return None
    except (TypeError, ValueError):
        return None
    # Such an option could change, and keep its text.
    return None if " at 0x" in key[1] else tuple(key)


def run(key: Hashable, operands: Iterable[Any]) -> Any:
    """None if the call is new."""
    if (plan := _plans.get(key)) is None:
        return None
    launch, layouts, numbers, shape, dtype, _ = plan
    library, result = _native.library(), _outputs.empty(shape, dtype)
    new, address = library.ffi.new, library.address
    arrays = [a if number is None else number for a, number in zip(operands, numbers, strict=True)]
    pairs = zip((*arrays, result), layouts, strict=True)
    *inputs, target = [new("rlx_array *", (address(a), *layout)) for a, layout in pairs]
    launch(inputs, target)
    return result


def remember(key: Hashable, operands: Iterable[Any], call: Call) -> None:
    # The buffer protocol, which gives the addresses, has no bfloat16.
    dtypes = (call.result_dtype, *(array.dtype for array in call.inputs))
    if len(call.result_shapes) > 1 or any(dtype.kind not in "biuf" for dtype in dtypes):
        return
    library, [shape] = _native.library(), call.result_shapes
    keep: list[Any] = []
    layouts = [library.layout(a.dtype, a.shape, a.strides, keep) for a in call.inputs]
    kept = _cpu_calls.kept_shape(call, shape)
    strides = tuple(math.prod(kept[i + 1 :]) * call.result_dtype.itemsize for i in range(len(kept)))
    layouts.append(library.layout(call.result_dtype, kept, strides, keep))
    pairs = zip(operands, call.inputs, strict=True)
    numbers = [array if type(given) in _NUMBERS else None for given, array in pairs]
    if len(_plans) >= MOST_PLANS:
        _plans.clear()
    _plans[key] = _Plan(_cpu_calls.launcher(call), layouts, numbers, shape, call.result_dtype, keep)
