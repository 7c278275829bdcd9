"""CUDA to a cubin. NVRTC needs no driver and no GPU."""

import functools
from typing import Any

from rlxops.backend import require
from rlxops.errors import DeviceError, DeviceUnavailableError
from rlxops_backends import shaders
from rlxops_backends.disk_cache import cached
from rlxops_backends.kernels.description import Kernel

GROUP_SIZE = 256
OPTIONS = ("--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")


def _nvrtc() -> Any:
    return require("cuda.bindings.nvrtc", "cuda")


def _checked(reply: tuple[Any, ...]) -> tuple[Any, ...]:
    if reply[0]:
        raise DeviceError(f"NVRTC failed with {reply[0].name}")
    return reply[1:]


@functools.cache
def version() -> str:
    nvrtc = _nvrtc()
    try:
        return "NVRTC {}.{}".format(*_checked(nvrtc.nvrtcVersion()))
    except RuntimeError as error:
        raise DeviceUnavailableError(
            "NVRTC does not load; install rlxops with its extra 'cuda'"
        ) from error


def source(kernel: Kernel) -> str:
    return shaders.source("cuda", "cuda", kernel, GROUP_SIZE)


def build(text: str, architecture: str) -> bytes:
    """A cubin, since the PTX of a newer NVRTC can be too new for the driver."""
    options = (*OPTIONS, f"--gpu-architecture={architecture}")
    return cached(text, options, version(), lambda: build_named(text, options)[0])


def build_named(text: str, options: tuple[str, ...], entry: str = "") -> tuple[bytes, bytes]:
    """A cubin, and the symbol in it of the C++ function `entry`."""
    nvrtc = _nvrtc()
    [program] = _checked(nvrtc.nvrtcCreateProgram(text.encode(), b"kernel.cu", 0, [], []))
    try:
        if entry:
            _checked(nvrtc.nvrtcAddNameExpression(program, entry.encode()))
        [status] = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
        if status:
            log = _fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, program)
            reason = log.rstrip(b"\0").decode(errors="replace")
            raise DeviceError(f"{version()} cannot compile with {options[-1]}:\n{reason}")
        [symbol] = _checked(nvrtc.nvrtcGetLoweredName(program, entry.encode())) if entry else [b""]
        return _fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, program), symbol
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _fetch(get_size: Any, get: Any, program: Any) -> bytes:
    content = bytearray(*_checked(get_size(program)))
    _checked(get(program, content))
    return bytes(content)
