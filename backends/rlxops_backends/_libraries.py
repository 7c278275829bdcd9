"""Loads a driver's C library, and tells what is loaded."""

import ctypes.util
import os
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import cffi

from rlxops.errors import DeviceUnavailableError


def declared(backend: str) -> Any:
    """An FFI that knows the back end's `api.h`."""
    ffi = cffi.FFI()
    ffi.cdef((resources.files("rlxops_backends") / backend / "api.h").read_text("utf-8"))
    return ffi


def find(stems: Sequence[str], usual_paths: Sequence[str], advice: str) -> str:
    """The first library that loads. Looking one up by its stem runs a program, so that is last."""

    def loads(path: str | None) -> bool:
        try:
            return path is not None and bool(ctypes.CDLL(path))
        except OSError:
            return False

    for candidates in (usual_paths, map(ctypes.util.find_library, stems)):
        if path := next(filter(loads, candidates), None):
            return path
    raise DeviceUnavailableError(f"lib{stems[0]} does not load; {advice}")


def mapped_files(pattern: str) -> list[str]:
    """The paths with a match, of the files in this process's memory. Only Linux lists them."""
    maps = Path("/proc/self/maps")
    lines = os.fsdecode(maps.read_bytes()).splitlines() if maps.exists() else []
    paths = (line[line.index("/") :] for line in lines if "/" in line)
    return [path for path in dict.fromkeys(paths) if re.search(pattern, path)]
