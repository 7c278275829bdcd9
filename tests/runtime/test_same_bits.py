"""No result depends on the instruction set, the thread count or the caller's float mode."""

import contextlib
import ctypes
import platform
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import rlxops as rx
from support import references, samples, ulp
from support.processes import run_python
from support.tools import missing


def digest(*arrays):
    return [zlib.crc32(array.tobytes()) for array in arrays]


def inputs(dtype):
    rng, count = samples.generator(dtype.name), samples.COUNT // 200 + 3
    specials = np.array([False, True]) if dtype.kind == "b" else samples.special_values(dtype)
    parts = [[side] for side in samples.all_pairs(specials)]
    for side in parts:
        side += [samples.bit_patterns(rng, count, dtype), samples.moderate(rng, count, dtype)]
    if dtype == np.float32:
        for side in parts:
            side.append(samples.unary_regions(rng, 8 * count))
        for op in ("pow", "mod"):
            for side, region in zip(parts, samples.binary_regions(op, rng, count), strict=True):
                side.append(region)
    return [np.concatenate(side) for side in parts]


def digests_of_every_op(a, b):
    found, refused = {}, ("neg", "sub") * (a.dtype == bool)
    for op in references.ACTIVATIONS:
        if op not in refused:
            found[op] = digest(rx.unary(op, a), rx.unary_backward(op, a, b))
    for op in references.BINARY:
        if op not in refused:
            found[op] = digest(rx.binary(op, a, b), *rx.binary_backward(op, a, b, a))
    for op in references.COMPARISONS:
        found[op] = digest(rx.compare(op, a, b))
    rows = a[: a.size // 70 * 70].reshape(-1, 70)
    for op in references.REDUCTIONS:
        found[f"reduce {op}"] = digest(*(rx.reduce(op, rows, axis) for axis in (None, 0, 1)))
        found[f"pool {op}"] = digest(rx.pool(op, rows, (2, 3), 1, 1), rx.pool(op, rows, [65], 2))
    return found


@pytest.mark.parametrize("dtype", samples.DTYPES, ids=str)
def test_every_instruction_set(dtype, library):
    a, b = inputs(dtype)
    assert library.c.rlx_set_isa(b"portable") == 0
    want = digests_of_every_op(a, b)
    for isa in rx.cpu.available_isas()[:-1]:
        assert library.c.rlx_set_isa(isa.encode()) == 0
        assert rx.cpu.isa() == isa
        assert digests_of_every_op(a, b) == want, isa


def test_the_cpu_gets_every_build_that_it_can_run():
    want = ["portable"]
    if platform.machine() in ("aarch64", "arm64"):
        want.insert(0, "neon")
    else:
        if not Path("/proc/cpuinfo").exists():
            missing("there is no /proc/cpuinfo to list the CPU's features")
        flags = set(Path("/proc/cpuinfo").read_text().split())
        if {"avx2", "fma", "f16c"} <= flags:
            want.insert(0, "avx2")
        if {"avx512f", "avx512dq", "avx512bw", "avx512vl"} <= flags:
            want.insert(0, "avx512")
    assert rx.cpu.available_isas() == want


def test_variables_choose_the_instruction_set_and_threads_in_a_subprocess():
    program = """
        import zlib
        y = rx.gelu(np.arange(-50_000, 50_000, dtype="f4") / 4096)
        print(rx.cpu.isa(), rx.cpu.threads(), zlib.crc32(y))
    """
    best, _, want = run_python(program).split()
    assert best == rx.cpu.available_isas()[0]
    for threads, isa in enumerate(rx.cpu.available_isas(), 3):
        printed = run_python(program, RLX_CPU_ISA=isa, RLX_NUM_THREADS=str(threads))
        assert printed.split() == [isa, str(threads), want]


def test_an_instruction_set_that_the_cpu_lacks_is_an_error_in_a_subprocess():
    program = """
        try:
            rx.gelu(1.0)
        except rx.EnvError as error:
            print(error)
    """
    available = rx.cpu.available_isas()
    foreign = "avx2" if "neon" in available else "neon"
    message = f"RLX_CPU_ISA is '{foreign}', but this CPU can run only: {', '.join(available)}"
    assert run_python(program, RLX_CPU_ISA=foreign) == message


def test_a_result_does_not_depend_on_its_neighbours():
    # Vectors take a rare path together, and their tails go through a padded copy.
    a, b = inputs(np.dtype("float32"))
    order = samples.generator().permutation(a.size)
    for op in references.ACTIVATIONS:
        ulp.assert_same(rx.unary(op, a[order]), rx.unary(op, a)[order], op, a[order])
    for op in references.BINARY:
        ulp.assert_same(rx.binary(op, a[order], b[order]), rx.binary(op, a, b)[order], op)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_thread_count(dtype, library):
    x = samples.generator().lognormal(0, 0.01, (7, 301, 257)).astype(dtype)

    def digests():
        results = [rx.tanh(x.T), *rx.binary_backward("div", x, x[0, :, :1], x)]
        for op in ("sum", "mean", "prod"):
            results += [rx.reduce(op, x, axis) for axis in (None, 0, 1, 2, (0, 1), (0, 2))]
            results += [rx.pool(op, x, (3, 3), 2, 1), rx.pool(op, x, (100, 100))]
        return digest(*results)

    library.c.rlx_set_threads(1)
    want = digests()
    for threads in (2, 3, 16):
        library.c.rlx_set_threads(threads)
        assert digests() == want, threads


# Where glibc's fenv_t keeps the control word, and its bits that flush subnormals and round down.
_CONTROL_WORDS = {"x86_64": (7, 0x8040 | 0x2000), "aarch64": (0, 1 << 24 | 2 << 22)}


@contextlib.contextmanager
def flushing_and_rounding_down():
    if sys.platform != "linux" or platform.machine() not in _CONTROL_WORDS:
        missing("the layout of fenv_t is known only for Linux on x86-64 and aarch64")
    libm = ctypes.CDLL("libm.so.6")
    saved = (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    changed = (ctypes.c_uint32 * 8)(*saved)
    index, bits = _CONTROL_WORDS[platform.machine()]
    changed[index] |= bits
    libm.fesetenv(changed)
    try:
        yield
    finally:
        libm.fesetenv(saved)


@pytest.mark.parametrize("dtype", samples.FLOATS, ids=str)
def test_the_callers_float_mode_is_ignored_and_kept(dtype, library):
    a, b = inputs(dtype)
    want, tiny = digests_of_every_op(a, b), np.float32([1e-40])
    # More threads than ever before, so that some start from the changed mode.
    library.c.rlx_set_threads(20)
    with flushing_and_rounding_down():
        got = digests_of_every_op(a, b)
        doubled = rx.add(np.tile(tiny, 2**20), tiny)
        with np.errstate(all="ignore"):
            flushed = tiny + tiny
    assert got == want
    assert (doubled == tiny + tiny).all()
    assert flushed == 0
