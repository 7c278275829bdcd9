"""CUDA to a cubin, or to PTX for a GPU that is newer than NVRTC. It needs no driver and no GPU."""

import functools
from typing import Any

from rlxops.backend import require
from rlxops.errors import DeviceError, DeviceUnavailableError
from rlxops_backends import shaders
from rlxops_backends.disk_cache import cached
from rlxops_backends.kernels.description import Kernel

GROUP_SIZE = 256
OPTIONS = ("--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")
_OLDEST_RELEASE = 12


def _nvrtc() -> Any:
    return require("cuda.bindings.nvrtc", "cuda")


def _checked(reply: tuple[Any, ...]) -> tuple[Any, ...]:
    if reply[0]:
        raise DeviceError(f"NVRTC failed with {reply[0].name}")
    return reply[1:]


@functools.cache
def release() -> tuple[int, ...]:
    nvrtc = _nvrtc()
    try:
        return _checked(nvrtc.nvrtcVersion())
    except RuntimeError as error:
        raise DeviceUnavailableError(
            "NVRTC does not load; install rlxops with its extra 'cuda'"
        ) from error


def version() -> str:
    return "NVRTC {}.{}".format(*release())


def capabilities() -> list[int]:
    """Those that NVRTC compiles for, with 90 for 9.0."""
    [listed] = _checked(_nvrtc().nvrtcGetSupportedArchs())
    return sorted(listed)


def architecture_for(capability: int, driver_release: int) -> str:
    """`driver_release` is the newest CUDA that the driver runs, with 12040 for 12.4."""
    driver = (driver_release // 1000, driver_release % 1000 // 10)
    too_old = "the NVIDIA driver runs CUDA {}.{} at most".format(*driver)
    older = [each for each in capabilities() if each <= capability]
    if driver[0] < release()[0]:
        advice = "install rlxops with its extra 'cuda12', or " * (driver[0] == _OLDEST_RELEASE)
        raise DeviceUnavailableError(
            f"{too_old}, and cannot load what {version()} compiles; {advice}update the driver"
        )
    if not older:
        advice = "; install rlxops with its extra 'cuda12'" * (release()[0] > _OLDEST_RELEASE)
        raise DeviceUnavailableError(
            f"its compute capability is {capability / 10}, and {version()} compiles for "
            f"{capabilities()[0] / 10} and later{advice}"
        )
    # A cubin runs on the later GPUs of its own major capability.
    if older[-1] // 10 == capability // 10:
        return f"sm_{older[-1]}"
    if driver < release():
        raise DeviceUnavailableError(
            f"{version()} has only PTX for compute capability {capability / 10}, and {too_old}; "
            "update the driver"
        )
    return f"compute_{older[-1]}"


def source(kernel: Kernel) -> str:
    return shaders.source("cuda", "cuda", kernel, GROUP_SIZE)


def build(text: str, architecture: str) -> bytes:
    options = (*OPTIONS, f"--gpu-architecture={architecture}")
    return cached(text, options, version(), lambda: build_named(text, options)[0])


def build_named(text: str, options: tuple[str, ...], entry: str = "") -> tuple[bytes, bytes]:
    """An image, and the symbol in it of the C++ function `entry`. The architecture comes last."""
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
        if "=compute_" in options[-1]:
            return _fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, program), symbol
        return _fetch(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, program), symbol
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _fetch(get_size: Any, get: Any, program: Any) -> bytes:
    content = bytearray(*_checked(get_size(program)))
    _checked(get(program, content))
    return bytes(content)
