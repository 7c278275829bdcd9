"""Builds a kernel of a C++-like language for the host."""

import re
from collections.abc import Callable
from importlib import resources

from rlxops_backends import shaders
from rlxops_backends.kernels.description import Kernel
from rlxops_generated.devices import DEVICES
from rlxops_tools.verify.host_emulation import compilers

GROUP_SIZE = 64
PRELUDES = {"cuda": "cuda.h", "hip": "cuda.h", "msl": "metal_stdlib"}
_OPTIONS = ("-x", "c++", "-std=c++20", "-O0", "-ffp-contract=off")

_BUFFER = """
struct Buffer {
    void *address;
    template <typename Word> operator Word *() const { return (Word *)address; }
};
"""
# The opcode comes at run time, so that one build serves a whole switch.
_LAUNCHER = """
extern "C" void launch(int opcode, Buffer *buffers, const Arguments *args, unsigned groups) {{
    chosen_opcode = opcode;
    for (unsigned group = 0; group < groups; group++)
        each_lane([&](unsigned lane) {{
            INVOKE({entry_point}, group, lane, {size}, {buffers}, *args);
        }});
}}
"""
_ONE_AFTER_ANOTHER = """
template <typename Work> void each_lane(Work work) {{
    for (unsigned lane = 0; lane < {size}; lane++) work(lane);
}}
"""
_IN_TURNS = """
template <typename Work> void each_lane(Work work) {{
    using namespace rlxops_blocks;
    count = {size}, arguments = (void **)&work;
    body = [](void **given) {{ (*(Work *)given)(current); }};
    run_block([] {{}});
}}
"""
GROUPS_ENTRY_POINT = "launch_groups"
_METAL_GROUPS = """
void {name}({pointers}, unsigned groups) {{
    for (unsigned group = 0; group < groups; group++)
        each_lane([&](unsigned lane) {{
            {entry_point}(*({entry_point}_scalars *)buffer_0, {buffers}, group, lane);
        }});
}}
"""


def compiler() -> str:
    return compilers.find("c++", "running kernels as C++ needs a compiler")


def _read(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")


def launcher(label: str, kernel: Kernel, group_size: int = GROUP_SIZE) -> Callable[..., None]:
    """A function of the opcode, the buffers' addresses, the arguments and the group count."""
    device = DEVICES[label]
    assert device.backend and device.language
    # The arguments have the same values, so kernels that differ only in these share a build.
    kernel = kernel._replace(fixed=())
    text = shaders.source(device.backend, device.language, kernel, group_size, "chosen_opcode")
    buffers = [f"buffers[{index}]" for index in range(len(kernel.written + kernel.read))]
    ending = _LAUNCHER.format(
        size=group_size, entry_point=shaders.ENTRY_POINT, buffers=", ".join(buffers)
    )
    lanes = (
        _in_turns(group_size) if kernel.has_barriers else _ONE_AFTER_ANOTHER.format(size=group_size)
    )
    whole = _joined(lanes, device.language, "static int chosen_opcode;", text, ending)
    return compilers.loaded(compiler(), _OPTIONS, whole).launch


def of_metal_groups(text: str, entry_point: str, buffers: int, group_size: int) -> str:
    """With a function that takes a row kernel's buffers and the number of its groups."""
    ending = _METAL_GROUPS.format(
        name=GROUPS_ENTRY_POINT,
        entry_point=entry_point,
        pointers=", ".join(f"void *buffer_{index}" for index in range(buffers)),
        buffers=", ".join(f"Buffer{{buffer_{index}}}" for index in range(1, buffers)),
    )
    # In C++, only a variable can be marked as shared, and no pointer to it.
    return _joined(
        _in_turns(group_size), "msl", re.sub(r"threadgroup (?=\w+ \*)", "", text), ending
    )


def _in_turns(group_size: int) -> str:
    return _read("turns.h") + _IN_TURNS.format(size=group_size)


def _joined(lanes: str, language: str, *parts: str) -> str:
    whole = "\n".join([lanes, _BUFFER, _read(PRELUDES[language]), *parts])
    return whole.replace("#pragma once", "").replace("#include <metal_stdlib>", "")
