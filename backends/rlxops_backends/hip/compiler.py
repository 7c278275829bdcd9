"""HIP to a code object. Given an architecture, hiprtc needs no GPU."""

import functools
import subprocess
import sys

from rlxops.errors import DeviceError
from rlxops_backends import shaders
from rlxops_backends.disk_cache import cached
from rlxops_backends.hip import api, hiprtc_process
from rlxops_backends.kernels.description import Kernel

GROUP_SIZE = 256
OPTIONS = (
    "-O3",
    "-ffp-contract=off",
    "-fhip-fp32-correctly-rounded-divide-sqrt",
    "-fno-gpu-flush-denormals-to-zero",
)


@functools.cache
def version() -> str:
    numbers = api.ffi().new("int[3]")
    if status := api.ffi().dlopen(api.hiprtc_path()).hiprtcVersion(numbers, numbers + 1):
        raise DeviceError(f"hiprtc failed with error {status}")
    # hiprtc's own number stays the same over many releases. With no GPU, this may leave a 0.
    api.runtime().hipRuntimeGetVersion(numbers + 2)
    return "hiprtc {}.{} of HIP {}".format(*numbers)


def source(kernel: Kernel) -> str:
    return shaders.source("hip", "hip", kernel, GROUP_SIZE)


def build(text: str, architecture: str | None, index: int = 0, identity: str = "") -> bytes:
    """With no architecture it builds for the device at `index`, which `identity` describes."""
    options = (*OPTIONS, f"--gpu-architecture={architecture}") if architecture else OPTIONS
    device = "" if architecture else str(index)
    return cached(text, options, f"{version()} {identity}", lambda: _compile(text, options, device))


def _compile(text: str, options: tuple[str, ...], device: str) -> bytes:
    """In a child, since hiprtc's LLVM ends its process on a full disk, or beside PoCL's."""
    program = [sys.executable, "-I", "-S", hiprtc_process.__file__]
    command = [*program, api.hiprtc_path(), api.runtime_path(), device, *options]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace")
        raise DeviceError(f"{version()} cannot compile a kernel:\n{reason}")
    return done.stdout
