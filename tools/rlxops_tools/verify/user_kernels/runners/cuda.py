"""Runs CUDA on a GPU, through NVRTC."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rlxops_backends.cuda import compiler
from rlxops_backends.cuda.driver import CudaDriver
from rlxops_tools.verify.user_kernels.jobs import Build, Launch, Parameter, Pointer
from rlxops_tools.verify.user_kernels.runners import described, signature, uploaded

# NVRTC has no system headers. These are the parts of them that kernels commonly use.
_BASICS = """#pragma once
typedef signed char int8_t; typedef unsigned char uint8_t;
typedef short int16_t; typedef unsigned short uint16_t;
typedef int int32_t; typedef unsigned uint32_t;
typedef long int64_t; typedef unsigned long uint64_t;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define FLT_MAX 3.402823466e38f
#define FLT_MIN 1.175494351e-38f
"""
_HEADERS = "cuda_runtime.h math.h cmath stdint.h cstdint stddef.h cstddef float.h cfloat".split()


def cubin(build: Build, architecture: str, scratch: Path) -> tuple[bytes, bytes]:
    """The image, and the entry point's name in it."""
    folder = scratch / "nvrtc"
    folder.mkdir(exist_ok=True)
    (folder / "rlxops_basics.h").write_text(_BASICS)
    for name in _HEADERS:
        (folder / name).write_text('#include "rlxops_basics.h"\n')
    folders = [f"-I{each.resolve()}" for each in (*build.include, folder)]
    options = (*folders, "-default-device", *build.flags, f"--gpu-architecture={architecture}")
    text = '#include "rlxops_basics.h"\n' + signature.sources(build) + signature.check(build)
    return compiler.build_named(text, options, build.entry)


class CudaRunner(CudaDriver):
    def __init__(self, device: str, scratch: Path) -> None:
        found, self.about = described(device)
        self._scratch = scratch
        super().__init__(found.index)

    def build(self, build: Build) -> Any:
        content, name = cubin(build, self._architecture, self._scratch)
        image = np.frombuffer(content, np.uint8)
        module = self._in_context(self._api.cuModuleLoadData, image.ctypes.data)
        return self._in_context(self._api.cuModuleGetFunction, module, name)

    def run(self, program: Any, parameters: Sequence[Parameter], launch: Launch) -> list[bytes]:
        with uploaded(self, launch.buffers) as buffers:
            values = [
                np.array(buffers[value.buffer] + value.start, np.uint64)
                if isinstance(value, Pointer)
                else np.frombuffer(bytes(value), np.uint8)
                for value in launch.values
            ]
            addresses = np.array([value.ctypes.data for value in values], np.uint64)
            sizes, stream = (*launch.grid, *launch.group, launch.shared), 0
            self._in_context(
                self._api.cuLaunchKernel, program, *sizes, stream, addresses.ctypes.data, 0
            )
        return launch.buffers


connect = CudaRunner
