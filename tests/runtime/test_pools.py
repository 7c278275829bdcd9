import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlxops as rx
from support import layouts, references, samples, ulp

each_op = pytest.mark.parametrize("op", references.REDUCTIONS)


def check(op, x, *window):
    true = references.pool(op, x, *window)
    if true is None:
        with pytest.raises(rx.ShapeError):
            rx.pool(op, x, *window)
        return None
    got = rx.pool(op, x, *window)
    assert got.dtype == references.reduced_dtype(op, x.dtype)
    ulp.assert_reduced(op, got, true, references.pool(op, np.abs(ulp.widened(x)), *window))
    return got


@layouts.seeded(400)
@given(
    st.sampled_from(references.REDUCTIONS), st.integers(1, 3), layouts.dtypes, layouts.generators
)
def test_any_window_on_any_layout(op, axes, dtype, rng):
    batch = rng.choice([0, 1, 1, 2, 2, 2, 3, 3], rng.integers(3))
    x = layouts.array(rng, (*map(int, batch), *map(int, rng.integers(3, 12, axes))), dtype)
    kernel, stride = rng.integers(1, 5, (2, axes))
    padding, dilation = rng.integers(0, kernel, (2, axes)).T, rng.choice([1, 1, 2, 3], axes)
    window = (kernel, stride, padding, dilation, *(rng.random(2) < 0.5))
    got = check(op, x, *window)
    if got is not None:
        out = layouts.scattered(rng, np.zeros_like(got))
        assert rx.pool(op, x, *window, out=out) is out
        ulp.assert_same(out, got)


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_every_small_geometry(ceil_mode):
    sizes = itertools.product((0, 1, 2, 5), (1, 2, 3), (1, 2, 3), (0, 1, 3), (0, 1, 2), (1, 2, 3))
    for length, kernel, stride, before, after, dilation in sizes:
        window = ([kernel], [stride], [(before, after)], [dilation], ceil_mode, True)
        check("mean", 2.0 ** np.arange(length), *window)


@each_op
@pytest.mark.parametrize(
    ("shape", "kernel", "stride", "padding", "dilation"),
    [
        ((2, 4200), [3], [2], [(1, 2)], [1]),
        ((2200,), [2], [1], [(1, 0)], [1]),
        ((9000,), [63], [50], [(62, 30)], [16]),
        ((9000,), [64], [50], [(5, 63)], [1]),
        ((2, 9000), [5000], [1500], [(100, 900)], [1]),
        ((9000,), [3], [70], [(0, 10)], [1500]),
        ((9000,), [2], [2500], [(1, 1)], [1]),
        ((3000, 4), [2500, 2], [400, 1], [(3, 0), (1, 1)], [1, 1]),
        ((3, 70, 150), [40, 70], [9, 31], [(3, 4), (5, 6)], [1, 2]),
        ((2, 20, 40, 60), [2, 3, 3], [1, 2, 1], [(1, 0), (1, 1), (0, 2)], [2, 1, 1]),
    ],
)
def test_wide_windows_and_long_rows(op, shape, kernel, stride, padding, dilation):
    x = samples.generator(shape).uniform(0.95, 1.05, shape).astype(np.float32)
    assert check(op, x[..., ::-1], kernel, stride, padding, dilation, True, True) is not None
    assert check(op, x, kernel, stride, padding, dilation, False, False) is not None


@each_op
@pytest.mark.parametrize("dtype", samples.INTEGERS + samples.FLOATS[:3], ids=str)
def test_padding_takes_no_part_and_nan_goes_through(op, dtype):
    x = np.stack(samples.all_pairs(samples.special_values(dtype)), 1)
    assert check(op, x, [2], [1], [(1, 1)], [1]).shape == (len(x), 3)


def test_short_forms_of_the_arguments():
    x = samples.moderate(samples.generator(), (2, 3, 6, 7, 8))
    for axes in (1, 2, 3):
        part = x[(slice(None),) * (2 + axes) + (0,) * (3 - axes)]
        want = rx.pool_max(part, [3] * axes, [3] * axes, [(1, 1)] * axes, [1] * axes)
        ulp.assert_same(rx.pool_max(part, 3, padding=1), want)
        ulp.assert_same(rx.pool_max(part, (3,) * axes, 3, (1,) * axes), want)
    assert rx.pool_max(x, (2, 2), padding=(0, 1)).shape == (2, 3, 6, 3, 5)


def test_huge_sizes_cost_nothing():
    x, huge = np.float32([1, 5, 2]), 2**55
    assert rx.pool_max(x, [huge], padding=[(huge - 3, 0)]).tolist() == [5]
    assert rx.pool_sum(x, [2], stride=huge).tolist() == [6]
    assert rx.pool_sum(x, [2], 1, [(0, huge)], huge).tolist() == [1, 5, 2]
    with pytest.raises(rx.ShapeError, match="holds no input"):
        rx.pool_max(x, [2], 1, huge)
