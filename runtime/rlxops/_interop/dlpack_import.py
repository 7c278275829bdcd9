"""Borrows other libraries' memory for the length of a call."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rlxops._interop import dlpack, tensors
from rlxops.base.device_names import DeviceRef
from rlxops.core.device_array import DeviceArray
from rlxops.core.devices import settings
from rlxops.core.operands import Operand, as_array
from rlxops.core.sessions import session_for
from rlxops.errors import ArgumentError, DeviceUnavailableError, DTypeError, Error


class Borrower:
    def __init__(self) -> None:
        # Each foreign array, and the array of ours on its memory.
        self.inputs: list[tuple[Any, Operand]] = []
        self.outs: list[tuple[Any, Operand]] = []

    def borrow(self, value: Any, name: str, is_out: bool = False) -> Any:
        """What is no DLPack producer is given back as it is."""
        if isinstance(value, np.ndarray | DeviceArray) or not hasattr(value, "__dlpack__"):
            return value
        try:
            array = _borrowed(value, name, is_out)
        except Error as error:
            if isinstance(error, DeviceUnavailableError) and not is_out:
                return _host_copy(value, name, error)
            raise
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            kind = type(value).__name__
            refusal = DTypeError(f"{name}, a {kind}, cannot be used through DLPack: {error}")
            if is_out or tensors.is_tensor(value):
                raise refusal from error
            return _host_copy(value, name, refusal)
        (self.outs if is_out else self.inputs).append((value, array))
        return array

    def end(self) -> None:
        """The protocol orders the producer's work before ours. This orders what comes after."""
        for is_out, loans in ((True, self.outs), (False, self.inputs)):
            for value, array in loans:
                if isinstance(array, DeviceArray):
                    stream = tensors.current_stream(value) if tensors.is_tensor(value) else None
                    array.storage.end_loan(stream, is_out)

    def delivered(self, result: Operand, wants_tensor: bool) -> Any:
        for value, array in self.outs:
            if result is array:
                if tensors.is_tensor(value):
                    tensors.mark_written(value)
                return value
        # A scalar on the host does not make a tensor of what a device computed.
        peers = [value for value, array in self.inputs if type(array) is type(result)]
        if wants_tensor and any(map(tensors.is_tensor, peers)):
            return tensors.wrap(result)
        return result


def _host_copy(value: Any, name: str, refusal: Error) -> Operand:
    """An array that DLPack cannot bring, such as a sharded one, may offer itself to NumPy."""
    if not hasattr(value, "__array__"):
        raise refusal
    try:
        return as_array(value, name)
    except Error:
        raise refusal from None


def _borrowed(value: Any, name: str, is_out: bool) -> Operand:
    is_tensor = tensors.is_tensor(value)
    if is_tensor and not value.is_cuda:
        return tensors.host_view(value, name, is_out)
    if is_tensor:
        array = on_gpu(tensors.gpu_memory(value, name, is_out), name, tensors.gpu_of(value))
        array.storage.begin_loan(tensors.current_stream(value))
        return _dense_if_out(array, is_out)
    device_type, index = getattr(value, "__dlpack_device__", lambda: (dlpack.CPU, 0))()
    if device_type in dlpack.ON_HOST:
        return _checked(dlpack.read(value, name), is_out).view()
    if device_type not in dlpack.ON_GPUS:
        where = dlpack.device_name(device_type)
        raise BufferError(f"it is on {where}, not on the CPU, CUDA or ROCm")
    device = settings().policy.check(DeviceRef(dlpack.ON_GPUS[device_type], int(index)))
    memory = _checked(dlpack.read(value, name, dlpack.DEFAULT_STREAMS[device.kind]), is_out)
    return _dense_if_out(on_gpu(memory, name, device), is_out)


def _dense_if_out(array: DeviceArray, is_out: bool) -> DeviceArray:
    if is_out and array.storage.strides:
        raise ArgumentError(f"out is on {array.device} and not contiguous; make it so, in C order")
    return array


def _checked(memory: dlpack.Memory, is_out: bool) -> dlpack.Memory:
    if is_out and not memory.is_writable:
        raise ArgumentError("out is read-only: its DLPack export does not allow writes")
    return memory


def on_gpu(memory: dlpack.Memory, name: str, device: DeviceRef) -> DeviceArray:
    view = memory.view()
    strides = [step * (extent > 1) for step, extent in zip(view.strides, view.shape, strict=True)]
    if any(each % view.itemsize for each in (memory.address, *strides)):
        raise ArgumentError(f"{name} is on {device} and not aligned to its {view.dtype} elements")
    if min(strides, default=0) < 0:
        raise ArgumentError(f"{name} is on {device} and has a negative stride; make it contiguous")
    session: Any = session_for(settings().policy.check(device))
    steps = tuple(each // view.itemsize for each in strides)
    array: DeviceArray = session.borrow(memory.address, view.shape, steps, view.dtype, memory.owner)
    return array


def run(
    work: Callable[[Mapping[str, Any], object], list[Any]], operands: Mapping[str, Any], out: object
) -> list[Any]:
    """Calls `work(operands, out)` with arrays of ours, and answers in the caller's kind."""
    if tensors.is_being_compiled():
        return tensors.uncompiled(run)(work, operands, out)
    borrower = Borrower()
    arrays = {name: borrower.borrow(value, name) for name, value in operands.items()}
    given = list(out) if isinstance(out, tuple | list) else [out]
    outs = tuple(borrower.borrow(each, "out", is_out=True) for each in given)
    try:
        results = work(arrays, outs if isinstance(out, tuple | list) else outs[0])
    finally:
        borrower.end()
    stays_ours = any(isinstance(value, DeviceArray) for value in operands.values())
    return [
        borrower.delivered(result, not stays_ours and all(result is not each for each in given))
        for result in results
    ]
