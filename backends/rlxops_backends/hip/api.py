"""The HIP runtime and hiprtc. Before ROCm 5.3 they are one library."""

import functools
from typing import Any

from rlxops_backends import _libraries

_ADVICE = "install ROCm's HIP runtime (on Debian, the package hipcc)"


@functools.cache
def ffi() -> Any:
    return _libraries.declared("hip")


def _usual_paths(stem: str) -> list[str]:
    return [f"lib{stem}.so", f"/opt/rocm/lib/lib{stem}.so"]


@functools.cache
def runtime_path() -> str:
    return _libraries.find(["amdhip64"], _usual_paths("amdhip64"), _ADVICE)


@functools.cache
def runtime() -> Any:
    return ffi().dlopen(runtime_path())


@functools.cache
def hiprtc_path() -> str:
    return _libraries.find(["hiprtc", "amdhip64"], _usual_paths("hiprtc"), _ADVICE)
