"""glibc's vector math library, from a loop that the system's compiler builds."""

import ctypes.util
import functools
import platform
from collections.abc import Sequence
from typing import Any

import numpy as np

import rlxops as rx
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers.contender import Contender, Work, native_call
from rlxops_tools.verify.host_emulation import compilers

# By our instruction set: the letter in its names, its lanes, and the compiler's option.
_VECTORS = {"avx512": ("e", 16, "-mavx512f"), "avx2": ("d", 8, "-mavx2")}
_LOOP = """
typedef float vector __attribute__((vector_size({lanes} * 4), aligned(4)));
vector {name}(vector);
void loop(long count, const vector *x, vector *y) {{
    for (long i = 0; i < count / {lanes}; i++) y[i] = {name}(x[i]);
}}
"""


def _prepare(library: ctypes.CDLL, case: Case, inputs: Sequence[Any]) -> Work | None:
    letter, lanes, option = _VECTORS[rx.cpu.isa()]
    if not hasattr(library, name := f"_ZGV{letter}N{lanes}v_{case.op}f"):
        return None
    compiler = compilers.find("c", "libmvec is timed from a compiled loop")
    text = _LOOP.format(name=name, lanes=lanes)
    loop = compilers.loaded(compiler, ("-x", "c", "-O2", option), text).loop
    return native_call(loop, inputs[0], np.empty_like(inputs[0]))


def contender(device: rx.DeviceRef) -> Contender | None:
    path = ctypes.util.find_library("mvec")
    if device != rx.Device.CPU or not path or rx.cpu.isa() not in _VECTORS:
        return None
    prepare = functools.partial(_prepare, ctypes.CDLL(path, ctypes.RTLD_GLOBAL))
    return Contender("libmvec", platform.libc_ver()[1], prepare)
