"""Work goes to the default stream of the device's primary context, which other libraries share."""

import functools
import struct
from array import array
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlxops.backend import ALL_DTYPES, ARGUMENT_BYTES, Adapter, Bytes, Limits, require
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends.cuda import compiler
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.shaders import ENTRY_POINT

_NAME_BYTES = 256
_DEFAULT_STREAM = 0
_LEGACY_STREAM = 1


def _api() -> Any:
    return require("cuda.bindings.driver", "cuda")


def _call(function: Any, *arguments: object) -> Any:
    answer = function(*arguments)
    if status := answer[0]:
        kind = OutOfMemoryError if status.name == "CUDA_ERROR_OUT_OF_MEMORY" else DeviceError
        raise kind(f"{function.__name__} failed with {status.name}")
    return answer[1] if len(answer) > 1 else None


@functools.cache
def _packer(buffers: int, argument_bytes: int) -> Callable[..., None]:
    return struct.Struct(f"{buffers}Q{argument_bytes}s").pack_into


def probe(label: str) -> list[Adapter]:
    api = _api()
    try:
        _call(api.cuInit, 0)
    except DeviceError as error:
        raise DeviceUnavailableError(f"the NVIDIA driver has no usable GPU: {error}") from error
    except RuntimeError as error:
        raise DeviceUnavailableError("libcuda does not load; install the NVIDIA driver") from error
    compiler.version()
    devices = [_call(api.cuDeviceGet, index) for index in range(_call(api.cuDeviceGetCount))]
    if not devices:
        raise DeviceUnavailableError("the NVIDIA driver has no GPU")
    names = [_call(api.cuDeviceGetName, _NAME_BYTES, device) for device in devices]
    return [Adapter(name.partition(b"\0")[0].decode(), False, ALL_DTYPES, True) for name in names]


class Streams:
    """Orders our stream against other libraries', with events, so that the host never waits."""

    def __init__(self, api: Any, context: Any, in_context: Callable[..., Any]) -> None:
        self._api, self._context, self._in_context = api, context, in_context
        # A wait takes the event as it is at that moment, so one event serves all waits.
        self._event = self._new_event()

    def _new_event(self) -> Any:
        flags = self._api.CUevent_flags.CU_EVENT_DISABLE_TIMING
        return self._in_context(self._api.cuEventCreate, flags)

    def copy(self, target: int, source: int, size: int) -> None:
        self._in_context(self._api.cuMemcpyDtoDAsync, target, source, size, _DEFAULT_STREAM)

    def precede(self, stream: int) -> None:
        if stream != _LEGACY_STREAM:
            self._in_context(self._api.cuEventRecord, self._event, _DEFAULT_STREAM)
            self._in_context(self._api.cuStreamWaitEvent, stream, self._event, 0)

    def precede_all(self) -> None:
        self._in_context(self._api.cuEventRecord, self._event, _DEFAULT_STREAM)
        self._in_context(self._api.cuCtxWaitEvent, self._context, self._event)

    def follow_all(self) -> None:
        self._in_context(self._api.cuCtxRecordEvent, self._context, self._event)
        self._in_context(self._api.cuStreamWaitEvent, _DEFAULT_STREAM, self._event, 0)

    def mark(self) -> Any:
        event = self._new_event()
        self._in_context(self._api.cuEventRecord, event, _DEFAULT_STREAM)
        return event

    def is_done(self, mark: Any) -> bool:
        # Work that has failed is over too, and the next wait reports it.
        [status] = self._api.cuEventQuery(mark)
        return bool(status != self._api.CUresult.CUDA_ERROR_NOT_READY)

    def discard(self, mark: Any) -> None:
        self._in_context(self._api.cuEventDestroy, mark)


class CudaDriver:
    def __init__(self, index: int) -> None:
        self._api = api = _api()
        device = _call(api.cuDeviceGet, index)

        def attribute(name: str) -> int:
            key = getattr(api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(_call(api.cuDeviceGetAttribute, key, device))

        major, minor = map(attribute, ("COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR"))
        self._architecture = f"sm_{major}{minor}"
        self._context = _call(api.cuDevicePrimaryCtxRetain, device)
        memory = _call(api.cuDeviceTotalMem, device)
        self.limits = Limits(memory, attribute("MAX_GRID_DIM_X"), compiler.GROUP_SIZE, memory)
        self.streams = Streams(api, self._context, self._in_context)
        # A launch takes the address of each parameter, and copies them before it returns.
        self._values = array("Q", bytes(ARGUMENT_BYTES))
        start = self._values.buffer_info()[0]
        self._addresses = array("Q", range(start, start + ARGUMENT_BYTES, 8))
        shared_bytes, extra = 0, 0
        self._launch_tail = (shared_bytes, _DEFAULT_STREAM, self._addresses.buffer_info()[0], extra)

    def _in_context(self, function: Any, *arguments: object) -> Any:
        """Leaves the thread's own context as it was."""
        _call(self._api.cuCtxPushCurrent, self._context)
        try:
            return _call(function, *arguments)
        finally:
            self._api.cuCtxPopCurrent()

    def allocate(self, size: int) -> int:
        return int(self._in_context(self._api.cuMemAlloc, size))

    def free(self, buffer: int) -> None:
        self.synchronize()
        self._in_context(self._api.cuMemFree, buffer)

    def write(self, buffer: int, data: Bytes) -> None:
        self._in_context(self._api.cuMemcpyHtoD, buffer, data.ctypes.data, data.size)

    def read(self, buffer: int, data: Bytes) -> None:
        self._in_context(self._api.cuMemcpyDtoH, data.ctypes.data, buffer, data.size)

    def compile(self, kernel: Kernel) -> Any:
        image = np.frombuffer(compiler.build(compiler.source(kernel), self._architecture), np.uint8)
        module = self._in_context(self._api.cuModuleLoadData, image.ctypes.data)
        return self._in_context(self._api.cuModuleGetFunction, module, ENTRY_POINT.encode()), module

    def unload(self, program: Any) -> None:
        self.synchronize()
        self._in_context(self._api.cuModuleUnload, program[1])

    def launch(self, program: Any, buffers: Sequence[int], arguments: bytes, groups: int) -> None:
        _packer(len(buffers), len(arguments))(self._values, 0, *buffers, arguments)
        shape = (groups, 1, 1, compiler.GROUP_SIZE, 1, 1)
        self._in_context(self._api.cuLaunchKernel, program[0], *shape, *self._launch_tail)

    def synchronize(self) -> None:
        self._in_context(self._api.cuStreamSynchronize, _DEFAULT_STREAM)


def connect(label: str, index: int) -> CudaDriver:
    return CudaDriver(index)
