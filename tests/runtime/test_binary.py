"""Every binary op, its derivatives and the comparisons against the references, on floats."""

import numpy as np
import pytest

import rlxops as rx
from support import references, samples, ulp

each_op = pytest.mark.parametrize("op", references.BINARY)


def check_forward(op, a, b):
    got = rx.binary(op, a, b)
    assert got.dtype == a.dtype
    ulp.assert_forward(op, got, references.binary(op, a, b), a, b)


def check(op, a, b):
    check_forward(op, a, b)
    slopes = rx.binary_backward(op, a, b, np.ones_like(a))
    for got, true in zip(slopes, references.binary_slopes(op, a, b), strict=True):
        assert got.dtype == a.dtype
        ulp.assert_accurate(got, true, a, b, backward=True)


def quiet_pairs(rng, count, dtype):
    """Bit patterns. The reference's pow(1, NaN) is NaN for a signalling NaN, as C allows."""
    a, b = (samples.bit_patterns(rng, count, dtype).copy() for _ in range(2))
    for x in (a, b):
        x[np.isnan(ulp.widened(x))] = np.nan
    return a, b


@each_op
def test_float32_bit_patterns(op):
    rng = samples.generator(op)
    check(op, *(samples.bit_patterns(rng, samples.COUNT) for _ in range(2)))


@each_op
def test_float32_hard_regions(op):
    count = samples.COUNT // (2 if op in ("pow", "mod", "atan2", "div") else 10)
    check(op, *samples.binary_regions(op, samples.generator(op), count))


@each_op
@pytest.mark.parametrize("dtype", samples.SHORT_FLOATS, ids=str)
def test_16_bit_floats(op, dtype):
    a = samples.every_value(dtype)
    b = samples.generator(op).permutation(a)
    a, b = (np.where(np.isnan(ulp.widened(x)), np.array(np.nan, dtype), x) for x in (a, b))
    check(op, a, b)
    once = ulp.rounded(rx.binary(op, a.astype(np.float32), b.astype(np.float32)), dtype)
    ulp.assert_same(rx.binary(op, a, b), once, a, b)


@each_op
def test_float64(op):
    rng, count = samples.generator(op), samples.COUNT // 50
    check_forward(op, *quiet_pairs(rng, count, np.float64))
    a, b = map(ulp.widened, samples.binary_regions(op, rng, count))
    with np.errstate(all="ignore"):
        # test_high_precision.py has the powers that the reference's derivative overflows on.
        keep = (op != "pow") | ~(np.abs(b * np.log2(np.abs(a))) > 800)
    check(op, (a * rng.uniform(1, 1 + 1e-9, a.size))[keep], b[keep])


@each_op
@pytest.mark.parametrize("dtype", samples.FLOATS, ids=str)
def test_special_values_and_signed_zeros(op, dtype):
    a, b = samples.all_pairs(samples.special_values(dtype))
    # test_high_precision.py has float64 derivatives at the ends of the range.
    (check_forward if dtype == np.float64 else check)(op, a, b)
    true = references.binary(op, a, b)
    at = true == 0
    ulp.assert_same(rx.binary(op, a, b)[at], true[at].astype(dtype), a[at], b[at])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pow_derivative_where_b_minus_one_rounds(dtype):
    a, b = np.array([-1, -2, -0.0], dtype), np.array([2.0**60, 2.0**-60, -(2.0**60)], dtype)
    want = np.array([-(2.0**60), np.nan, np.inf], dtype)
    ulp.assert_same(rx.binary_backward("pow", a, b, 1)[0], want)


@pytest.mark.parametrize("op", ["div", "max", "min", "pow", "mod", "atan2"])
@pytest.mark.parametrize("dtype", samples.FLOATS, ids=str)
def test_nan_goes_through_derivatives(op, dtype):
    a = np.array([-2, 0.5, np.inf, -np.inf], dtype)
    assert np.isnan(rx.binary_backward(op, a, np.full_like(a, np.nan), 1)[1]).all()


def test_whole_powers_that_fit_are_exact():
    a, b = np.meshgrid(np.arange(-300, 301.0), np.arange(25.0))
    true = a**b
    fits = np.abs(true) <= 2**24
    ulp.assert_same(rx.pow(np.float32(a), np.float32(b))[fits], np.float32(true[fits]))
    exponents = np.arange(-149, 128)
    ulp.assert_same(rx.pow(2, np.float32(exponents)), np.ldexp(np.float32(1), exponents))


@pytest.mark.parametrize("op", ["max", "min"])
def test_a_tie_gives_each_side_half(op):
    a, b = np.float32([1, 0.0, np.inf]), np.float32([1, -0.0, np.inf])
    assert [side.tolist() for side in rx.binary_backward(op, a, b, 4)] == [[2, 2, 2]] * 2


def test_bit_ops_on_floats_truncate_and_saturate():
    x = np.float32([5.9, -5.9, 1e20, -np.inf, np.nan])
    assert rx.bit_or(x, 0).tolist() == [5, -5, 2**31, -(2**31), 0]
    assert rx.bit_and(x, 255).tolist() == [5, 251, 255, 0, 0]


@pytest.mark.parametrize("op", references.COMPARISONS)
@pytest.mark.parametrize("dtype", samples.FLOATS, ids=str)
def test_comparisons(op, dtype):
    rng = samples.generator(op)
    a, b = quiet_pairs(rng, samples.COUNT // (1 if dtype == np.float32 else 20), dtype)
    b[::3] = a[::3]
    for x, y in [(a, b), samples.all_pairs(samples.special_values(dtype))]:
        true = references.compare(op, ulp.widened(x), ulp.widened(y))
        assert rx.compare(op, x, y).tobytes() == true.tobytes()
