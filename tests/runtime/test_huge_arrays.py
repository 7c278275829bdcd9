"""More than 2 ** 32 elements, on broadcast or untouched memory so that it takes little."""

import mmap

import numpy as np

import rlxops as rx
from rlxops_backends.cpu.executable import describe

ROWS, COLUMNS = 2**16 + 3, 2**16


def test_reduction_counts_every_element():
    row = np.ones(COLUMNS, np.int8)
    assert rx.reduce_sum(np.broadcast_to(row, (ROWS, COLUMNS))) == ROWS * COLUMNS


def test_elementwise_reaches_the_last_position(library):
    # The rows of this output overlap but for one element each, which only the C ABI allows.
    library.c.rlx_set_threads(1)
    rows = np.lib.stride_tricks.sliding_window_view
    x = (np.arange(ROWS + COLUMNS - 1) % 101).astype(np.int8)
    out, keep = np.zeros_like(x), []
    arrays = [[describe(rows(array, COLUMNS), keep)] for array in (x, out)]
    op = rx.Activation.NEG.opcode_relu_first
    assert library.c.rlx_unary(op, *arrays, library.ffi.NULL, 0) == 0
    assert np.array_equal(out, -x)


def test_offsets_past_four_gibibytes():
    step = 2**31 + 1
    x = np.frombuffer(mmap.mmap(-1, 2 * step + 1, mmap.MAP_PRIVATE), np.int8)
    x[::step] = [1, 2, 3]
    rx.neg(x[::step], out=x[::step])
    assert x[::step].tolist() == [-1, -2, -3]
    assert rx.reduce_sum(x[::-step]) == -6
    assert rx.pool_min(x, [1], stride=step).tolist() == [-1, -2, -3]
    assert rx.pool_sum(x, [3], dilation=step).tolist() == [-6]
