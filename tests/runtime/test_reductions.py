import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlxops as rx
from support import extreme_totals, layouts, references, samples, ulp

each_op = pytest.mark.parametrize("op", references.REDUCTIONS)


def check(op, x, axis=None, keepdims=False):
    got = rx.reduce(op, x, axis, keepdims)
    assert got.dtype == references.reduced_dtype(op, x.dtype)
    true = references.reduce(op, x, axis, keepdims)
    magnitude = references.reduce(op, np.abs(ulp.widened(x)), axis, keepdims)
    ulp.assert_reduced(op, got, true, magnitude)
    return got


@layouts.seeded(500)
@given(st.sampled_from(references.REDUCTIONS), layouts.shapes(), layouts.dtypes, layouts.generators)
def test_any_axes_of_any_layout(op, shape, dtype, rng):
    x = layouts.array(rng, shape, dtype)
    if op == "prod" and dtype in samples.FLOATS:
        # Near 1, so that no order of multiplying leaves the range.
        x = layouts.scattered(rng, ulp.rounded(np.exp(ulp.widened(x) / 200), dtype))
    chosen = rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)]
    axis = tuple(int(index - x.ndim * rng.integers(2)) for index in chosen)
    keepdims = rng.random() < 0.5
    if op in ("max", "min") and any(shape[index] == 0 for index in axis):
        with pytest.raises(rx.ShapeError):
            rx.reduce(op, x, axis)
        return
    got = check(op, x, axis, keepdims)
    out = layouts.scattered(rng, np.zeros_like(got))
    assert rx.reduce(op, x, axis, keepdims, out=out) is out
    ulp.assert_same(out, got)


@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize("dtype", samples.FLOATS, ids=str)
@pytest.mark.parametrize("width", [1, 3, 40, 2100])
def test_long_and_outer_axes_do_not_drift(op, dtype, width):
    rng = samples.generator(width)
    x = rng.uniform(0.01, 0.02, (max(samples.COUNT // width, 1100), width)).astype(dtype)
    check(op, x, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 16])
def test_equal_terms_whose_roundings_all_lean_one_way(dtype, width):
    length = 32 * samples.COUNT // width
    term = dtype(0.1)
    got = rx.reduce_sum(np.broadcast_to(np.full(width, term), (length, width)), 0)
    true = np.full(width, float(term) * length)
    ulp.assert_reduced("sum", got, true, true)


@each_op
@pytest.mark.parametrize("dtype", samples.FLOATS, ids=str)
def test_nan_wins_at_any_position(op, dtype):
    x = np.ones((70, 70), dtype)
    np.fill_diagonal(x, np.nan)
    long = np.ones((3, 100_000), dtype)
    long[[0, 1, 2], [0, 54_321, -1]] = np.nan
    for got in (rx.reduce(op, x, 0), rx.reduce(op, x, 1), rx.reduce(op, long, 1)):
        assert np.isnan(got).all()


@each_op
@pytest.mark.parametrize("dtype", samples.INTEGERS + samples.FLOATS[:3], ids=str)
def test_extreme_values(op, dtype):
    check(op, np.stack(samples.all_pairs(samples.special_values(dtype))), 0)


def test_positive_zero_is_above_negative_zero():
    for x in (np.float32([0.0, -0.0] * 40), np.float32([-0.0, 0.0] * 40)):
        ulp.assert_same(rx.reduce_max(x), np.array(0.0, np.float32))
        ulp.assert_same(rx.reduce_min(x), np.array(-0.0, np.float32))


@pytest.mark.parametrize("dtype", samples.DTYPES, ids=str)
def test_no_elements(dtype):
    x = np.zeros((0, 3), dtype)
    assert rx.reduce_sum(x, 0).tolist() == [0] * 3
    assert rx.reduce_prod(x, 0).tolist() == [1] * 3
    assert math.isnan(rx.reduce_mean(x))
    for op in ("max", "min"):
        assert rx.reduce(op, x, 1).shape == (0,)
        with pytest.raises(ValueError, match=f"{op} of no elements"):
            rx.reduce(op, x)


def test_dtype_chooses_the_result():
    x = np.full(1000, 100, np.int8)
    for dtype in ("int8", "uint16", "int32", "float32", np.float64):
        ulp.assert_same(rx.reduce_sum(x, dtype=dtype), np.asarray(x.sum(dtype=dtype)))
    ulp.assert_same(rx.reduce_mean(x, dtype="bfloat16"), np.array(100, samples.BFLOAT16))
    ulp.assert_same(rx.reduce_sum(np.float16([6e4, 6e4]), dtype="f4"), np.array(12e4, "f4"))


@pytest.mark.parametrize("dtype", samples.SHORT_FLOATS, ids=str)
def test_a_16_bit_sum_is_rounded_once(dtype):
    step = float(ulp.spacing(1.0, dtype))
    # Just above a tie, by less than float32 can hold.
    assert rx.reduce_sum(np.array([4, 2 * step, 2.0**-24], dtype)) == 4 + 4 * step


@pytest.mark.parametrize("op", ["sum", "mean", "prod"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_steps_out_of_range_give_the_same_bits_everywhere(library, op, dtype):
    rows = extreme_totals.out_of_range(op, dtype, 5000)[:2]
    x = rows * samples.generator().uniform(0.99, 1.01, rows.shape).astype(dtype)
    calls = [lambda: rx.reduce(op, x), lambda: rx.reduce(op, np.tile(x.T, 5), 0)]
    calls += [lambda: rx.pool(op, x.T, [20_000, 1])]
    found = set()
    for isa, threads in itertools.product(rx.cpu.available_isas(), (1, 3)):
        library.c.rlx_set_isa(isa.encode())
        library.c.rlx_set_threads(threads)
        results = np.concatenate([call().ravel() for call in calls])
        assert np.isfinite(results).all() or op == "sum"
        found.add(results.tobytes())
    assert len(found) == 1


@pytest.mark.parametrize("op", ["sum", "mean", "prod"])
@pytest.mark.parametrize("shape", [(40, 9), (9, 700), (3, 70_000)], ids=str)
def test_a_row_out_of_range_leaves_the_bits_of_the_others(op, shape):
    x = np.exp(samples.generator().normal(0, 0.01, shape))
    with_huge = x.copy()
    with_huge[0] = 1e308
    ulp.assert_same(rx.reduce(op, with_huge, 1)[1:], rx.reduce(op, x, 1)[1:])
    ulp.assert_same(rx.pool(op, with_huge, [5], 2)[1:], rx.pool(op, x, [5], 2)[1:])
