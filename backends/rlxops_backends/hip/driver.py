"""Work goes to the device's default stream."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rlxops.backend import ALL_DTYPES, Adapter, Bytes, Limits
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends import _clang
from rlxops_backends.hip import api, compiler
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.shaders import ENTRY_POINT

_OUT_OF_MEMORY = 2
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

    @contextlib.contextmanager
    def _current(self) -> Iterator[None]:
        earlier = _get("int", "hipGetDevice")
        _call("hipSetDevice", self._index)
        try:
            yield
        finally:
            api.runtime().hipSetDevice(earlier)

    def allocate(self, size: int) -> Any:
        with self._current():
            return _get("void *", "hipMalloc", size)

    def free(self, buffer: Any) -> None:
        self.synchronize()
        with self._current():
            _call("hipFree", buffer)

    def write(self, buffer: Any, data: Bytes) -> None:
        with self._current():
            _call("hipMemcpyHtoD", buffer, self._ffi.from_buffer(data), data.size)

    def read(self, buffer: Any, data: Bytes) -> None:
        with self._current():
            _call("hipMemcpyDtoH", self._ffi.from_buffer(data), buffer, data.size)

    def compile(self, kernel: Kernel) -> _Program:
        image = compiler.build(compiler.source(kernel), None, self._index, self._identity)
        with self._current():
            module = _get("void *", "hipModuleLoadData", self._ffi.from_buffer(image))
            function = _get("void *", "hipModuleGetFunction", module, ENTRY_POINT.encode())
        return _Program(function, module, image)

    def unload(self, program: _Program) -> None:
        self.synchronize()
        with self._current():
            _call("hipModuleUnload", program.module)

    def launch(self, program: Any, buffers: Sequence[Any], arguments: bytes, groups: int) -> None:
        ffi, function = self._ffi, program.function
        packed = bytes(ffi.buffer(ffi.new("void *[]", list(buffers)))) + arguments
        size, data = ffi.new("size_t *", len(packed)), ffi.from_buffer(packed)
        extra = [ffi.cast("void *", it) for it in (_BUFFER_POINTER, data, _BUFFER_SIZE, size, _END)]
        grid, block = (groups, 1, 1), (compiler.GROUP_SIZE, 1, 1)
        with self._current():
            _call("hipModuleLaunchKernel", function, *grid, *block, 0, ffi.NULL, ffi.NULL, extra)

    def synchronize(self) -> None:
        with self._current():
            _call("hipDeviceSynchronize")


def connect(label: str, index: int) -> HipDriver:
    return HipDriver(index)
