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


@pytest.mark.parametrize("start", [0, 1, 7])
@pytest.mark.parametrize("size", [16_385, 16_399, 16_400, 65_536])
def test_tasks_meet_exactly_at_any_alignment(size, start):
    around = np.arange(size + 16, dtype=np.float32)
    want, part = around.copy(), around[start : start + size]
    want[start : start + size] += 1
    # In place, so that an element that is done twice shows too.
    rx.add(part, 1, out=part)
    assert np.array_equal(around, want)


@pytest.mark.parametrize("dtype", ["float32", ">f4", "float16", "int8"])
@pytest.mark.parametrize("shape", [(1, 70), (1, 40_003), (5, 300), (3, 20_011)], ids=str)
def test_an_input_that_repeats_along_the_rows(shape, dtype):
    x, column = array(shape, "dense"), np.arange(1, shape[0] + 1).astype(dtype)[:, None]
    whole = np.repeat(column, shape[1], 1)
    for call in (
        lambda other: rx.sub(x, other),
        lambda other: rx.atan2(other, x),
        lambda other: rx.gt(4 * x, other),
        lambda other: rx.unary_backward("tanh", x, other),
    ):
        ulp.assert_same(call(column), call(whole))


@pytest.mark.parametrize("op", ["sum", "prod", "min"])
def test_an_array_past_the_caches_is_reduced_as_its_parts_are(op):
    x = samples.generator().lognormal(0, 0.001, (2048, 4099)).astype(np.float32)
    if op == "sum":
        # These cancel, so that the order of the float64 additions shows in float32.
        x[:, 5:2000:7] *= 2.0**40
        x[:, 2005:4000:7] = -x[:, 5:2000:7]
    parts = np.concatenate([rx.reduce(op, part, 1) for part in np.split(x, 4)])
    ulp.assert_same(rx.reduce(op, x, 1), parts)
    true, magnitude = (references.reduce(op, each, None) for each in (x, np.abs(x)))
    ulp.assert_reduced(op, rx.reduce(op, x), true, magnitude)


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
