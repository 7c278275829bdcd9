"""Runs C and C++ on the CPU, and CUDA there too, as C++."""

import ctypes
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rlxops.backend import Bytes
from rlxops_tools.verify.host_emulation import compilers, cuda_blocks
from rlxops_tools.verify.user_kernels.jobs import Build, Launch, Parameter, Pointer, Role
from rlxops_tools.verify.user_kernels.runners import RunnerInfo, described, signature

# What the entry point does not reach is dropped, so the rest of the file need not link.
_OPTIONS = "-O1 -ffp-contract=off -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections"
_LINKING = "-shared -Wl,--gc-sections -Wl,--no-undefined -lm"
_C_CHECKS = "-Werror=implicit-function-declaration -Werror=int-conversion"
_C_TYPES = {"u": "__UINT{}_TYPE__", "i": "__INT{}_TYPE__"}
_EXPORTED = '__attribute__((visibility("default"))) void rlxops_launch'
_ALIGNMENT = 256


class HostRunner:
    def __init__(self, about: RunnerInfo, scratch: Path) -> None:
        self.about, self._scratch = about, scratch

    def build(self, build: Build) -> Any:
        # Kept on disk for the worker that follows a crash.
        library = self._scratch / f"{hashlib.sha256(repr(build).encode()).hexdigest()}.so"
        if not library.exists():
            text = signature.translation_unit(build) + _launcher(build)
            if build.language == "cuda":
                prelude = cuda_blocks.options(self._scratch)
                text = cuda_blocks.as_cpp(_compile(build, text, [*prelude, "-E"]))
            _compile(build, text, ["-o", str(library), *_LINKING.split()])
        return ctypes.CDLL(str(library)).rlxops_launch

    def run(self, program: Any, parameters: Sequence[Parameter], launch: Launch) -> list[bytes]:
        buffers = list(map(_aligned, launch.buffers))
        values = [
            _aligned(np.uintp(buffers[value.buffer].ctypes.data + value.start).tobytes())
            if isinstance(value, Pointer)
            else _aligned(bytes(value))
            for value in launch.values
        ]
        addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        program(addresses, (ctypes.c_uint * 7)(*launch.grid, *launch.group, launch.shared))
        return [buffer.tobytes() for buffer in buffers]


def _aligned(content: bytes) -> Bytes:
    space = np.zeros(len(content) + _ALIGNMENT, np.uint8)
    array = space[-space.ctypes.data % _ALIGNMENT :][: len(content)]
    array.data[:] = content
    return array


def _launcher(build: Build) -> str:
    head = f"{_EXPORTED}(void **rlxops_values, const unsigned *rlxops_sizes)"
    if build.language == "c":
        checks = [
            f'_Static_assert(sizeof({p.type}) == {p.size}, "the file lists {p.size} bytes of it");'
            for p in build.parameters
            if p.role is Role.STRUCT
        ]
        values = (f"*({_c_type(p)} *)rlxops_values[{i}]" for i, p in enumerate(build.parameters))
        return "\n".join([*checks, f"{head} {{ {build.entry}({', '.join(values)}); }}\n"])
    indices = ", ".join(map(str, range(len(build.parameters))))
    call = f"rlxops_signature::call<{indices}>(&{build.entry}, rlxops_values);"
    if build.language == "cuda":
        body = f"[](void **rlxops_values) {{ {call} }}"
        call = f"rlxops_blocks::launch({body}, rlxops_values, rlxops_sizes);"
    return f'extern "C" {head} {{ {call} }}\n'


def _c_type(parameter: Parameter) -> str:
    if parameter.role is not Role.SCALAR:
        return parameter.type if parameter.role is Role.STRUCT else "void *"
    floats = "float" if parameter.size == 4 else "double"
    return _C_TYPES.get(parameter.type[0], floats).format(8 * parameter.size)


def _compile(build: Build, text: str, ending: list[str]) -> str:
    is_c = build.language == "c"
    path = compilers.find("c" if is_c else "c++", "running it needs a compiler")
    options = f"{_OPTIONS} -x {f'c {_C_CHECKS}' if is_c else 'c++ -std=c++20 -w'}".split()
    # CUDA's flags are NVRTC's, and only these mean the same to another compiler.
    flags = [f for f in build.flags if build.language != "cuda" or f.startswith(("-D", "-I"))]
    folders = [f"-I{folder.resolve()}" for folder in build.include]
    command = [path, *options, *folders, "-", "-x", "none", *flags, *ending]
    return compilers.run(command, text, build.folder)


def connect(device: str, scratch: Path) -> HostRunner:
    if device == "cpu":
        return HostRunner(described(device)[1], scratch)
    return HostRunner(RunnerInfo("cpp", "the host's math library, and no GPU", True), scratch)
