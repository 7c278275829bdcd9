"""float64 results, and the references themselves, against plain definitions in mpmath."""

import mpmath as mp
import numpy as np
import pytest

import rlxops as rx
from support import references, samples, ulp


def softplus(x):
    return mp.log1p(mp.exp(x))


SMOOTH = {
    "gelu": lambda x: x * mp.ncdf(x),
    "gelu_approx": lambda x: (
        x / 2 * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3)))
    ),
    "silu": lambda x: x / (1 + mp.exp(-x)),
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "softplus": softplus,
    "elu": lambda x: x if x > 0 else mp.exp(x) - 1,
    "mish": lambda x: x * mp.tanh(softplus(x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "log_sigmoid": lambda x: -mp.log(1 + mp.exp(-x)),
    "hard_sigmoid": lambda x: min(max(x / 6 + 0.5, 0), 1),
    "hard_swish": lambda x: x * min(max(x / 6 + 0.5, 0), 1),
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "recip": lambda x: 1 / x,
} | {name: getattr(mp, name) for name in "tanh exp log sqrt sin cos tan atan erf".split()}

SLOPES = {
    "div": lambda a, b: (1 / b, -a / b**2),
    "pow": lambda a, b: (b * a**b / a, a**b * mp.log(a)),
    "atan2": lambda a, b: (b / (a**2 + b**2), -a / (a**2 + b**2)),
}


@pytest.mark.parametrize("op", SMOOTH)
def test_activations_and_their_numerical_derivatives(op):
    x = np.array([1e-20, 1e-7, 0.01, 0.3, 0.9, 1.7, 2.999, 4.4, 7.1, 12.5])
    x = x if op in ("log", "sqrt", "rsqrt") else np.concatenate([x, -x])
    with mp.workdps(150):
        values = np.array([float(SMOOTH[op](mp.mpf(point))) for point in x])
        slopes = np.array([float(mp.diff(SMOOTH[op], mp.mpf(point))) for point in x])
    for got in (rx.unary(op, x), references.unary(op, x)):
        ulp.assert_accurate(got, values, x)
    for got in (rx.unary_backward(op, x, 1), references.unary_slope(op, x)):
        ulp.assert_accurate(got, slopes, x)


@pytest.mark.parametrize("op", SLOPES)
def test_binary_derivatives_over_the_whole_float64_range(op):
    rng = samples.generator(op)
    a, b = (samples.log_uniform(rng, 1500, -1074, 1023) for _ in range(2))
    if op == "pow":
        a = np.abs(np.concatenate([a[:1000], 1 + samples.log_uniform(rng, 500, -52, 0)]))
        b[200:] = rng.uniform(-1100, 1100, 1300) / np.log2(a[200:])
        b[:200] = samples.log_uniform(rng, 200, -1074, 3)
    with mp.workdps(40):
        true = np.array(
            [SLOPES[op](mp.mpf(m), mp.mpf(n)) for m, n in zip(a, b, strict=True)], float
        )
    for got, want in zip(rx.binary_backward(op, a, b, 1), true.T, strict=True):
        ulp.assert_accurate(got, want, a, b)


def pairs_at_the_ends(dtype):
    info = np.finfo(dtype)
    sizes = [info.smallest_subnormal * n for n in (1, 3, 1 << 20)] + [1e-10, 1, info.max * 0.75]
    return (grid.ravel() for grid in np.meshgrid(*[np.array([*sizes, info.max], dtype)] * 2))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_derivatives_where_the_radius_is_subnormal_or_overflows(dtype):
    a, b = pairs_at_the_ends(dtype)
    points = [(mp.mpf(float(m)), mp.mpf(float(n))) for m, n in zip(a, b, strict=True)]
    turning = np.array([SLOPES["atan2"](*point) for point in points], float)
    growing = np.array([(m / mp.hypot(m, n), n / mp.hypot(m, n)) for m, n in points], float)
    got = [
        *rx.binary_backward("atan2", a, b, 1),
        *rx.fuse("hypot(a, b)").backward(1, a, b).values(),
    ]
    for each, want in zip(got, [*turning.T, *growing.T], strict=True):
        ulp.assert_accurate(each, want, a, b)


def test_a_power_of_infinity_has_no_slope_however_small_the_negative_exponent():
    assert np.isnan(rx.binary_backward("pow", np.inf, [-5e-324, -1], 1)[1]).all()


def test_the_error_measure_sees_each_kind_of_fault():
    largest = float(np.finfo(np.float32).max)
    cases = [
        (1 + 2**-21, 1, 4),
        (0, 3 * 2.0**-149, 3),
        (np.nan, np.nan, 0),
        (np.inf, 1e39, 0),
        (np.inf, largest, 1),
        (largest, np.inf, np.inf),
        (np.nan, 1, np.inf),
        (1, np.nan, np.inf),
    ]
    got, true, want = zip(*cases, strict=True)
    assert tuple(ulp.ulp_error(np.float32(got), np.array(true))) == want
    with pytest.raises(AssertionError):
        ulp.assert_same(np.float32([0.0]), np.float32([-0.0]))
