"""Runs C and C++ on the CPU, and CUDA and MSL there too, as C++."""

import ctypes
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rlxops.backend import Bytes
from rlxops_tools.verify.host_emulation import compilers, cuda_blocks, metal_groups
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
            text = preprocessed(build, self._scratch)
            if build.language == "msl":
                constants = {name: str(value) for name, _, value in build.constants}
                kinds = list(map(signature.kind, build.parameters))
                text = metal_groups.program(text, build.entry, constants, kinds, _EXPORTED)
            else:
                ending = signature.check(build) + _launcher(build)
                is_cuda = build.language == "cuda"
                text = (cuda_blocks.as_cpp(text, build.entry) if is_cuda else text) + ending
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
        sizes = (*launch.grid, *launch.group, launch.shared, *(launch.threads or (0, 0, 0)))
        program(addresses, (ctypes.c_uint * len(sizes))(*sizes))
        return [buffer.tobytes() for buffer in buffers]


def preprocessed(build: Build, scratch: Path, always: bool = False) -> str:
    """C and C++ are left to their compiler, unless `always`."""
    text, folder = signature.sources(build), scratch / build.language
    if build.language in ("cuda", "msl"):
        emulation = cuda_blocks if build.language == "cuda" else metal_groups
        return _compile(build, text, [*emulation.options(folder), "-E"])
    return _compile(build, text, ["-E"]) if always else text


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
    # Of another compiler's flags, only these mean the same here.
    is_foreign = build.language in ("cuda", "msl")
    flags = [flag for flag in build.flags if not is_foreign or flag.startswith(("-D", "-I"))]
    folders = [f"-I{folder.resolve()}" for folder in build.include]
    command = [path, *options, *folders, "-", "-x", "none", *flags, *ending]
    return compilers.run(command, text, build.folder)


def connect(device: str, scratch: Path) -> HostRunner:
    if device == "cpu":
        return HostRunner(described(device)[1], scratch)
    return HostRunner(
        RunnerInfo("cpp", "the host's math library, and no GPU", device != "metal"), scratch
    )
