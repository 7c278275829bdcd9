"""Calls make no full-size temporaries, and large outputs come from a bounded pool."""

import sys

import numpy as np
import pytest

import rlxops as rx
from support.processes import run_python

MIB = 2**20
DEFAULT_LIMIT = 256 * MIB


@pytest.fixture
def emptied(library):
    library.c.rlx_set_pool_limit(0)
    library.c.rlx_set_pool_limit(DEFAULT_LIMIT)
    yield library
    library.c.rlx_set_pool_limit(DEFAULT_LIMIT)


def result_of(size):
    return rx.abs(np.broadcast_to(np.ones(4096, np.uint8), (size // 4096, 4096)))


def test_a_freed_output_is_used_again(emptied):
    address = result_of(4 * MIB).ctypes.data
    assert 4 * MIB <= rx.cpu.pooled_bytes() < 5 * MIB
    again = result_of(4 * MIB)
    assert (again.ctypes.data, rx.cpu.pooled_bytes()) == (address, 0)
    assert address % 64 == 0


def test_a_view_keeps_its_memory(emptied):
    view = result_of(4 * MIB)[5:].T
    assert rx.cpu.pooled_bytes() == 0
    other = rx.neg(np.ones(4 * MIB, np.uint8))
    assert not np.shares_memory(view, other)
    assert (view == 1).all()


def test_a_small_output_does_not_take_a_large_block(emptied):
    result_of(16 * MIB)
    held = result_of(2 * MIB)
    assert rx.cpu.pooled_bytes() >= 16 * MIB > held.nbytes


def test_the_pool_is_bounded(emptied):
    emptied.c.rlx_set_pool_limit(10 * MIB)
    held = [result_of(size * MIB) for size in (3, 3, 3, 3, 11)]
    while held:
        held.pop()
        assert rx.cpu.pooled_bytes() <= 10 * MIB
    assert rx.cpu.pooled_bytes() >= 9 * MIB


def test_the_default_bound_and_its_variable_in_a_subprocess():
    program = """
        from rlxops.core import native
        c = native.library().c
        for block in [c.rlx_allocate(50 * 2**20) for _ in range(20)]:
            c.rlx_release(block)
        print(rx.cpu.pooled_bytes())
    """
    assert DEFAULT_LIMIT / 2 < int(run_python(program)) <= DEFAULT_LIMIT
    assert 100 * MIB <= int(run_python(program, RLX_POOL_MIB="120")) <= 120 * MIB


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_full_size_temporaries_in_a_subprocess():
    program = """
        def peak():
            [line] = [line for line in open("/proc/self/status") if line.startswith("VmHWM")]
            return int(line.split()[1]) * 1024

        def calls(x, small, swapped, out):
            rx.add(x.T, small[:, :1], out=out)
            rx.mul(swapped, small, out=out[::-1])
            rx.relu(out, out=out)
            rx.unary_backward("relu", x, 2, out=out)
            rx.binary_backward("mul", x, x[0], small, out=(out, None))
            rx.reduce_sum(small, 0)
            rx.reduce_mean(swapped.T)
            rx.pool_max(swapped, (3, 3), 1, 1, out=out)

        def arrays(side):
            return [np.ones((side, side), dtype) for dtype in ("f4", "i1", ">f4", "f4")]

        calls(*arrays(300))
        large = arrays(2500)
        before = peak()
        calls(*large)
        print(peak() - before)
    """
    # The smallest full-size array has 6 MiB.
    assert int(run_python(program, RLX_NUM_THREADS="2")) < 3 * MIB
