"""MKL's vector math, in its modes of high and of low accuracy.

On a processor of another maker, its own choice is generic code that takes five to ten times as
long. So its kernels for our instruction set are called by their names.
"""

import ctypes
import functools
import importlib.metadata
import os
from collections.abc import Sequence
from typing import Any

import cffi
import numpy as np

import rlxops as rx
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers.contender import Contender, Work, native_call

_MODES = {"MKL": "HA", "MKL LA": "LA"}
_CODES = {"avx512": "Z0", "avx2": "L9"}
_loaded: list[Any] = []


def _prepare(library: ctypes.CDLL, suffix: str, case: Case, inputs: Sequence[Any]) -> Work | None:
    name = f"mkl_vml_kernel_s{'Ln' if case.op == 'log' else case.op.title()}_{suffix}"
    function = getattr(library, name, None)
    return function and native_call(function, inputs[0], np.empty_like(inputs[0]))


def contenders(device: rx.DeviceRef) -> list[Contender]:
    """Raises PackageNotFoundError."""
    package, isa = importlib.metadata.distribution("mkl"), rx.cpu.isa()
    paths = {file.name.partition(".so")[0]: str(file.locate()) for file in package.files or ()}
    if device != rx.Device.CPU or isa not in _CODES or "libmkl_core" not in paths:
        return []
    # The kernels call services of the core, and neither library says what it needs.
    ffi = cffi.FFI()
    _loaded.append(ffi.dlopen(paths["libmkl_core"], os.RTLD_LAZY | os.RTLD_GLOBAL))
    _loaded.append(ffi.dlopen(path := paths[f"libmkl_vml_{isa}"], os.RTLD_LAZY))
    library = ctypes.CDLL(path)
    return [
        Contender(
            name, package.version, functools.partial(_prepare, library, f"{_CODES[isa]}{mode}ynn")
        )
        for name, mode in _MODES.items()
    ]
