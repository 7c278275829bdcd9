"""The float64 kernels against mpmath. Run as a script, it measures them on many more inputs."""

import mpmath
import numpy as np
import pytest

import rlxops as rx
from support import ulp

mp = mpmath.mp.clone()
mp.prec = 110


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def softplus(x):
    return mp.log1p(mp.exp(x))


def gelu_approx(x):
    return x * sigmoid(2 * mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3))


def selu(x):
    alpha = mp.mpf("1.6732632423543772848170429916717")
    return mp.mpf("1.0507009873554804934193349852946") * (x if x > 0 else alpha * mp.expm1(x))


def tanhshrink(x):
    with mp.workprec(200):
        return x**3 / 3 if abs(x) < 1e-12 else x - mp.tanh(x)


# By name: the truth, and the magnitudes up to which something happens.
TRUTHS = {
    "exp": (mp.exp, 750),
    "log": (mp.log, 1e308),
    "tanh": (mp.tanh, 25),
    "sin": (mp.sin, 1e308),
    "cos": (mp.cos, 1e308),
    "tan": (mp.tan, 1e308),
    "atan": (mp.atan, 1e20),
    "erf": (mp.erf, 7),
    "gelu": (lambda x: x * mp.ncdf(x), 40),
    "gelu_approx": (gelu_approx, 23),
    "silu": (lambda x: x * sigmoid(x), 810),
    "sigmoid": (sigmoid, 810),
    "softplus": (softplus, 810),
    "log_sigmoid": (lambda x: -softplus(-x), 810),
    "mish": (lambda x: x * mp.tanh(softplus(x)), 810),
    "elu": (lambda x: x if x > 0 else mp.expm1(x), 750),
    "asin": (mp.asin, 1),
    "acos": (mp.acos, 1),
    "sinh": (mp.sinh, 712),
    "cosh": (mp.cosh, 712),
    "asinh": (mp.asinh, 1e308),
    "acosh": (mp.acosh, 1e308),
    "atanh": (mp.atanh, 1),
    "expm1": (mp.expm1, 750),
    "log1p": (mp.log1p, 1e308),
    "log2": (lambda x: mp.log(x, 2), 1e308),
    "log10": (mp.log10, 1e308),
    "selu": (selu, 750),
    "tanhshrink": (tanhshrink, 25),
}
INTO_DOMAIN = {
    **dict.fromkeys(["log", "log2", "log10"], np.abs),
    **dict.fromkeys(["asin", "acos", "atanh"], lambda x: x[abs(x) < 1]),
    "acosh": lambda x: 1 + abs(x),
    "log1p": lambda x: x[x > -1],
}
# The float64 that is nearest to a multiple of pi / 2.
HARDEST_ANGLE = 6381956970095103 * 2.0**797


def inputs(name, count):
    draw, end = np.random.default_rng(0), TRUTHS[name][1]
    sizes = [
        draw.uniform(0, 1, count),
        draw.uniform(0, 6, count),
        draw.uniform(0, min(end, 2.0**31), count // 2),
        np.exp(draw.uniform(-745, np.log(end), count // 4)),
        np.exp(draw.uniform(-20, np.log(min(end, 1e20)), count // 4)),
    ]
    if name in ("sin", "cos", "tan"):
        sizes += [draw.integers(1, 2**34, count // 4) * (np.pi / 2), [HARDEST_ANGLE]]
    x = np.concatenate(sizes)
    return INTO_DOMAIN.get(name, np.asarray)(x * draw.choice([-1, 1], len(x)))


def worst_ulp(got, truths):
    pairs = [
        (g, t) for g, t in zip(got.tolist(), truths, strict=True) if g != float(t) or abs(g) < 1e308
    ]
    return max(float(abs(g - t) / np.spacing(abs(float(t)))) for g, t in pairs)


def unary_error(name, count):
    x = inputs(name, count)
    return worst_ulp(getattr(rx, name)(x), [TRUTHS[name][0](mp.mpf(each)) for each in x.tolist()])


def binary_error(name, count):
    draw = np.random.default_rng(0)
    a = np.concatenate([draw.uniform(0.5, 2, count), np.exp(draw.uniform(-744, 709, count))])
    b = draw.uniform(-740, 709, 2 * count) / np.log(a)
    if name != "pow":
        a, b = draw.standard_normal((2, 2 * count))
    truth = {"pow": mp.power, "atan2": mp.atan2, "hypot": mp.hypot}[name]
    return worst_ulp(getattr(rx, name)(a, b), list(map(truth, a.tolist(), b.tolist())))


@pytest.mark.parametrize("name", TRUTHS)
def test_an_activation_is_within_2_ulp(name):
    assert unary_error(name, 1500) <= 2


@pytest.mark.parametrize("name", ["pow", "atan2", "hypot"])
def test_a_binary_op_is_within_2_ulp(name):
    assert binary_error(name, 1500) <= 2


def test_a_power_that_float64_can_hold_is_exact():
    pairs = [(a, b) for a in (2, 3, 5, 7, 10, -6) for b in range(5, 23) if float(a**b) == a**b]
    a, b = np.array(pairs, float).T
    assert rx.pow(a, b).tolist() == [a**b for a, b in pairs]
    exponents = np.arange(-1074.0, 1024)
    assert np.array_equal(rx.pow(2.0, exponents), np.ldexp(1.0, exponents.astype(int)))
    assert np.array_equal(rx.pow(np.arange(1.0, 2000) ** 2, 0.5), np.arange(1, 2000))


def test_a_remainder_is_exact_at_any_distance():
    a, b = np.random.default_rng(0).integers(-(2**63), 2**63, (2, 20_000)).view(float)
    with np.errstate(all="ignore"):
        b[::3] *= 1e-300
        a[::4] = b[::4] * np.arange(5000)
        ulp.assert_same(rx.mod(a, b), np.fmod(a, b))


def test_a_result_does_not_depend_on_its_neighbours():
    x = np.tile([0.3, -np.inf, 1e300, np.nan, -720.0, 1e-310, 5.0], 11)
    for name in TRUTHS:
        alone = [getattr(rx, name)(x[i : i + 1])[0] for i in range(len(x))]
        assert getattr(rx, name)(x).tobytes() == np.array(alone).tobytes(), name


if __name__ == "__main__":
    for name in TRUTHS:
        print(f"{name:12} {unary_error(name, 40_000):.2f}")
    for name in ("pow", "atan2", "hypot"):
        print(f"{name:12} {binary_error(name, 60_000):.2f}")
