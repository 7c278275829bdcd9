"""Builds a kernel of a C++-like language for the host."""

from collections.abc import Callable
from importlib import resources

from rlxops_backends import shaders
from rlxops_backends.kernels.description import Kernel
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.host_emulation import compilers

GROUP_SIZE = 64
PRELUDES = {"cuda": "cuda.h", "hip": "cuda.h", "msl": "metal_stdlib"}
_OPTIONS = ("-x", "c++", "-std=c++20", "-O0", "-ffp-contract=off")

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


def compiler() -> str:
    return compilers.find("c++", "running kernels as C++ needs a compiler")


def launcher(label: str, kernel: Kernel) -> Callable[..., None]:
    """A function of the opcode, the buffers' addresses, the arguments and the group count."""
    device = DEVICES[label]
    assert device.backend and device.language
    prelude = (resources.files(__package__) / PRELUDES[device.language]).read_text("utf-8")
    text = shaders.source(device.backend, device.language, kernel, GROUP_SIZE, "chosen_opcode")
    buffers = [f"buffers[{index}]" for index in range(len(kernel.written + kernel.read))]
    ending = _LAUNCHER.format(
        size=GROUP_SIZE, entry_point=shaders.ENTRY_POINT, buffers=", ".join(buffers)
    )
    parts = [prelude, "static int chosen_opcode;", text, ending]
    whole = "\n".join(parts).replace("#pragma once", "").replace("#include <metal_stdlib>", "")
    return compilers.loaded(compiler(), _OPTIONS, whole).launch
