"""Gradients of fused expressions, against difference quotients."""

import numpy as np
import pytest

import rlxops as rx

SHAPES = {"a": (2, 3, 4), "b": (3, 1), "c": (1, 1, 1, 4)}


def difference_quotients(f, arrays, name, dy):
    slopes = np.empty(arrays[name].shape)
    for index in np.ndindex(slopes.shape):
        step = np.zeros(slopes.shape)
        step[index] = 1e-6
        above, below = (f(**arrays | {name: arrays[name] + s}) for s in (step, -step))
        slopes[index] = np.sum((above - below) * dy) / 2e-6
    return slopes


@pytest.mark.parametrize(
    "text",
    [
        "silu(a) * b + a",
        "gelu(a + b) / (1 + c * c) - hypot(a, c)",
        "t = a * b\nmax(t, c) if t > 0 else expm1(t) * erfc(c) + log1p(abs(b))",
        "abs(a) ** b + atan2(a, c) + fma(a, b, sqrt(abs(c))) + copysign(a, b) + floor(c)",
        "a + 0 * b + c",
        *(
            f"reduce_{op.value}(tanh(a - b) * c, {options})"
            for op in rx.ReduceOp
            for options in ("axis=-1", "axis=(1, -1)", "1, True", "axis=None")
        ),
    ],
)
def test_gradients(text):
    f, generator = rx.fuse(text), np.random.default_rng(3)
    arrays = {name: generator.standard_normal(SHAPES[name]) for name in f.inputs}
    dy = generator.standard_normal(f(**arrays).shape)
    gradients = f.backward(dy, **arrays)
    singles = f.backward(dy, **{name: array.astype("f") for name, array in arrays.items()})
    assert list(gradients) == list(f.inputs)
    for name, gradient in gradients.items():
        assert gradient.shape == SHAPES[name] and singles[name].dtype == np.float32
        expected = difference_quotients(f, arrays, name, dy)
        np.testing.assert_allclose(gradient, expected, 1e-6, 1e-7)
        np.testing.assert_allclose(singles[name], expected, 1e-4, 1e-5)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_ties_share_and_zeros_do_not_divide(dtype):
    x = np.array([[1, 3, 3, 2], [0, 2, 4, 1], [0, 2, 0, 5]], dtype)
    assert rx.fuse("reduce_max(gelu(x) / 3, 1)").backward(1.0, x)["x"][0].nonzero()[0].tolist() == [
        1,
        2,
    ]
    assert rx.fuse("reduce_min(x, 1)").backward([1, 1, 2], x)["x"][2].tolist() == [1, 0, 1, 0]
    gradient = rx.fuse("reduce_prod(x, 1)").backward(1.0, x)["x"]
    assert gradient.tolist() == [[18, 6, 6, 9], [8, 0, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "dy", "expected"),
    [
        ("sqrt(x) if x > 0 else x", 1.0, [1, 1, 0.25]),
        ("sqrt(x if x > 0 else 0)", 1.0, [0, 0, 0.25]),
        ("x - log(2 * (0 if x <= 0 else x))", 1.0, [1, 1, 0.75]),
        ("max(-1, x if x > 0 else 0) ** 0.5 + (x if x < 0 else 1)", 1.0, [1, 0, 0.25]),
        ("reduce_sum(1 / (x if x > 0 else 0))", 1.0, [0, 0, -1 / 16]),
        ("-(x if x > 0 else 1) / 0", 1.0, [0, 0, -np.inf]),
        ("sqrt(relu(x))", 1.0, [0, 0, 0.25]),
        ("sqrt(max(x, 0.5) - 0.5 + (x > 0) / 2)", 1.0, [0, 0, 0.25]),
        ("sqrt(clamp(x, 1, 9) - 1 + floor(x / 8 + 0.5))", 1.0, [0, 0, 0.25]),
        ("sqrt((x > 0) * x)", 1.0, [0, 0, 0.25]),
        ("relu(log(abs(x)))", 1.0, [0, 0, 0.25]),
        ("reduce_max(sqrt(abs(x)))", 1.0, [0, 0, 0.25]),
        ("x if x > 0 else 0", [np.inf, np.nan, np.inf], [0, 0, np.inf]),
    ],
)
def test_the_branch_not_taken_does_not_poison_the_gradient(text, dy, expected):
    assert rx.fuse(text).backward(dy, [-1.0, 0.0, 4.0])["x"].tolist() == expected


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_flat_piece_is_a_branch_not_taken_in_every_kind_of_op(dtype):
    x, root = np.array([-1, 4], dtype), rx.define("root", "sqrt(relu(x))")
    assert root.backward(1.0, x)["x"].tolist() == [0, 0.25]
    assert rx.fuse("sqrt(root(x) * 8)").backward(1.0, x)["x"].tolist() == [0, 0.25]
    assert rx.unary_backward("relu", x, np.inf).tolist() == [0, np.inf]
    assert rx.binary_backward("max", x, x * 0, np.inf)[1].tolist() == [np.inf, 0]
    # A slope that is 0 at one point is no flat piece, and hides nothing.
    assert np.isnan(rx.fuse("(x ** 3) ** (1 / 3)").backward(1.0, x * 0)["x"]).all()


def test_a_long_chain_keeps_few_values_alive():
    f = rx.fuse("\n".join(["y = x", *["y = sin(y)"] * 1500, "y"]))
    assert f.backward(1.0, np.zeros(3))["x"].tolist() == [1, 1, 1]


def test_a_python_number_has_its_gradient_through_what_the_host_computes():
    gradients = rx.fuse("x * exp(1 - k) / k").backward(1.0, np.float32([3, 4]), 1.0)
    assert (gradients["x"].tolist(), gradients["k"].tolist()) == ([1, 1], -14)
    assert gradients["k"].dtype == np.float32


def test_integers_have_float_gradients():
    gradient = rx.fuse("x * x").backward(x=np.array([2, 3], np.int16), dy=[1, 1])["x"]
    assert (gradient.dtype, gradient.tolist()) == (np.float32, [4, 6])


def test_dy_may_offer_nothing_but_dlpack():
    class Producer:
        __dlpack__ = np.array([1.0, 2.0]).__dlpack__

    gradient = rx.fuse("reduce_sum(3 * x, 1)").backward(Producer(), np.ones((2, 2)))["x"]
    assert gradient.tolist() == [[3, 3], [6, 6]]


@pytest.mark.parametrize(
    "text",
    [
        "sqrt(x * keep)",
        "sqrt(float(keep) * x)",
        "sqrt(x * count)",
        "sqrt(x * (1 - float(x < 0)))",
        "sqrt(x * relu(x))",
        "sqrt(max(x, 0) * w)",
        "sqrt(relu(x) / w)",
    ],
)
def test_a_factor_that_is_zero_on_a_whole_piece_makes_it_flat(text):
    given = {"x": np.float32([-1]), "w": np.float32([2]), "keep": [False], "count": [0]}
    f = rx.fuse(text)
    found = f.backward(1.0, *map(given.get, f.inputs), wrt={"x", "w"}.intersection(f.inputs))
    assert {gradient.item() for gradient in found.values()} == {0}


def test_a_gradient_of_bytes_is_not_summed_in_float16():
    assert rx.fuse("x * y").backward(1.0, np.full(300, 255, "u1"), np.uint8([1]))["y"] == 76500
