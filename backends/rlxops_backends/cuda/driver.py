"""Our own work goes to the default stream of the device's primary context."""

import ctypes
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
from rlxops_backends.kernels.streams import DEFAULT_STREAM, Streams
from rlxops_backends.shaders import ENTRY_POINT

_NAME_BYTES = 256
# From this release of the driver, an event can stand for all streams of a context.
_HAS_CONTEXT_EVENTS = 12050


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
    refusals = []
    for device in devices:
        try:
            _architecture(device)
        except DeviceUnavailableError as error:
            refusals.append(error)
    # Beside a usable GPU, another keeps its index and is refused when it is asked for.
    if len(refusals) == len(devices):
        raise refusals[0]
    return [Adapter(_name(device), False, ALL_DTYPES, True) for device in devices]


def _name(device: Any) -> str:
    return str(_call(_api().cuDeviceGetName, _NAME_BYTES, device).partition(b"\0")[0], "utf-8")


def _attribute(device: Any, name: str) -> int:
    key = getattr(_api().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(_call(_api().cuDeviceGetAttribute, key, device))


def _architecture(device: Any) -> str:
    major, minor = (_attribute(device, f"COMPUTE_CAPABILITY_{n}") for n in ("MAJOR", "MINOR"))
    try:
        return compiler.architecture_for(10 * major + minor, _call(_api().cuDriverGetVersion))
    except DeviceUnavailableError as error:
        raise DeviceUnavailableError(f"cannot use {_name(device)}: {error}") from None


class CudaStreams(Streams):
    def __init__(self, api: Any, context: Any, in_context: Callable[..., Any]) -> None:
        self._api, self._context, self._in_context = api, context, in_context
        self._has_context_events = _call(api.cuDriverGetVersion) >= _HAS_CONTEXT_EVENTS
        super().__init__()

    def _new_event(self) -> Any:
        flags = self._api.CUevent_flags.CU_EVENT_DISABLE_TIMING
        return self._in_context(self._api.cuEventCreate, flags)

    def _record(self, event: Any, stream: int) -> None:
        self._in_context(self._api.cuEventRecord, event, stream)

    def _wait(self, stream: int, event: Any) -> None:
        self._in_context(self._api.cuStreamWaitEvent, stream, event, 0)

    def is_done(self, mark: Any) -> bool:
        [status] = self._api.cuEventQuery(mark)
        return bool(status != self._api.CUresult.CUDA_ERROR_NOT_READY)

    def discard(self, mark: Any) -> None:
        self._in_context(self._api.cuEventDestroy, mark)

    def precede_all(self) -> None:
        if not self._has_context_events:
            self._in_context(self._api.cuStreamSynchronize, DEFAULT_STREAM)
            return
        self._record(self._event, DEFAULT_STREAM)
        self._in_context(self._api.cuCtxWaitEvent, self._context, self._event)

    def follow_all(self) -> None:
        if not self._has_context_events:
            self._in_context(self._api.cuCtxSynchronize)
            return
        self._in_context(self._api.cuCtxRecordEvent, self._context, self._event)
        self._wait(DEFAULT_STREAM, self._event)

    def copy(self, target: int, source: int, size: int) -> None:
        self._in_context(self._api.cuMemcpyDtoDAsync, target, source, size, DEFAULT_STREAM)

    def shared_word(self) -> tuple[int, ctypes.c_uint32]:
        api, size = self._api, ctypes.sizeof(ctypes.c_uint32)
        host = self._in_context(api.cuMemHostAlloc, size, api.CU_MEMHOSTALLOC_DEVICEMAP)
        address = self._in_context(api.cuMemHostGetDevicePointer, host, 0)
        return int(address), ctypes.c_uint32.from_address(int(host))


class CudaDriver:
    def __init__(self, index: int) -> None:
        self._api = api = _api()
        device = _call(api.cuDeviceGet, index)
        self._architecture = _architecture(device)
        self._context = _call(api.cuDevicePrimaryCtxRetain, device)
        memory = _call(api.cuDeviceTotalMem, device)
        self.limits = Limits(
            memory, _attribute(device, "MAX_GRID_DIM_X"), compiler.GROUP_SIZE, memory
        )
        self.streams = CudaStreams(api, self._context, self._in_context)
        # A launch takes the address of each parameter, and copies them before it returns.
        self._values = array("Q", bytes(ARGUMENT_BYTES))
        start = self._values.buffer_info()[0]
        self._addresses = array("Q", range(start, start + ARGUMENT_BYTES, 8))
        self._parameters = self._addresses.buffer_info()[0]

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

    def launch(
        self,
        program: Any,
        buffers: Sequence[int],
        arguments: bytes,
        groups: int,
        stream: int = DEFAULT_STREAM,
    ) -> None:
        _packer(len(buffers), len(arguments))(self._values, 0, *buffers, arguments)
        shape, shared_bytes, extra = (groups, 1, 1, compiler.GROUP_SIZE, 1, 1), 0, 0
        launch, function = self._api.cuLaunchKernel, program[0]
        self._in_context(launch, function, *shape, shared_bytes, stream, self._parameters, extra)

    def synchronize(self) -> None:
        self._in_context(self._api.cuStreamSynchronize, DEFAULT_STREAM)


def connect(label: str, index: int) -> CudaDriver:
    return CudaDriver(index)
