"""Every activation and its derivative against the references, on every float dtype."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_generated.opcodes import FAMILIES
from support import references, samples, ulp

each_op = pytest.mark.parametrize("op", references.ACTIVATIONS)


def slope_zero_interval(op):
    return FAMILIES["activation"].ops[op].grad_zero


def check(op, x):
    got = rx.unary(op, x)
    assert got.dtype == x.dtype
    ulp.assert_forward(op, got, references.unary(op, x), x)
    slack = 0
    if op in references.SLOPE_ZEROS and x.itemsize > 2:
        (low, high), wide = slope_zero_interval(op), ulp.widened(x)
        slack = ((low <= wide) & (wide <= high)) * (
            ulp.NEAR_SLOPE_ZERO if x.itemsize == 4 else 1e-15
        )
    slope = rx.unary_backward(op, x, np.ones_like(x))
    assert slope.dtype == x.dtype
    ulp.assert_accurate(slope, references.unary_slope(op, x), x, backward=True, absolute=slack)


@each_op
def test_only_a_derivative_with_a_zero_gets_an_absolute_bound(op):
    if op in references.SLOPE_ZEROS:
        low, high = slope_zero_interval(op)
        assert low < references.SLOPE_ZEROS[op] < high <= low + 1
    else:
        assert slope_zero_interval(op) is None


@each_op
def test_float32_bit_patterns(op):
    check(op, samples.bit_patterns(samples.generator(op), samples.COUNT))


@each_op
def test_float32_where_ops_bend(op):
    check(op, samples.unary_regions(samples.generator(op), samples.COUNT // 5))


@each_op
def test_every_16_bit_float(op):
    for dtype in samples.SHORT_FLOATS:
        x = samples.every_value(dtype)
        check(op, x)
        once = ulp.rounded(rx.unary(op, ulp.rounded(x, np.float32)), dtype)
        ulp.assert_same(rx.unary(op, x), once, x)


@each_op
def test_float64(op):
    rng, count = samples.generator(op), samples.COUNT // 50
    x = np.concatenate([rng.uniform(-reach, reach, count) for reach in (4, 37, 700)])
    # Further out, the reference's own intermediate values are subnormal.
    x = x[(x > -21) | (x < -22)] if op == "gelu_approx" else x[(x > -37.5) | (x < -39)]
    check(op, np.concatenate([x, samples.log_uniform(rng, count, -300, 4)]))
    wide = samples.bit_patterns(rng, count, np.float64)
    check(op, wide[~((ulp.widened(wide) < -20) & (wide > -800))])


@each_op
def test_special_values_limits_and_signed_zeros(op):
    for dtype in samples.FLOATS:
        x = samples.special_values(dtype)
        check(op, x)
        true = references.unary(op, x)
        # A little over half of the least float64 rounds up, which a float64 reference cannot see.
        is_zero = (true == 0) & (x != np.float64(5e-324))
        ulp.assert_same(rx.unary(op, x)[is_zero], true[is_zero].astype(dtype), x[is_zero])


@each_op
def test_nan_goes_through(op):
    for dtype in samples.FLOATS:
        assert np.isnan(rx.unary(op, np.array([np.nan, -np.nan], dtype))).all()


@pytest.mark.parametrize("dtype", samples.FLOATS, ids=str)
@pytest.mark.parametrize(
    ("op", "x", "want"),
    [
        ("relu", [0.0, -0.0], [0, 0]),
        ("abs", [0.0, -0.0], [0, 0]),
        ("elu", [0.0, -0.0], [1, 1]),
        ("hard_swish", [-3, 3], [0, 1]),
        ("hard_sigmoid", [-3, 3], [0, 0]),
        *((op, [0, 0.5, 1], [0, 0, 0]) for op in ("round", "floor", "ceil", "sign")),
    ],
)
def test_kinks(op, x, want, dtype):
    assert rx.unary_backward(op, np.array(x, dtype), 1).tolist() == want


@each_op
def test_backward_is_dy_times_the_derivative(op):
    x, dy = samples.moderate(samples.generator(op), (2, 1000))
    ulp.assert_same(rx.unary_backward(op, x, dy), dy * rx.unary_backward(op, x, 1), x, dy)
