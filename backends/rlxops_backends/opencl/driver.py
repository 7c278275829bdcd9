"""One in-order queue on one OpenCL device."""

import contextlib
import functools
import signal
import sqlite3
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from rlxops.backend import ARGUMENT_BYTES, SHADER_DTYPES, Adapter, Bytes, Limits, require
from rlxops.errors import DeviceError, DeviceUnavailableError, OutOfMemoryError
from rlxops_backends import _cache_folders, _clang, _signals, shaders
from rlxops_backends.disk_cache import cached
from rlxops_backends.kernels.description import Kernel

_GROUP_SIZE = 256
_POCL = "Portable Computing Language"


@functools.cache
def _opencl() -> Any:
    return require("pyopencl", "oneapi")


@contextlib.contextmanager
def translated() -> Iterator[None]:
    opencl = _opencl()
    try:
        yield
    except sqlite3.Error as error:
        raise DeviceError(f"PyOpenCL cannot use its cache: {error}") from error
    except opencl.Error as error:
        codes = opencl.status_code
        full = (codes.MEM_OBJECT_ALLOCATION_FAILURE, codes.OUT_OF_HOST_MEMORY)
        kind = OutOfMemoryError if error.code in full else DeviceError
        raise kind(f"OpenCL: {error}") from error


def _is_software(device: Any) -> bool:
    # Intel's emulator of an FPGA calls itself an accelerator.
    return bool(device.type & _opencl().device_type.CPU) or "emulation" in device.name.lower()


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
    # PoCL's handler hides a division by zero in any C code. Our kernels do without it, but those
    # of a caller who uses OpenCL too may not.
    with _signals.kept(but=[signal.SIGFPE] if "pyopencl" in sys.modules else []):
        _opencl()
        _clang.check_loadable(
            "import pyopencl; [p.get_devices() for p in pyopencl.get_platforms()]"
        )
        devices = _devices()
    if not devices:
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
        size = 1 << size.bit_length() - 1
        groups = (2**32 - 1) // size
        limits = Limits(device.max_mem_alloc_size, groups, size, device.global_mem_size)
        limits = limits._replace(argument_bytes=min(ARGUMENT_BYTES, device.max_parameter_size))
        self._is_software = _is_software(device)
        self.limits = limits.on_host(cuts_loops=False) if self._is_software else limits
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
        text = shaders.source("opencl", "opencl", kernel, self.limits.group_size)

        def binary() -> bytes:
            return bytes(self._built(text).binaries[0])

        with translated():
            program = self._built(
                [self._device], [cached(text, self._options, self._compiler, binary)]
            )
            # With the sizes of the grids that it has run on, as powers of two.
            return self._opencl.Kernel(program, shaders.ENTRY_POINT), set()

    def _check_room(self) -> None:
        """PoCL compiles through files, and ends the process if it cannot write one."""
        if self._device.platform.name != _POCL:
            return
        folder = _cache_folders.folder("POCL_CACHE_DIR", "pocl")
        try:
            _cache_folders.check_room(folder)
        except OSError as error:
            advice = "POCL_CACHE_DIR names another folder"
            raise DeviceError(
                f"PoCL cannot write to {folder}: {error.strerror}. {advice}"
            ) from error

    def _built(self, *code: object) -> Any:
        self._check_room()
        with _signals.kept(), warnings.catch_warnings():
            # Some drivers write a log even when all is well.
            warnings.simplefilter("ignore", self._opencl.CompilerWarning)
            return self._opencl.Program(self._context, *code).build(self._options, cache_dir=False)

    def unload(self, program: Any) -> None:
        """It goes with its last reference, and the queue holds one while it needs it."""

    def launch(self, program: Any, buffers: Sequence[Any], arguments: bytes, groups: int) -> None:
        size, (kernel, grids) = self.limits.group_size, program
        if groups.bit_length() not in grids:
            # PoCL compiles once more for a grid of another size.
            self._check_room()
            grids.add(groups.bit_length())
        with translated():
            for index, value in enumerate((*buffers, arguments)):
                kernel.set_arg(index, value)
            if self._is_software:
                # Ctrl-C cannot end a wait, so on the CPU none may be for a long queue.
                self._queue.finish()
            self._opencl.enqueue_nd_range_kernel(self._queue, kernel, (groups * size,), (size,))
            self._queue.flush()

    def synchronize(self) -> None:
        with translated():
            self._queue.finish()


def connect(label: str, index: int) -> OpenClDriver:
    return OpenClDriver(index)
