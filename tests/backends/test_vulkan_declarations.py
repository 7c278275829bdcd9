"""What cffi is told of Vulkan agrees with the Khronos header."""

import subprocess
from pathlib import Path

from rlxops_backends.vulkan.api import api
from support.tools import missing, require_program


def test_every_size_offset_and_constant(vulkan):
    if not Path("/usr/include/vulkan/vulkan_core.h").exists():
        missing("vulkan_core.h is not installed; on Debian it is in libvulkan-dev")
    vk = api()
    facts = [f"{name} == {getattr(vk.c, name)}" for name in dir(vk.c) if name.startswith("VK_")]
    for name in (name for name in vk.ffi.list_types()[0] if name.startswith("Vk")):
        facts.append(f"sizeof({name}) == {vk.ffi.sizeof(name)}")
        facts += [
            f"offsetof({name}, {field}) == {about.offset}"
            for field, about in vk.ffi.typeof(name).fields
            if not field.startswith("unused")
        ]
    assert len(facts) > 150
    lines = ["#include <vulkan/vulkan_core.h>", *(f'_Static_assert({f}, "{f}");' for f in facts)]
    command = [require_program("cc"), "-fsyntax-only", "-x", "c", "-"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
