"""What the benchmark needs of a library, and rlxops as one."""

import ctypes
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cffi
import numpy as np

import rlxops as rx
from rlxops_tools.bench import chains
from rlxops_tools.bench.cases import Case

Work = Callable[[], Any]


class Contender(NamedTuple):
    name: str
    version: str
    # From a case and its NumPy inputs, a function that returns a new, finished result.
    prepare: Callable[[Case, Sequence[Any]], Work | None]
    to_numpy: Callable[[Any], Any] = np.asarray


def waiting(work: Work, wait: Callable[[], object]) -> Work:
    """On a GPU, a call's time runs until its result is there."""

    def finished() -> Any:
        result = work()
        wait()
        return result

    return finished


def native_call(function: Any, x: Any, out: Any) -> Work:
    """Of a C function that takes a count and two arrays. cffi costs a third of what ctypes does."""
    ffi, address = cffi.FFI(), ctypes.cast(function, ctypes.c_void_p).value or 0
    call = ffi.cast("void (*)(long, void *, void *)", address)
    args = (x.size, ffi.from_buffer(x), ffi.from_buffer(out))
    return lambda: call(*args) or out


def _adamw(p: Any, g: Any, m: Any, v: Any) -> Work:
    inputs: dict[str, Any] = {"p": p, "g": g, "m": m, "v": v, **chains.ADAMW_NUMBERS}
    step = functools.partial(rx.fuse(chains.ADAMW), **inputs)
    counter = itertools.count(1)
    return lambda: step(t=next(counter), out=(p, m, v))


def our_work(case: Case, arrays: Sequence[Any]) -> Work:
    if case.call in ("unary", "binary", "compare"):
        out = {"out": np.empty_like(arrays[0])} if case.has_out else {}
        return functools.partial(getattr(rx, case.op), *arrays, **out)
    if case.call == "row":
        return functools.partial(getattr(rx, case.op), *arrays, **case.options)
    if case.call == "row_backward":
        backward = getattr(rx, case.op).backward
        return functools.partial(backward, arrays[-1], *arrays[:-1], **case.options)
    if case.call == "adamw":
        return _adamw(*arrays)
    if case.call == "fused":
        return functools.partial(chains.ours(case.op), *arrays)
    return functools.partial(getattr(rx, case.call), case.op, *arrays, **case.options)


def ours(device: rx.DeviceRef) -> Contender:
    is_cpu = device == rx.Device.CPU
    if is_cpu and not rx.DevicePolicy.from_env().is_cpu_only:
        raise rx.EnvError("to time the CPU, unset the variables that choose a device")

    def prepare(case: Case, inputs: Sequence[Any]) -> Work:
        if case.call == "adamw":
            inputs = [array.copy() for array in inputs]
        arrays = inputs if is_cpu else [rx.to_device(array, device) for array in inputs]
        work = our_work(case, arrays)
        return work if is_cpu else waiting(work, lambda: rx.synchronize(device))

    return Contender("rlxops", rx.cpu.isa() if is_cpu else device.label, prepare)


def _built_in(case: Case, inputs: Sequence[Any]) -> Work | None:
    name = chains.find(case.op).built_in
    return functools.partial(getattr(rx, name), *inputs) if name else None


BUILT_IN = Contender("built-in", "op", _built_in)
