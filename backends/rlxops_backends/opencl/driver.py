"""One in-order queue on one OpenCL device."""

import contextlib
import functools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from rlxops.backend import (
    ARGUMENT_BYTES,
    SHADER_DTYPES,
    Adapter,
    Bytes,
    Kernel,
    Limits,
    cached,
    require,
)
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends import _shaders

_GROUP_SIZE = 256


@functools.cache
def _opencl() -> Any:
    return require("pyopencl", "oneapi")


@contextlib.contextmanager
def translated() -> Iterator[None]:
    opencl = _opencl()
    try:
        yield
    except opencl.Error as error:
        codes = opencl.status_code
        full = (codes.MEM_OBJECT_ALLOCATION_FAILURE, codes.OUT_OF_HOST_MEMORY)
        kind = OutOfMemoryError if error.code in full else DeviceError
        raise kind(f"OpenCL: {error}") from error


def _is_software(device: Any) -> bool:
    return bool(device.type & _opencl().device_type.CPU)


def _is_ieee(device: Any) -> bool:
    flags = _opencl().device_fp_config
    needed = flags.DENORM | flags.INF_NAN | flags.FMA | flags.CORRECTLY_ROUNDED_DIVIDE_SQRT
    return bool(device.single_fp_config & needed == needed)


def _devices() -> list[Any]:
    opencl, devices = _opencl(), []
    # With no platform, or no device on one, OpenCL reports an error in place of an empty list.
    with contextlib.suppress(opencl.Error):
        for platform in opencl.get_platforms():
            with contextlib.suppress(opencl.Error):
                devices += platform.get_devices()
    usable = [d for d in devices if d.available and d.compiler_available and d.endian_little]
    return sorted(usable, key=_is_software)


def probe(label: str) -> list[Adapter]:
    if not (devices := _devices()):
        raise DeviceUnavailableError(
            "OpenCL has no device; install its driver (on Debian, intel-opencl-icd, or "
            "pocl-opencl-icd to run on the CPU)"
        )
    return [
        Adapter(
            f"{d.name.strip()}, {d.driver_version}", _is_software(d), SHADER_DTYPES, _is_ieee(d)
        )
        for d in devices
    ]


class OpenClDriver:
    def __init__(self, index: int) -> None:
        self._opencl = opencl = _opencl()
        self._device = device = _devices()[index]
        with translated():
            self._context = opencl.Context([device])
            self._queue = opencl.CommandQueue(self._context)
        size = min(_GROUP_SIZE, device.max_work_group_size, device.max_work_item_sizes[0])
        groups = (2**32 - 1) // size
        limits = Limits(device.max_mem_alloc_size, groups, size, device.global_mem_size)
        limits = limits._replace(argument_bytes=min(ARGUMENT_BYTES, device.max_parameter_size))
        self.limits = limits.on_host(cuts_loops=False) if _is_software(device) else limits
        rounds = device.single_fp_config & opencl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self._options = ["-w", *["-cl-fp32-correctly-rounded-divide-sqrt"] * bool(rounds)]
        self._compiler = f"{device.platform.version} {device.name} {device.driver_version}"

    def allocate(self, size: int) -> Any:
        with translated():
            buffer = self._opencl.Buffer(self._context, self._opencl.mem_flags.READ_WRITE, size)
            # Drivers allocate on first use, which is too late for freeing others to help.
            undefined = self._opencl.mem_migration_flags.CONTENT_UNDEFINED
            self._opencl.enqueue_migrate_mem_objects(self._queue, [buffer], undefined)
            return buffer

    def free(self, buffer: Any) -> None:
        with translated():
            buffer.release()

    def write(self, buffer: Any, data: Bytes) -> None:
        with translated():
            self._opencl.enqueue_copy(self._queue, buffer, data)

    def read(self, buffer: Any, data: Bytes) -> None:
        with translated():
            self._opencl.enqueue_copy(self._queue, data, buffer)

    def compile(self, kernel: Kernel) -> Any:
        text = _shaders.source("opencl", "opencl", kernel, self.limits.group_size)

        def binary() -> bytes:
            return bytes(self._built(text).binaries[0])

        with translated():
            program = self._built(
                [self._device], [cached(text, self._options, self._compiler, binary)]
            )
            return self._opencl.Kernel(program, _shaders.ENTRY_POINT)

    def _built(self, *code: object) -> Any:
        with warnings.catch_warnings():
            # Some drivers write a log even when all is well.
            warnings.simplefilter("ignore", self._opencl.CompilerWarning)
            return self._opencl.Program(self._context, *code).build(self._options, cache_dir=False)

    def launch(self, program: Any, buffers: Sequence[Any], arguments: bytes, groups: int) -> None:
        size = self.limits.group_size
        with translated():
            for index, value in enumerate((*buffers, arguments)):
                program.set_arg(index, value)
            self._opencl.enqueue_nd_range_kernel(self._queue, program, (groups * size,), (size,))
            self._queue.flush()

    def synchronize(self) -> None:
        with translated():
            self._queue.finish()


def connect(label: str, index: int) -> OpenClDriver:
    return OpenClDriver(index)
