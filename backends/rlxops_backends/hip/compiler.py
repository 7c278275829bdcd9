"""HIP to a code object. Given an architecture, hiprtc needs no GPU."""

import functools
from typing import Any

from rlxops.backend import Kernel, cached
from rlxops.errors import DeviceError
from rlxops_backends import _shaders
from rlxops_backends.hip import api

GROUP_SIZE = 256
OPTIONS = (
    "-O3",
    "-ffp-contract=off",
    "-fhip-fp32-correctly-rounded-divide-sqrt",
    "-fno-gpu-flush-denormals-to-zero",
)


def _check(status: int) -> None:
    if status:
        raise DeviceError(f"hiprtc failed with error {status}")


@functools.cache
def version() -> str:
    numbers = api.ffi().new("int[3]")
    _check(api.hiprtc().hiprtcVersion(numbers, numbers + 1))
    # hiprtc's own number stays the same over many releases. With no GPU, this may leave a 0.
    api.runtime().hipRuntimeGetVersion(numbers + 2)
    return "hiprtc {}.{} of HIP {}".format(*numbers)


def source(kernel: Kernel) -> str:
    return _shaders.source("hip", "hip", kernel, GROUP_SIZE)


def build(text: str, architecture: str | None, device: str = "") -> bytes:
    """With no architecture it builds for the current device, which `device` must tell apart."""
    options = (*OPTIONS, f"--gpu-architecture={architecture}") if architecture else OPTIONS
    return cached(text, options, f"{version()} {device}", lambda: _compile(text, options))


def _compile(text: str, options: tuple[str, ...]) -> bytes:
    ffi, hiprtc = api.ffi(), api.hiprtc()
    program = ffi.new("void **")
    _check(hiprtc.hiprtcCreateProgram(program, text.encode(), b"kernel.hip", 0, ffi.NULL, ffi.NULL))
    try:
        encoded = [ffi.new("char[]", option.encode()) for option in options]
        if hiprtc.hiprtcCompileProgram(program[0], len(encoded), encoded):
            log = _fetch(hiprtc.hiprtcGetProgramLogSize, hiprtc.hiprtcGetProgramLog, program[0])
            reason = log.rstrip(b"\0").decode(errors="replace")
            raise DeviceError(f"{version()} cannot compile a kernel:\n{reason}")
        return _fetch(hiprtc.hiprtcGetCodeSize, hiprtc.hiprtcGetCode, program[0])
    finally:
        hiprtc.hiprtcDestroyProgram(program)


def _fetch(get_size: Any, get: Any, program: Any) -> bytes:
    ffi = api.ffi()
    size = ffi.new("size_t *")
    _check(get_size(program, size))
    content = ffi.new("char[]", size[0] + 1)
    _check(get(program, content))
    return bytes(ffi.buffer(content, size[0]))
