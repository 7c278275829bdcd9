"""Row ops in fused text, their gradients, and a user's own."""

import pickle
import tracemalloc

import numpy as np
import pytest
import torch
from torch.nn import functional

import rlxops as rx
import rlxops.torch as rxt
from rlxops._binding.bind import bind
from support import ulp

RANDOM = np.random.default_rng(0)
TARGET = [3, 0, 5, 1, 5]
SHAPES = {"x": (5, 6), "r": (5, 6), "w": (6,), "b": (6,), "c": (5, 1)}
PEERS = {
    "softmax(x * 0.5 + b)": lambda x, b: (x * 0.5 + b).softmax(-1),
    "softmax(x, 0) * w": lambda x, w: x.softmax(0) * w,
    "log_softmax(x)": lambda x: x.log_softmax(-1),
    "logsumexp(x, axis=1)": lambda x: x.logsumexp(1),
    "logsumexp(x)": lambda x: x.logsumexp((0, 1)),
    "layer_norm(x, w, b)": lambda x, w, b: functional.layer_norm(x, (6,), w, b),
    "layer_norm(x + 50, bias=b)": lambda x, b: functional.layer_norm(x + 50, (6,)) + b,
    "layer_norm(x, c, axis=0)": lambda x, c: functional.layer_norm(x.T, (5,), c[:, 0]).T,
    "h = x + r\nrms_norm(h, w) + h": lambda x, r, w: (
        functional.rms_norm(x + r, (6,), w, 1e-6) + x + r
    ),
    "l2_norm(x)": lambda x: functional.normalize(x, dim=-1),
    "l2_norm(x, eps=10)": lambda x: functional.normalize(x, dim=-1, eps=10),
    "var(x, 1, 1)": lambda x: x.var(1),
    "var(x + 50, 0, keepdims=True) * c": lambda x, c: x.var(0, correction=0, keepdim=True) * c,
    "std(x)": lambda x: x.std(correction=0),
    "cumsum(x) ** 2": lambda x: x.cumsum(-1) ** 2,
    "cumsum(softmax(cumsum(x)), 0)": lambda x: x.cumsum(-1).softmax(-1).cumsum(0),
    "clamp(x, w, b)": lambda x, w, b: x.clamp(w, b),
    "clamp(x, max=c) ** 2": lambda x, c: x.clamp(max=c) ** 2,
    "where(x > 0, x * r, w)": lambda x, r, w: torch.where(x > 0, x * r, w),
    "x - reduce_max(x, 1, True)": lambda x: x - x.amax(1, True),
    "x / reduce_sum(x * x, 0) + reduce_mean(r)": lambda x, r: x / (x * x).sum(0) + r.mean(),
    "reduce_sum(softmax(x) * r, 0)": lambda x, r: (x.softmax(-1) * r).sum(0),
    "reduce_max(reduce_prod(x, 1))": lambda x: x.prod(1).max(),
    "softmax(layer_norm(x) * argmax(r, 1, True))": lambda x, r: (
        functional.layer_norm(x, (6,)) * r.argmax(1, True)
    ).softmax(-1),
}


def tensors(names):
    return [torch.tensor(RANDOM.standard_normal(SHAPES[n]), requires_grad=True) for n in names]


def bound(text, *arrays):
    return bind(rx.fuse(text)._forward, arrays)[0].dispatch.bound


@pytest.mark.parametrize("text", PEERS)
@pytest.mark.parametrize(("dtype", "error"), [("f8", 1e-11), ("f4", 1e-4)])
def test_values_and_gradients_are_pytorchs(text, dtype, error):
    f = rx.fuse(text)
    given = tensors(f.inputs)
    expected, arrays = PEERS[text](*given), [each.detach().numpy().astype(dtype) for each in given]
    dy = RANDOM.standard_normal(expected.shape)
    np.testing.assert_allclose(f(*arrays), expected.detach(), error, error)
    wanted = torch.autograd.grad(expected, given, torch.tensor(dy), materialize_grads=True)
    for found, true in zip(f.backward(dy.astype(dtype), *arrays).values(), wanted, strict=True):
        np.testing.assert_allclose(found, true, error, error)


@pytest.mark.parametrize("text", [*PEERS, "cross_entropy(x, argmax(r, 1), 3)"])
def test_second_derivatives_and_forward_mode(text):
    f = rxt.fuse(text)
    given = tensors(f.inputs)
    assert torch.autograd.gradcheck(f, given, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(f, given, fast_mode=True)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_an_ignored_row_has_no_gradient(reduction):
    [x] = tensors("x")
    expected = functional.cross_entropy(
        x, torch.tensor(TARGET), ignore_index=5, reduction=reduction
    )
    expected.sum().backward()
    logits = x.detach().numpy().copy()
    logits[2] = np.nan
    np.testing.assert_allclose(rx.cross_entropy(logits, TARGET, 5, reduction), expected.detach())
    found = rx.cross_entropy.backward(1.0, logits, TARGET, 5, reduction)
    assert list(found) == ["logits"]
    np.testing.assert_allclose(found["logits"], x.grad)


def test_gradients_at_masks_bounds_and_tiny_losses():
    x = np.float32([0, -np.inf, 1])
    found = rx.softmax.backward(np.float32([1, np.inf, 2]), x)["x"]
    assert found[1] == 0 and np.isfinite(found).all()
    assert rx.clamp.backward(1.0, np.float32([-1, 0, 1, 2]), 0, 1, wrt="x")["x"].tolist() == [
        0,
        1,
        1,
        0,
    ]
    tiny = rx.cross_entropy.backward(1.0, np.float32([0, -30]), 0)["logits"]
    np.testing.assert_allclose(tiny, [-np.exp(-30), np.exp(-30)], 1e-6)
    assert not rx.std.backward(1.0, np.ones(3))["x"].any()


@pytest.mark.parametrize("call", [rx.layer_norm, rx.rms_norm, rx.l2_norm])
@pytest.mark.parametrize("size", [2.0**-100, 2.0**100])
def test_the_gradient_of_a_norm_keeps_its_range(call, size):
    x, dy = RANDOM.standard_normal((2, 4, 50), np.float32)
    expected = call.backward(dy, x, eps=0)["x"]
    np.testing.assert_allclose(call.backward(dy, x * size, eps=0)["x"] * size, expected, atol=2e-6)


@pytest.mark.parametrize("shape", [(4096, 64), (128, 768), (40, 3000), (3, 70001), (3000, 3)])
def test_the_gradients_of_weights(shape):
    x, dy = RANDOM.standard_normal((2, *shape), np.float32)
    x[1] += 1000
    w = np.ones(shape[1], np.float32)
    found = rx.layer_norm.backward(dy, x, w, w)
    np.testing.assert_allclose(found["weight"], (dy * rx.layer_norm(x)).sum(0, "f8"), 1e-6, 1e-6)
    np.testing.assert_allclose(found["bias"], dy.sum(0, "f8"), 1e-6)


def test_every_op_has_a_backward():
    x = np.float32([[1, 2], [4, 3]])
    ulp.assert_same(rx.gelu.backward(x, x=x)["x"], rx.unary_backward("gelu", x, x))
    assert rx.mul.backward(1.0, x, x[0], wrt="b")["b"].tolist() == [5, 5]
    assert rx.reduce_max.backward([1.0, 2.0], x, 1)["x"].tolist() == [[0, 1], [2, 0]]
    assert rx.cast.backward(x, x, "float16")["x"].tolist() == x.tolist()
    assert not rx.argmax.backward(1.0, x)["x"].any()


@pytest.mark.parametrize(
    "text",
    [
        "h = x + r\nreturn h, rms_norm(h, w)",
        "softmax(x * 0.125 + r) * w",
        "layer_norm(gelu(x), w) + softmax(r), var(x, -1), argmax(r, 1)",
        "x - reduce_mean(x * r, 1, True) * w",
    ],
)
def test_rows_over_the_same_axes_are_one_pass(text):
    found = bound(text, *(np.ones(SHAPES[name], np.float32) for name in rx.fuse(text).inputs))
    assert (len(found.passes), found.temporaries) == (1, ())


def test_fused_and_unfused_have_the_same_bits():
    x, r = RANDOM.standard_normal((2, 30, 300), np.float32)
    h, y = rx.fuse("h = x + r\nreturn h, rms_norm(h, w)")(x, r, x[0])
    ulp.assert_same(h, x + r), ulp.assert_same(y, rx.rms_norm(x + r, x[0]))
    ulp.assert_same(rx.fuse("softmax(x * 0.5 + r)")(x, r), rx.softmax(x * 0.5 + r))


def test_results_replace_their_inputs():
    x, r = RANDOM.standard_normal((2, 30, 300), np.float32)
    f = rx.fuse("h = x + r\nreturn h, layer_norm(h)")
    expected = f(x, r)
    f(x, r, out=(r, x))
    ulp.assert_same(r, expected[0]), ulp.assert_same(x, expected[1])


def test_no_backward_has_a_full_size_temporary():
    x, w = np.ones((512, 1024), np.float32)[:, :480], np.ones(480, np.float32)
    tracemalloc.start()
    for call, *others in (
        (rx.layer_norm, w, w), (rx.rms_norm, w), (rx.softmax,), (rx.log_softmax,), (rx.cumsum,),
        (rx.cross_entropy, np.zeros(512, int)), (rx.std,),
    ):  # fmt: skip
        call.backward(1.0, x[:9], *(each[:9] if len(each) == 512 else each for each in others))
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        call.backward(1.0, x, *others)
        assert tracemalloc.get_traced_memory()[1] - before < 1.6 * x.nbytes
    tracemalloc.stop()


def test_more_totals_than_one_pass_takes():
    x = RANDOM.standard_normal((3, 9))
    expected = x
    for _ in range(60):
        expected = rx.softmax(expected) * 9
    np.testing.assert_allclose(rx.fuse("h = x\n" + "h = softmax(h) * 9\n" * 60 + "h")(x), expected)


def test_a_name_of_yours_wins():
    assert rx.fuse("(x - mean) / std")(np.ones(1), 0, 2).tolist() == [0.5]


def test_an_own_row_op():
    op = rx.define(
        "rows_range_norm",
        "low = row_min(x)\nreturn (x - low) / (row_max(x) - low + eps) * gain",
        args=["x", "gain"],
        types={"gain": "weight"},
        defaults={"gain": "1"},
        params={"eps": 0},
    )
    x = np.float32([[1, 2, 5], [0, 4, 2]])
    assert op(x).tolist() == [[0, 0.25, 1], [0, 1, 0.5]]
    assert pickle.loads(pickle.dumps(op))(x, [1, 2], axis=0).tolist() == [[1, 0, 1], [0, 2, 0]]
    assert op.backward(np.float32([0, 1, 0]), x[0])["x"].tolist() == [-0.1875, 0.25, -0.0625]
    fused = pickle.loads(pickle.dumps(rx.fuse("rows_range_norm(x, eps=4) + 1")))
    assert fused(x[0]).tolist() == [1, 1.125, 1.5]
    with pytest.raises(rx.ArgumentError, match="dim"):
        op(x, dim=0)


def test_own_scans_totals_and_places(tmp_path):
    (path := tmp_path / "ops.yaml").write_text(
        "version: 2\nops:\n"
        "  rows_entropy: {formula: '-row_sum(rows_term(softmax(x)))'}\n"
        "  rows_term: {formula: 'x * log(x)'}\n"
        "  rows_cummax: {formula: prefix_max(x), types: {x: any}}\n"
        "  rows_last_rise: {formula: 'row_max(row_index() if x == rows_cummax(x) else 0)'}\n"
    )
    ops, x = rx.load(path), np.array([[1, 3, 2], [0, 0, 0]])
    assert ops["rows_cummax"](x).tolist() == [[1, 3, 3], [0, 0, 0]]
    assert ops["rows_last_rise"](x, axis=1).tolist() == [1, 2]
    assert ops["rows_entropy"](x[1] * 1.0) == pytest.approx(np.log(3))
    with pytest.raises(rx.ArgumentError, match="prefix_max has no derivative"):
        ops["rows_cummax"].backward(1.0, x * 1.0)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"formula": "x - reduce_sum(x)"}, r"write row_sum\(...\)"),
        ({"formula": "x - row_sum(x)", "kernel": "x"}, "'stable' and 'backward'"),
        ({"formula": "x + 1", "stable": "x"}, "only a row op"),
        ({"formula": "row_sum(x)", "stable": "row_sum(x)"}, "needs 'backward'"),
        ({"formula": "row_at(x, row_index())"}, "one place for the whole row"),
        ({"formula": "row_sum(x)", "params": {"axis": 1}}, "calls take 'axis'"),
        ({"formula": "row_sum(x)", "types": {"y": "any"}}, "'y' is no argument"),
        ({"formula": "row_sum(x) + rows_faulty(x)"}, "calls itself"),
    ],
)
def test_a_faulty_own_row_op(keys, words):
    with pytest.raises(rx.ExpressionError, match=words):
        rx.define("rows_faulty", **keys)
