"""Shapes that span several tiles, tasks and segments, in each layout that takes its own path."""

import numpy as np
import pytest

import rlxops as rx
from support import references, samples, ulp

LAYOUTS = {
    "dense": lambda x: x,
    "halves": lambda x: x.astype("f2"),
    "doubles": lambda x: x.astype("f8"),
    "integers": lambda x: (x * 100).astype("i2"),
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "reversed": np.flip,
    "transposed": np.asfortranarray,
    "gapped rows": lambda x: np.concatenate([x, x[..., :3]], -1)[..., :-3],
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    "one row": lambda x: np.broadcast_to(x[:1], x.shape),
    "one column": lambda x: np.broadcast_to(x[..., :1], x.shape),
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def array(shape, layout):
    return LAYOUTS[layout](samples.generator(shape).uniform(-1, 1, shape).astype(np.float32))


@each_layout
def test_maps(layout):
    for shape in ((2, 70_001), (20_011, 3), (5, 7, 2049)):
        x = array(shape, layout)
        for other in (x[::-1], x[0], x[..., :1]):
            ulp.assert_same(rx.add(x, other), x + other)
            ulp.assert_same(rx.lt(x, other), x < other)


@pytest.mark.parametrize("start", [0, 1, 7])
def test_a_streamed_output_at_any_alignment(start):
    x = np.arange((4 << 20) + 37, dtype=np.float32)
    around = np.ones(x.size + 16, np.float32)
    rx.neg(x, out=around[start : start + x.size])
    assert np.array_equal(around, np.pad(-x, (start, 16 - start), constant_values=1))


@each_layout
@pytest.mark.parametrize("op", ["sum", "max"])
def test_reductions(op, layout):
    cases = [
        *(((rows, columns), 1) for rows, columns in ((5, 66_003), (2051, 33), (9001, 3))),
        *(((rows, columns), 0) for rows, columns in ((4103, 9), (7, 4099))),
        ((9, 5, 2051), (0, 2)),
        ((37, 5, 301), 1),
        ((301, 1001), None),
    ]
    for shape, axis in cases:
        x = array(shape, layout)
        true, magnitude = (references.reduce(op, each, axis) for each in (x, np.abs(x)))
        ulp.assert_reduced(op, rx.reduce(op, x, axis), true, magnitude)


@each_layout
@pytest.mark.parametrize("op", ["mean", "max"])
def test_pools(op, layout):
    cases = [
        ((2, 4500), [63], [61], [(0, 0)], [1]),
        ((3, 9000), [3], [2047], [(1, 1)], [511]),
        ((3001, 5), [2], [2], [(1, 0)], [1]),
        ((700, 4, 7), [3, 3], [2, 3], [(1, 1), (2, 2)], [1, 1]),
        ((4200, 9), [4111, 4], [40, 4], [(5, 0), (0, 0)], [1, 1]),
        ((6, 2100), [5, 2], [1, 683], [(2, 2), (0, 1)], [1, 1]),
    ]
    for shape, *window in cases:
        x = array(shape, layout)
        true, magnitude = (references.pool(op, each, *window, True) for each in (x, np.abs(x)))
        ulp.assert_reduced(op, rx.pool(op, x, *window, True), true, magnitude)
