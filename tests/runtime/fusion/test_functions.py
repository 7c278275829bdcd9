"""Python functions that are traced, and NumPy's spellings in text."""

import functools
import inspect
import math
import pickle

import numpy as np
import pytest
import scipy.optimize
import scipy.special

import rlxops as rx
from rlxops.base.ops import own_ops

X = np.linspace(-3, 3, 24, dtype=np.float32).reshape(4, 6)
Y = np.linspace(0.5, 2, 6, dtype=np.float32)
AS_IN_NUMPY = [
    lambda x, y: 2 - x * y / (1 + abs(x)) ** 2 + x // y - x % y,
    lambda x, y: np.where((x > 0) & ~(y >= 1), np.sin(x), -np.exp(-y)),
    lambda x, y: np.clip(x, -1, y) + np.maximum(x, y) - np.minimum(0.5, x) + x.clip(0, None),
    lambda x, y: np.mod(x, y) + np.fmod(x, y) + np.square(x) + np.arctan2(x, y) + np.rint(x),
    lambda x, y: np.logical_or(np.less(x, 0), np.logical_not(y > 1)),
    lambda x, y: scipy.special.expit(x) * scipy.special.erf(y) * np.float32(3),
    lambda x, y: x - x.max(axis=-1, keepdims=True) + np.sum(x * y, 0) + np.mean(y),
    lambda x, y: np.sum(x * y, axis=(0, 1)),
    lambda x, y: np.std(x * y, axis=1, ddof=1) + x.var(1),
    lambda x, y: np.cumsum(x * y, axis=0),
    lambda x, y: (x * y).astype(np.int32),
    lambda x, y: np.argmax(x * y, axis=1),
]


@pytest.mark.parametrize("function", AS_IN_NUMPY)
def test_a_function_means_what_it_means_in_numpy(function):
    got, expected = rx.fuse(function)(X, Y), function(X, Y)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-6)


def test_our_own_functions_can_be_called_in_one():
    inner = rx.fuse("t = a * b\nreturn t + np.pi, silu(t)")
    own = rx.define("traced_ramp", "x * rate", params={"rate": 2})
    spread = rx.define("traced_spread", "row_max(x) - row_min(x)")

    def block(x, w):
        t, u = inner(w, b=rx.gelu(x))
        normed = rx.layer_norm(own(t, rate=3), bias=w, eps=0.5) + inner(u, 2)[0]
        return rx.clamp(normed, max=1), rx.reduce_sum(u, 0) + spread(x, axis=0)

    for got, expected in zip(rx.fuse(block)(X, Y), block(X, Y), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5)


@rx.fuse
def decay(t, height, rate=0.5, *, axis=None):
    """How a signal fades."""
    return np.exp(-rate * t) * height if axis is None else None


def test_it_has_the_signature_and_the_docstring():
    assert str(inspect.signature(decay)) == "(t, height, rate=0.5)"
    assert (decay.__name__, decay.__doc__) == ("decay", "How a signal fades.")
    copy, out = pickle.loads(pickle.dumps(decay)), np.empty(6, np.float32)
    assert copy == decay and copy(Y, 2, out=out) is out
    np.testing.assert_array_equal(out, decay(rate=0.5, height=2, t=Y))
    np.testing.assert_allclose(decay.backward(1.0, Y, 2.0)["height"], out.sum() / 2, rtol=1e-6)
    with pytest.raises(rx.ArgumentError, match=r"decay\(t, height, rate=0.5\) lacks 'height'"):
        decay(Y)


def test_scipy_fits_it():
    t = np.linspace(0, 4, 50)
    found, _ = scipy.optimize.curve_fit(decay, t, 3 * np.exp(-1.25 * t))
    np.testing.assert_allclose(found, [3, 1.25], rtol=1e-6)


def test_an_option_can_be_bound_beforehand():
    total = rx.fuse(functools.partial(lambda x, axis: x.sum(axis), axis=1))
    np.testing.assert_allclose(total(X), X.sum(1), rtol=1e-6)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x if x > 0 else 0, r"rx\.where\(x > 0, a, b\)"),
        (lambda x: math.sin(x), "not the math module"),
        (lambda x: x[0], "indexing"),
        (lambda x, axis: x.sum(axis=axis), "no number"),
        (lambda x: x * Y, "pass it as an argument"),
        (lambda x: np.cbrt(x), r"unknown function 'cbrt'\n"),
        (lambda x: np.cumsum(x), "give the axis"),
        (lambda x: np.sum(x, 0, "float64"), "by name"),
        (lambda x: rx.pool_max(x, 2), "call of pool"),
        (lambda x: np.exp(x, out=x), "return the value"),
        (lambda x: None, "must return"),
        (lambda pi: pi, "'pi' is taken"),
        (lambda *x: x, "names each"),
    ],
)
def test_what_cannot_be_traced_says_why(function, cause):
    with pytest.raises(rx.ArgumentError, match=cause):
        rx.fuse(function)


def test_a_traced_value_is_dead_after_its_trace():
    kept = []
    rx.fuse(lambda x: kept.append(x) or x)
    with pytest.raises(rx.ArgumentError, match="kept beyond"):
        rx.fuse(lambda x: x + kept[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("np.sin(np.pi * x) + rx.max(x, 0)", np.sin(np.pi * X) + np.maximum(X, 0)),
        ("clip(maximum(x, -2), -1, 1) + arctan(x)", X.clip(-1, 1) + np.arctan(X)),
        ("np.mod(x, 2) - mod(x, 2)", X % 2 - np.fmod(X, 2)),
        ("np.max(x, axis=1) + sum(x, axis=1)", X.max(1) + X.sum(1)),
    ],
)
def test_numpys_spellings_in_text(text, expected):
    np.testing.assert_allclose(rx.fuse(text)(X), expected, atol=2e-6)


@pytest.mark.parametrize("call", [lambda: rx.max(X, axis=1), lambda: rx.max(X)])
def test_max_of_one_array_points_to_the_reduction(call):
    with pytest.raises(TypeError, match="reduce_max"):
        call()


def test_an_own_op_never_stands_in_for_a_built_in_that_is_named(request):
    own = rx.define("sinh", "x + 100")
    request.addfinalizer(lambda: own_ops.pop("sinh"))
    assert rx.fuse("sinh(x)")(1.0) == 101
    for function in (rx.fuse(lambda x: rx.sinh(x)), rx.fuse(lambda x: np.sinh(x))):
        assert function(1.0) == rx.sinh(1.0)
    assert float(np.sinh(rx.to_device([1.0], "cpu"))) == rx.sinh(1.0)
    for source in ("np.sinh(x)", "rx.sinh(x)", lambda x: own(x) + rx.sinh(x)):
        with pytest.raises(rx.ExpressionError, match="your own op of that name hides"):
            rx.fuse(source)


def test_an_op_s_param_may_be_an_input():
    f = rx.fuse(lambda x, slope: rx.leaky_relu(x, slope) + rx.elu(x, alpha=slope))
    assert f(-2.0, 0.5) == -1 + 0.5 * rx.expm1(-2.0)
    with pytest.raises(rx.ArgumentError, match="no gradient for 'slope': a param of"):
        f.backward(1.0, -2.0, 0.5)
