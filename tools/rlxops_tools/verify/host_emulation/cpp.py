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
        each_lane([&](unsigned lane) {{
            INVOKE({entry_point}, group, lane, {size}, {buffers}, *args);
        }});
}}
"""
_ONE_AFTER_ANOTHER = f"""
template <typename Work> void each_lane(Work work) {{
    for (unsigned lane = 0; lane < {GROUP_SIZE}; lane++) work(lane);
}}
"""
_IN_TURNS = f"""
template <typename Work> void each_lane(Work work) {{
    using namespace rlxops_blocks;
    count = {GROUP_SIZE}, arguments = (void **)&work;
    body = [](void **given) {{ (*(Work *)given)(current); }};
    run_block([] {{}});
}}
"""


def compiler() -> str:
    return compilers.find("c++", "running kernels as C++ needs a compiler")


def _read(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")


def launcher(label: str, kernel: Kernel) -> Callable[..., None]:
    """A function of the opcode, the buffers' addresses, the arguments and the group count."""
    device = DEVICES[label]
    assert device.backend and device.language
    text = shaders.source(device.backend, device.language, kernel, GROUP_SIZE, "chosen_opcode")
    buffers = [f"buffers[{index}]" for index in range(len(kernel.written + kernel.read))]
    ending = _LAUNCHER.format(
        size=GROUP_SIZE, entry_point=shaders.ENTRY_POINT, buffers=", ".join(buffers)
    )
    lanes = _read("turns.h") + _IN_TURNS if kernel.rows else _ONE_AFTER_ANOTHER
    parts = [lanes, _read(PRELUDES[device.language]), "static int chosen_opcode;", text, ending]
    whole = "\n".join(parts).replace("#pragma once", "").replace("#include <metal_stdlib>", "")
    return compilers.loaded(compiler(), _OPTIONS, whole).launch
