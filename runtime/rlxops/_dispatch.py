"""Sends a checked call to its device."""

import math
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from rlxops import _cpu_calls, _outputs, _short_way
from rlxops._call import Call
from rlxops.base.device_names import AUTO, DeviceLike, DeviceRef, parse_request
from rlxops.base.dtypes import DType, name_of
from rlxops.base.totals import TOTAL
from rlxops.core import log, probing
from rlxops.core.device_array import DeviceArray
from rlxops.core.devices import Settings, settings
from rlxops.core.operands import Operand, as_array, native_dtype
from rlxops.core.policy import CPU
from rlxops.errors import DTypeError, MixedDevicesError
from rlxops_generated.devices import DEVICES

if TYPE_CHECKING:
    from rlxops._gpu.session import Session


def run(call: Call, out: object, request: DeviceLike) -> list[Any]:
    outs, current = _outputs.checked(call, out), settings()
    home = _home(call, outs, request)
    if home is not None:
        return _run_on(current.policy.check(home), call, outs, current, stays=True)
    if _short_way.means_cpu(request):
        return _cpu_calls.run(call, outs)
    size = max(math.prod(shape) for shape in (call.inputs[0].shape, call.shape))
    dtypes = (call.dtype, *(array.dtype for array in call.inputs))
    return current.policy.run(
        request,
        work=lambda device: _run_on(device, call, outs, current),
        trial=lambda device: _run_on(device, call, [None] * len(outs)),
        kind_of_work=(call.name, call.program or call.label, dtypes, size.bit_length()),
    )


def _home(call: Call, outs: Sequence[Any], request: DeviceLike) -> DeviceRef | None:
    """The device that holds the call's data, if any does."""
    homes = {a.device for a in (*call.inputs, *outs) if isinstance(a, DeviceArray)}
    if not homes:
        return None
    advice = "move them with to_device or .numpy()"
    home, *others = sorted(homes, key=str)
    if others:
        raise MixedDevicesError(f"this call has arrays on {home} and on {others[0]}; {advice}")
    # A scalar may come from the host.
    on_host = [a for a in call.inputs if isinstance(a, np.ndarray) and a.ndim]
    if home != CPU and (on_host or any(isinstance(out, np.ndarray) for out in outs)):
        raise MixedDevicesError(f"this call has arrays on {home} and on the host; {advice}")
    if (asked := parse_request(request)) not in (None, AUTO, home):
        raise MixedDevicesError(f"this call names {asked}, but its arrays are on {home}; {advice}")
    return home


def _check_dtype(device: DeviceRef, dtype: DType, role: str, advice: str) -> None:
    dtypes = probing.adapter(device).dtypes
    if name_of(dtype) not in dtypes:
        listed = ", ".join(sorted(dtypes))
        raise DTypeError(f"{device} has no {name_of(dtype)}, {role}; it has {listed}. {advice}")


def _run_on(
    device: DeviceRef,
    call: Call,
    outs: Sequence[Any],
    current: Settings | None = None,
    stays: bool = False,
) -> list[Any]:
    convert = "Convert the input first."
    for array in call.inputs:
        # A scalar is converted on the way, as a Python number would be.
        if array.ndim or len(call.inputs) == 1:
            _check_dtype(device, array.dtype, "the dtype of an input", convert)
    advice = "Choose one with dtype=." if call.name == "reduce" else convert
    for dtype in call.computed_dtypes:
        _check_dtype(device, dtype, f"in which this {call.label} is computed", advice)
    if call.result_dtype != TOTAL:
        _check_dtype(
            device, call.result_dtype, "the dtype of the result", "Choose one with dtype=."
        )
    if current and current.reports:
        _report(device, call, current.reported)
    if device != CPU:
        return session_of(device).run(call, outs, stays)
    inputs, targets = (
        [a.storage if isinstance(a, DeviceArray) else a for a in arrays]
        for arrays in (call.inputs, outs)
    )
    results = _cpu_calls.run(call._replace(inputs=inputs), targets)
    return [
        out if out is not None else DeviceArray(a.shape, a.dtype, CPU, a) if stays else a
        for out, a in zip(outs, results, strict=True)
    ]


def _report(device: DeviceRef, call: Call, reported: set[str]) -> None:
    line = f"device={device} kernel={call.name} op={call.label} dtype={call.dtype}"
    if scheme := DEVICES[device.kind.label].schemes.get(call.name):
        line += f" scheme={scheme} opcode={call.named_op.info.ids[scheme]}"
    if line not in reported:
        reported.add(line)
        log.show(line)


def session_of(device: DeviceRef) -> "Session":
    from rlxops._gpu.session import session_for

    return session_for(device)


def to_device(x: ArrayLike, device: DeviceLike = None) -> DeviceArray:
    """A copy of `x` on the device. A DeviceArray that is there already is returned as it is."""
    from rlxops._interop import tensors
    from rlxops._interop.dlpack_import import Loans

    if tensors.is_being_compiled():
        return tensors.uncompiled(to_device)(x, device)
    loans = Loans()
    array = as_array(loans.borrow(x, "x"), "x")
    try:
        return settings().policy.place(device, lambda target: _copy_to(target, array, array is x))
    finally:
        loans.end()


def _copy_to(target: DeviceRef, array: Operand, is_ours: bool) -> DeviceArray:
    if isinstance(array, DeviceArray):
        if array.device == target and is_ours:
            return array
        if array.device == target:
            from rlxops._gpu.sharing import copy_of

            return DeviceArray(array.shape, array.dtype, target, copy_of(array.storage))
        array = array.numpy()
    dtype = native_dtype(array)
    _check_dtype(target, dtype, "the dtype of x", "Convert it first.")
    if target == CPU:
        return DeviceArray(array.shape, dtype, CPU, np.array(array, dtype))
    return session_of(target).upload(array)


def synchronize(device: DeviceLike = None) -> None:
    """Waits until the device, or by default every device in use, has finished its work."""
    only = None if device is None else settings().policy.resolve(device)
    if module := sys.modules.get("rlxops._gpu.session"):
        module.synchronize(only)
