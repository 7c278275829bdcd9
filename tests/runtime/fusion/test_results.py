"""Several results from one call, all gradients from one pass, and programs as objects."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import rlxops as rx
from rlxops._binding.bind import bind
from support import ulp
from support.programs import ADAMW, adamw, passes_of

RANDOM = np.random.default_rng(0)
A, B, ROW = (RANDOM.standard_normal(shape, np.float32) for shape in ((70, 300), (70, 300), 300))
MIXED = rx.fuse("h = a * b\nreturn h, tanh(h), h > 0, int(h), reduce_sum(h, axis=0), b + 1")


def mixed(a, b):
    h = rx.mul(a, b)
    return h, rx.tanh(h), h > 0, h.astype(np.int32), rx.reduce_sum(h, 0), b + 1


def assert_all_same(found, expected):
    assert type(found) is tuple
    for each, wanted in zip(found, expected, strict=True):
        ulp.assert_same(np.asarray(each), np.asarray(wanted))


@pytest.mark.parametrize("layout", [np.copy, np.asfortranarray, lambda x: x[::-1, ::-1]])
def test_each_has_its_own_dtype_and_shape(layout):
    for _ in range(2):
        assert_all_same(MIXED(layout(A), ROW), mixed(layout(A), ROW))


def test_results_of_one_shape_share_a_pass(monkeypatch):
    assert [len(each.outputs) for each in passes_of(monkeypatch, lambda: MIXED(A, ROW))] == [5, 1]


def test_an_adamw_step_is_one_pass_in_place(monkeypatch):
    state, expected = [A.copy(), 0 * A, 0 * A], [A.astype(np.float64), 0 * A, 0 * A]
    for t in (1, 2, 3):
        options = {"g": B * t, "lr": 0.01 / t, "b1": 0.9, "b2": 0.999, "t": t, "decay": 0.1}
        given = dict(zip("pmv", state, strict=True)) | options
        assert all(a is b for a, b in zip(ADAMW(**given, out=tuple(state)), state, strict=True))
        expected = adamw(*expected, **options)
    np.testing.assert_allclose(state, expected, rtol=1e-5, atol=1e-6)
    monkeypatch.setattr(np, "copyto", lambda *_: pytest.fail("it took a temporary"))
    assert len(passes_of(monkeypatch, lambda: ADAMW(**given, out=tuple(state)))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "a + b, a",
        "t = a - b\nb, a",
        "a * 2, a + b, ",
        "a, reduce_sum(a * b, axis=0, keepdims=True) ",
    ],
)
@pytest.mark.parametrize("b_rows", [70, 1])
def test_any_input_may_take_any_result(text, b_rows):
    f = rx.fuse(text)
    for _ in range(2):
        a, b = A.copy(), B[:b_rows].copy()
        expected, free = f(a=a, b=b), [a, b]
        outs = [
            next((free.pop(i) for i, x in enumerate(free) if x.shape == y.shape), None)
            for y in expected
        ]
        assert_all_same(f(a=a, b=b, out=tuple(outs)), expected)


def test_outs_that_do_not_fit_are_refused_before_any_is_written():
    f, out = rx.fuse("a + 1, a + 2"), np.zeros(4)
    for outs, message in [
        (out, "tuple of 2"),
        ((out, out), "overlap"),
        ((out, np.zeros(3)), "out has shape"),
        ((out, np.zeros(4, "f")), "out has dtype"),
    ]:
        with pytest.raises(rx.Error, match=message):
            f(np.ones(4), out=outs)
    assert not out.any()


def test_large_results_are_whole_past_the_cache():
    x = np.arange(5 << 20, dtype=np.float32).reshape(-1, 1024)
    assert_all_same(rx.fuse("x + 1, -x")(x), (x + 1, -x))
    assert_all_same(rx.fuse("reduce_max(x, axis=0), -x")(x), (x[-1], -x))


def test_a_side_result_survives_a_total_that_must_be_done_again():
    x = np.array([1e308, 1e308, -1e308])
    assert_all_same(rx.fuse("reduce_sum(x), x / 2")(x), (1e308, x / 2))


def test_the_gradients_of_several_results_add_up():
    f, dy = rx.fuse("a * b, b * b, a > b"), np.ones_like(A)
    found = f.backward((dy, 2.0, None), A, ROW)
    np.testing.assert_allclose(found["b"], A.sum(0) + 4 * ROW, atol=1e-5)
    ulp.assert_same(found["a"], dy * ROW)
    assert not f.backward((None, 1.0, None), A, ROW)["a"].any()
    for dys, message in [
        (dy, "tuple of 3"),
        ((dy, dy, None), r"dy\[1\] has shape"),
        ((dy, None, dy), "truth"),
    ]:
        with pytest.raises(rx.Error, match=message):
            f.backward(dys, A, ROW)


@pytest.mark.parametrize("c", [B, ROW], ids=["whole", "summed"])
def test_all_gradients_take_one_pass(monkeypatch, c):
    f = rx.fuse("gelu(a * b + c)")
    assert len(passes_of(monkeypatch, lambda: f.backward(B, A, B, c))) == 1
    assert len(passes_of(monkeypatch, lambda: rx.binary_backward("mul", A, c, B))) == 1
    slope = rx.unary_backward("gelu", A * B + c, B)
    ulp.assert_same(f.backward(B, A, B, c)["a"], slope * B)


def test_with_dask():
    found = MIXED(da.from_array(A, (16, 128)), ROW)
    assert_all_same(tuple(np.asarray(each) for each in found), mixed(A, ROW))


def test_each_result_has_the_labels_of_what_it_depends_on():
    a, b = pd.Series([1.0, 2.0], ["x", "y"]), pd.Series([10.0, 20.0], ["y", "z"])
    f = rx.fuse("a * 2, a + b")
    for found, expected in zip(f(a, b), (a * 2, a + b), strict=True):
        pd.testing.assert_series_equal(found, expected)
    pd.testing.assert_series_equal(f.backward((a, 1.0), a, a[::-1])["a"], 2 * a + 1)


@pytest.mark.parametrize("text", ["a + 1, 0.1 if b > 0 else 1", "a + b, 2"])
@pytest.mark.parametrize("labelled", [pd.Series, pd.DataFrame])
def test_labels_change_no_dtype(text, labelled):
    f, a, b = rx.fuse(text), np.int32([1]), np.float32([1])
    for found, expected in zip(f(labelled(a), labelled(b)), f(a, b), strict=True):
        ulp.assert_same(np.ravel(found), np.ravel(expected))


def program_of(text):
    return rx.fuse(text)._forward.program


def test_equal_programs_are_one_object_and_pickle():
    rx.define("results_twice", "2 * x")
    assert program_of("h = a+b\nh * results_twice(a + b)") is not program_of(
        "(a + b) * (2 * (a + b))"
    )
    assert program_of("h = a+b\nh * h") is program_of("(a + b) * (a + b)")
    assert program_of("a * 0.0") is not program_of("a * -0.0")
    for text in ("a * b", "results_twice(a)"):
        assert pickle.loads(pickle.dumps(program_of(text))) is program_of(text)


def operations(text, *arrays):
    [only] = bind(rx.fuse(text)._forward, arrays)[0].dispatch.bound.passes
    return [node.label or node.operation for node in only.graph.nodes if node.args]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_what_is_simplified_before_lowering(dtype):
    a, b = A.astype(dtype), B.astype(dtype)
    assert operations("exp(a + b) / (1 + exp(a + b)) * (2 ** 3 - 1)", a, b).count("exp") == 1
    assert operations("(a - b) ** 2", a, b) == ["sub", "mul"]
    assert operations("(a - b) ** 4.0", a, b) == ["sub", "mul", "mul"]
    for power in (-1, 0, 1, 2, 3, 4, 5, 0.5):
        f = rx.fuse(f"(a - b) ** {power}")
        ulp.assert_same(f(a, b), rx.pow(a - b, power))
        ulp.assert_same(f.backward(b, a, b)["a"], rx.binary_backward("pow", a - b, power, b)[0])


@pytest.mark.parametrize("text", ["sqrt(a * 0)", "exp(a * 0)", "gelu(0.0 * a)"])
def test_a_factor_of_zero_makes_the_gradient_flat(text):
    assert rx.fuse(text).backward(1.0, np.float32([1, np.inf]))["a"].tolist() == [0, 0]
