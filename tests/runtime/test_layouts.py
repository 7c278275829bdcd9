"""Elementwise calls on every shape, stride, alignment and byte order, and with `out=`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlxops as rx
from support import layouts, references, samples, ulp
from support.layouts import dtypes, float_dtypes, generators, seeded, shapes


def maybe_into_out(rng, call, *args):
    """The call's result, once it has come out the same in an `out` of some layout."""
    got = call(*args)
    out = layouts.scattered(rng, np.zeros_like(got))
    assert call(*args, out=out) is out
    ulp.assert_same(out, got)
    assert type(got) is np.ndarray
    assert got.dtype.isnative and got.flags.writeable and got.flags.aligned
    return got


def operands(rng, shape, *dtypes):
    return [layouts.array(rng, layouts.part_of(rng, shape), dtype) for dtype in dtypes]


def summed_to(shape, x):
    lead = x.ndim - len(shape)
    axes = (*range(lead), *(lead + axis for axis, extent in enumerate(shape) if extent == 1))
    with np.errstate(invalid="ignore"):
        return np.asarray(x.sum(axes)).reshape(shape)


@seeded(250)
@given(st.sampled_from(references.ACTIVATIONS), shapes(), dtypes, generators)
def test_unary(op, shape, dtype, rng):
    if (op, dtype) == ("neg", bool):
        dtype = np.dtype("int8")
    x = layouts.array(rng, shape, dtype)
    got = maybe_into_out(rng, rx.unary, op, x)
    ulp.assert_same(got, rx.unary(op, layouts.plain(x)))
    if got.dtype.kind in "iu":
        ulp.assert_same(got, references.integer_unary(op, layouts.plain(x)), x)
    elif got.dtype.kind != "b":
        ulp.assert_accurate(got, references.unary(op, x), x)


@seeded(300)
@given(st.sampled_from(references.BINARY), shapes(), dtypes, dtypes, generators)
def test_binary(op, shape, first, second, rng):
    if first.kind == second.kind == "b":
        second = np.dtype("uint8")
    a, b = operands(rng, shape, first, second)
    got = maybe_into_out(rng, rx.binary, op, a, b)
    if got.dtype.kind in "iu":
        ulp.assert_same(got, references.integer_binary(op, a, b), a, b)
    else:
        ulp.assert_forward(op, got, references.binary(op, a, b), a, b)


@seeded(150)
@given(st.sampled_from(references.COMPARISONS), shapes(), dtypes, dtypes, generators)
def test_compare(op, shape, first, second, rng):
    a, b = operands(rng, shape, first, second)
    got = maybe_into_out(rng, rx.compare, op, a, b)
    ulp.assert_same(got, references.compare(op, ulp.widened(a), ulp.widened(b)), a, b)


@seeded(100)
@given(st.sampled_from(["tanh", "relu", "sin"]), shapes(), float_dtypes, dtypes, generators)
def test_unary_backward(op, shape, first, second, rng):
    x, dy = operands(rng, shape, first, second)
    got = maybe_into_out(rng, rx.unary_backward, op, x, dy)
    true = references.unary_slope(op, x) * ulp.widened(dy)
    ulp.assert_accurate(got, true, x, dy, backward=True)


@seeded(250)
@given(st.sampled_from("add sub mul max atan2".split()), shapes(), float_dtypes, dtypes, generators)
def test_binary_backward_sums_over_broadcast_axes(op, shape, first, second, rng):
    a, b = operands(rng, shape, first, second)
    [dy] = operands(rng, np.broadcast_shapes(a.shape, b.shape), first)
    gots = rx.binary_backward(op, a, b, dy)
    outs = tuple(layouts.scattered(rng, np.zeros_like(got)) for got in gots)
    returned = rx.binary_backward(op, a, b, dy, out=outs)
    for side, (x, slope) in enumerate(zip((a, b), references.binary_slopes(op, a, b), strict=True)):
        terms = np.asarray(slope * ulp.widened(dy))
        true, magnitude = summed_to(x.shape, terms), summed_to(x.shape, np.abs(terms))
        ulp.assert_reduced("sum", gots[side], true, magnitude)
        assert returned[side] is outs[side]
        ulp.assert_same(outs[side], gots[side])


@seeded(200)
@given(st.sampled_from([1, 5, 40, 200]), st.sampled_from(samples.DTYPES[1:]), generators)
def test_an_overlapping_out_gives_what_a_separate_one_would(side, dtype, rng):
    memory = samples.moderate(rng, (side + 2, side + 2), dtype)

    def view():
        row, column = rng.integers(3, size=2)
        block = memory[row : row + side, column : column + side]
        return [block, block, block.T, block[::-1], block[:, ::-1]][rng.integers(5)]

    a, b, out = view(), view()[:: rng.choice([1, side])], view()
    for call, args, target in [
        (rx.sub, (a, b), out),
        (rx.sub, (out, b), out),
        (rx.neg, (a,), out),
        (rx.reduce_max, (a, 0), out[0]),
        (lambda x, **keywords: rx.pool_max(x, (3, 3), 1, 1, **keywords), (a,), out),
    ]:
        want = call(*args)
        ulp.assert_same(call(*args, out=target), want)


def test_gradients_may_overwrite_their_inputs():
    a, b, dy = samples.moderate(samples.generator(), (3, 50_000))
    want = (dy * b, dy * a)
    for first, second in [(0, 1), (1, 0), (2, 0), (1, 2)]:
        arrays = [a.copy(), b.copy(), dy.copy()]
        got = rx.binary_backward("mul", *arrays, out=(arrays[first], arrays[second]))
        ulp.assert_same(np.array(got), np.array(want))


def test_an_out_of_another_dtype_on_the_same_memory():
    x = samples.moderate(samples.generator(), 50_000)
    want = x > 0
    ulp.assert_same(rx.gt(x, 0, out=x.view(bool)[: x.size]), want)
    x = np.arange(50_000, dtype=np.int64)
    want = np.sqrt(x)
    ulp.assert_same(rx.sqrt(x, out=x.view(np.float64)), want)


@pytest.mark.parametrize("dtype", samples.DTYPES, ids=str)
def test_every_short_length_writes_nothing_beside_its_output(dtype):
    x = samples.moderate(samples.generator(), 140, dtype)
    want = rx.abs(x)
    for length in range(x.size):
        memory = np.ones(length + 2, dtype)
        rx.abs(x[:length].copy(), out=memory[1:-1])
        assert memory.tolist() == [1, *want[:length].tolist(), 1]


def test_64_axes():
    x = np.arange(16.0).reshape((1,) * 60 + (2,) * 4).T
    ulp.assert_same(rx.add(x, x.T), x + x.T)
    ulp.assert_same(rx.reduce_sum(x, (1, 63)), x.sum((1, 63)))
    assert rx.binary_backward("add", x, x, 1)[0].shape == x.shape


@pytest.mark.parametrize("shift", [0, 1])
def test_outputs_large_enough_to_bypass_the_cache(shift):
    x = np.arange(5_000_003, dtype=np.float32)
    out = rx.neg(x)[shift:]
    assert np.array_equal(rx.add(x[shift:], 1, out=out), x[shift:] + 1)
