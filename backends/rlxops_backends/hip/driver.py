"""Our own work goes to the device's default stream."""

import contextlib
import ctypes
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rlxops.backend import ALL_DTYPES, Adapter, Bytes, Limits
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends import _clang
from rlxops_backends.hip import api, compiler
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.kernels.streams import DEFAULT_STREAM, Streams
from rlxops_backends.shaders import ENTRY_POINT

_OUT_OF_MEMORY, _NOT_READY = 2, 600
_EVENT_WITHOUT_TIMING = 0x2
_MAPPED_AND_COHERENT = 0x2 | 0x40000000
_NAME_BYTES = 256
# Of a launch's invocations, which HIP counts in 32 bits.
_MOST_GROUPS = (2**32 - 1) // compiler.GROUP_SIZE
# The keys of hipModuleLaunchKernel's `extra`, which every release takes.
_BUFFER_POINTER, _BUFFER_SIZE, _END = 1, 2, 3


def _call(name: str, *arguments: object) -> None:
    runtime = api.runtime()
    if status := getattr(runtime, name)(*arguments):
        # Otherwise the next library to ask would take the error for its own.
        runtime.hipGetLastError()
        reason = api.ffi().string(runtime.hipGetErrorName(status)).decode()
        kind = OutOfMemoryError if status == _OUT_OF_MEMORY else DeviceError
        raise kind(f"{name} failed with {reason}")


def _get(type: str, name: str, *arguments: object) -> Any:
    """For a function whose first parameter receives its result."""
    result = api.ffi().new(f"{type} *")
    _call(name, result, *arguments)
    return result[0]


def _name(index: int) -> str:
    name = api.ffi().new("char[]", _NAME_BYTES)
    _call("hipDeviceGetName", name, _NAME_BYTES, index)
    return str(api.ffi().string(name), "utf-8")


def probe(label: str) -> list[Adapter]:
    api.runtime()
    # With a GPU, HIP loads its Clang as it starts.
    start = f"ctypes.CDLL({api.runtime_path()!r}).hipGetDeviceCount((ctypes.c_int * 1)())"
    _clang.check_loadable(start)
    try:
        count = _get("int", "hipGetDeviceCount")
    except DeviceError as error:
        raise DeviceUnavailableError(f"HIP has no usable AMD GPU: {error}") from error
    if not count:
        raise DeviceUnavailableError("HIP has no AMD GPU")
    compiler.version()
    return [Adapter(_name(index), False, ALL_DTYPES, True) for index in range(count)]


def _pointer(address: int) -> Any:
    return api.ffi().cast("void *", address)


def _address(pointer: Any) -> int:
    return int(api.ffi().cast("uintptr_t", pointer))


@contextlib.contextmanager
def _current(index: int) -> Iterator[None]:
    earlier = _get("int", "hipGetDevice")
    _call("hipSetDevice", index)
    try:
        yield
    finally:
        api.runtime().hipSetDevice(earlier)


class HipStreams(Streams):
    """HIP has no event for all streams, so there the host waits."""

    def __init__(self, index: int) -> None:
        self._index = index
        super().__init__()

    def _call(self, name: str, *arguments: object) -> None:
        with _current(self._index):
            _call(name, *arguments)

    def _new_event(self) -> Any:
        with _current(self._index):
            return _get("void *", "hipEventCreateWithFlags", _EVENT_WITHOUT_TIMING)

    def _record(self, event: Any, stream: int) -> None:
        self._call("hipEventRecord", event, _pointer(stream))

    def _wait(self, stream: int, event: Any) -> None:
        self._call("hipStreamWaitEvent", _pointer(stream), event, 0)

    def is_done(self, mark: Any) -> bool:
        if status := api.runtime().hipEventQuery(mark):
            api.runtime().hipGetLastError()
        return bool(status != _NOT_READY)

    def discard(self, mark: Any) -> None:
        self._call("hipEventDestroy", mark)

    def precede_all(self) -> None:
        self._call("hipStreamSynchronize", _pointer(DEFAULT_STREAM))

    def follow_all(self) -> None:
        self._call("hipDeviceSynchronize")

    def copy(self, target: int, source: int, size: int) -> None:
        ends = map(_pointer, (target, source))
        self._call("hipMemcpyDtoDAsync", *ends, size, _pointer(DEFAULT_STREAM))

    def shared_word(self) -> tuple[int, ctypes.c_uint32]:
        size = ctypes.sizeof(ctypes.c_uint32)
        with _current(self._index):
            host = _get("void *", "hipHostMalloc", size, _MAPPED_AND_COHERENT)
            buffer = _get("void *", "hipHostGetDevicePointer", host, 0)
        return _address(buffer), ctypes.c_uint32.from_address(_address(host))


class _Program(NamedTuple):
    function: Any
    module: Any
    # The module may keep pointing into it.
    image: bytes


class HipDriver:
    def __init__(self, index: int) -> None:
        self._index, self._ffi = index, api.ffi()
        memory = _get("size_t", "hipDeviceTotalMem", index)
        self.limits = Limits(memory, _MOST_GROUPS, compiler.GROUP_SIZE, memory)
        # The struct that names the architecture has another layout in each release.
        capability = self._ffi.new("int[2]")
        _call("hipDeviceComputeCapability", capability, capability + 1, index)
        self._identity = f"{_name(index)} {list(capability)} {memory}"
        self.streams = HipStreams(index)

    def allocate(self, size: int) -> int:
        with _current(self._index):
            return _address(_get("void *", "hipMalloc", size))

    def free(self, buffer: int) -> None:
        self.synchronize()
        with _current(self._index):
            _call("hipFree", _pointer(buffer))

    def write(self, buffer: int, data: Bytes) -> None:
        with _current(self._index):
            _call("hipMemcpyHtoD", _pointer(buffer), self._ffi.from_buffer(data), data.size)

    def read(self, buffer: int, data: Bytes) -> None:
        with _current(self._index):
            _call("hipMemcpyDtoH", self._ffi.from_buffer(data), _pointer(buffer), data.size)

    def compile(self, kernel: Kernel) -> _Program:
        image = compiler.build(compiler.source(kernel), None, self._index, self._identity)
        with _current(self._index):
            module = _get("void *", "hipModuleLoadData", self._ffi.from_buffer(image))
            function = _get("void *", "hipModuleGetFunction", module, ENTRY_POINT.encode())
        return _Program(function, module, image)

    def unload(self, program: _Program) -> None:
        self.synchronize()
        with _current(self._index):
            _call("hipModuleUnload", program.module)

    def launch(
        self,
        program: Any,
        buffers: Sequence[int],
        arguments: bytes,
        groups: int,
        stream: int = DEFAULT_STREAM,
    ) -> None:
        ffi, function = self._ffi, program.function
        packed = struct.pack(f"{len(buffers)}Q", *buffers) + arguments
        size, data = ffi.new("size_t *", len(packed)), ffi.from_buffer(packed)
        extra = [ffi.cast("void *", it) for it in (_BUFFER_POINTER, data, _BUFFER_SIZE, size, _END)]
        grid, block = (groups, 1, 1), (compiler.GROUP_SIZE, 1, 1)
        with _current(self._index):
            _call(
                "hipModuleLaunchKernel",
                function,
                *grid,
                *block,
                0,
                _pointer(stream),
                ffi.NULL,
                extra,
            )

    def synchronize(self) -> None:
        self.streams.precede_all()


def connect(label: str, index: int) -> HipDriver:
    return HipDriver(index)
