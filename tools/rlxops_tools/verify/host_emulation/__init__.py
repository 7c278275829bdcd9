"""Stands in for a device that this machine lacks, to check what can be checked of its kernels."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import rlxops as rx
from rlxops.backend import ALL_DTYPES, SHADER_DTYPES, Bytes, Limits, host_memory_bytes
from rlxops.core import probing
from rlxops.core.sessions import sessions
from rlxops_backends.cuda import compiler as nvrtc
from rlxops_backends.hip import compiler as hiprtc
from rlxops_backends.kernels.description import Kernel
from rlxops_backends.kernels.session import Session
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.host_emulation import compilers, cpp

# An H100 and an MI200.
_COMPILERS: dict[str | None, tuple[Any, str]] = {
    "cuda": (nvrtc, "sm_90"),
    "hip": (hiprtc, "gfx90a"),
}

Program = Callable[[Any, bytes, int], object]


class HostDriver:
    """Buffers in host memory, and programs that are Python functions."""

    def __init__(self, build: Callable[[Kernel], Program]) -> None:
        memory = host_memory_bytes()
        self.limits = Limits(memory, 2**16, cpp.GROUP_SIZE, memory)
        self._build = build

    def allocate(self, size: int) -> Bytes:
        return np.zeros(size, np.uint8)

    def free(self, buffer: Bytes) -> None:
        """It goes with its last reference."""

    def write(self, buffer: Bytes, data: Bytes) -> None:
        buffer[: data.size] = data

    def read(self, buffer: Bytes, data: Bytes) -> None:
        data[:] = buffer[: data.size]

    def compile(self, kernel: Kernel) -> Program:
        return self._build(kernel)

    def unload(self, program: Program) -> None:
        """It goes with its last reference."""

    def launch(
        self, program: Program, buffers: Sequence[Bytes], arguments: bytes, groups: int
    ) -> None:
        addresses = (ctypes.c_void_p * len(buffers))(*(buffer.ctypes.data for buffer in buffers))
        program(addresses, arguments, groups)

    def synchronize(self) -> None:
        """A launch has ended when it returns."""


def as_cpp(device: str) -> contextlib.AbstractContextManager[None]:
    """Within this, the device's kernels run on the host as C++, with a run-time opcode."""
    kind = _kind(device, list(cpp.PRELUDES), "run as C++")

    def build(kernel: Kernel) -> Program:
        return functools.partial(cpp.launcher(kind.label, kernel), kernel.opcode)

    return _installed(kind, compilers.version(cpp.compiler()), build)


def compile_only(device: str) -> contextlib.AbstractContextManager[None]:
    """Within this, the device's kernels go through its own compiler, and results mean nothing."""
    kind = _kind(device, list(_COMPILERS), "be compiled without their device")
    compiler, architecture = _COMPILERS[DEVICES[kind.label].language]

    def build(kernel: Kernel) -> Program:
        compiler.build(compiler.source(kernel), architecture)
        return lambda *_: None

    return _installed(kind, f"{compiler.version()} for {architecture}", build)


def compiled(language: str, text: str) -> object:
    """By the compiler that `compile_only` uses."""
    compiler, architecture = _COMPILERS[language]
    return compiler.build(text, architecture)


def _kind(device: str, languages: Sequence[str | None], action: str) -> rx.Device:
    kind = rx.parse_device(device)
    if DEVICES[kind.label].language not in languages:
        able = ", ".join(label for label, info in DEVICES.items() if info.language in languages)
        raise rx.ArgumentError(f"the kernels of {kind} cannot {action}; those of {able} can")
    return kind


@contextlib.contextmanager
def _installed(kind: rx.Device, name: str, build: Callable[[Kernel], Program]) -> Iterator[None]:
    device, is_shader = rx.DeviceRef(kind), DEVICES[kind.label].language == "msl"
    adapter = rx.Adapter(name, True, SHADER_DTYPES if is_shader else ALL_DTYPES, not is_shader)
    with (
        _replaced(probing.probed, kind, [adapter]),
        _replaced(sessions, device, Session(device, HostDriver(build))),
    ):
        yield


@contextlib.contextmanager
def _replaced(table: dict[Any, Any], key: object, value: object) -> Iterator[None]:
    earlier, table[key] = table.get(key), value
    try:
        yield
    finally:
        del table[key]
        if earlier is not None:
            table[key] = earlier
