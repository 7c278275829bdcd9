"""Builds a kernel of a C++-like language for the host."""

import ctypes
import functools
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

from rlxops.backend import Kernel, cached
from rlxops.errors import DeviceError, DeviceUnavailableError
from rlxops_backends import _shaders
from rlxops_generated.devices import DEVICES

GROUP_SIZE = 64
PRELUDES = {"cuda": "cuda.h", "hip": "cuda.h", "msl": "metal_stdlib"}
_OPTIONS = ("-x", "c++", "-std=c++20", "-O0", "-ffp-contract=off", "-shared", "-fPIC")

# The opcode comes at run time, so that one build serves a whole switch.
_LAUNCHER = """
struct Buffer {{
    void *address;
    template <typename Word> operator Word *() const {{ return (Word *)address; }}
}};

extern "C" void launch(int opcode, Buffer *buffers, const Arguments *args, unsigned groups) {{
    chosen_opcode = opcode;
    for (unsigned group = 0; group < groups; group++)
        for (unsigned lane = 0; lane < {size}; lane++)
            INVOKE({entry_point}, group, lane, {size}, {buffers}, *args);
}}
"""


@functools.cache
def compiler() -> tuple[str, str]:
    """Its path and its version."""
    path = shutil.which("c++")
    if path is None:
        raise DeviceUnavailableError("running kernels as C++ needs a compiler named c++")
    reply = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    return path, f"{reply.partition(chr(10))[0]}, {platform.machine()}"


def launcher(label: str, kernel: Kernel) -> Callable[..., None]:
    """A function of the opcode, the buffers' addresses, the arguments and the group count."""
    device = DEVICES[label]
    assert device.backend and device.language
    prelude = (resources.files(__package__) / PRELUDES[device.language]).read_text("utf-8")
    text = _shaders.source(device.backend, device.language, kernel, GROUP_SIZE, "chosen_opcode")
    buffers = [f"buffers[{index}]" for index in range(len(kernel.written + kernel.read))]
    ending = _LAUNCHER.format(
        size=GROUP_SIZE, entry_point=_shaders.ENTRY_POINT, buffers=", ".join(buffers)
    )
    parts = [prelude, "static int chosen_opcode;", text, ending]
    whole = "\n".join(parts).replace("#pragma once", "").replace("#include <metal_stdlib>", "")
    function: Callable[..., None] = _loaded(whole).launch
    return function


@functools.cache
def _loaded(text: str) -> Any:
    path, version = compiler()
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernel.so")

        def build() -> bytes:
            command = [path, *_OPTIONS, "-", "-o", str(library)]
            done = subprocess.run(command, input=text, capture_output=True, text=True)
            if done.returncode:
                raise DeviceError(f"{path} cannot compile a kernel:\n{done.stderr}")
            return library.read_bytes()

        library.write_bytes(cached(text, _OPTIONS, version, build))
        return ctypes.CDLL(str(library))
