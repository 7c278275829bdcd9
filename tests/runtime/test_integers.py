"""Integer and bool ops are exact on every width."""

import itertools

import numpy as np
import pytest

import rlxops as rx
from support import references, samples, ulp

each_width = pytest.mark.parametrize("dtype", samples.INTEGERS, ids=str)


def pairs(dtype):
    rng = samples.generator(dtype.name)
    a, b = samples.all_pairs(samples.special_values(dtype))
    wide = samples.bit_patterns(rng, 1500, dtype)
    narrow = wide[::-1] >> rng.integers(0, 8 * dtype.itemsize, wide.size).astype(dtype)
    return np.concatenate([a, wide]), np.concatenate([b, narrow])


@each_width
def test_activations(dtype):
    x = pairs(dtype)[1]
    for op in references.INTEGER_ACTIVATIONS:
        ulp.assert_same(rx.unary(op, x), references.integer_unary(op, x), op, x)


@each_width
def test_binary(dtype):
    a, b = pairs(dtype)
    for op in references.INTEGER_BINARY:
        ulp.assert_same(rx.binary(op, a, b), references.integer_binary(op, a, b), op, a, b)


@each_width
def test_the_rules_spelt_out(dtype):
    info, width = np.iinfo(dtype), 8 * dtype.itemsize
    cases = [("add", info.max, 1, info.min), ("div", 7, 0, 0), ("mod", 7, 0, 0), ("pow", 0, 0, 1)]
    cases += [("shl", 1, width, 0), ("shr", info.max, width, 0), ("pow", 2, width, 0)]
    if info.min:
        cases += [("div", info.min, -1, info.min), ("mod", info.min, -1, 0), ("div", -7, 2, -3)]
        cases += [("mod", -7, 3, -1), ("pow", 2, -1, 0), ("pow", -1, -3, -1), ("pow", 1, -2, 1)]
        cases += [("shl", 1, -1, 0), ("shr", -5, width, -1), ("shr", -5, -1, -1)]
    for op, a, b, want in cases:
        assert rx.binary(op, np.array([a], dtype), np.array([b], dtype)).tolist() == [want], op


def test_any_two_integer_dtypes_compare_exactly():
    for first, second in itertools.product(samples.INTEGERS, repeat=2):
        a, b = samples.special_values(first)[:, None], samples.special_values(second)
        for op in references.COMPARISONS:
            ulp.assert_same(rx.compare(op, a, b), references.compare(op, a, b), op, a, b)


@each_width
def test_any_python_integer_compares_exactly(dtype):
    x = samples.special_values(dtype)
    for number in (-1, 300, 2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63) - 1, 10**400):
        for op in references.COMPARISONS:
            ulp.assert_same(rx.compare(op, x, number), references.compare(op, x, number), op, x)
            ulp.assert_same(rx.compare(op, number, x), references.compare(op, number, x), op, x)


def test_bools_act_as_in_numpy():
    # NumPy takes any nonzero byte as true.
    a, b = samples.all_pairs(np.uint8([0, 1, 2, 128, 255]).view(bool))
    x, y = a.view(np.uint8) != 0, b.view(np.uint8) != 0
    wants = {"add": x | y, "mul": x & y, "max": x | y, "min": x & y, "bit_and": x & y}
    wants |= {"bit_or": x | y, "bit_xor": x ^ y, "pow": x**y, "shl": x << y, "shr": x >> y}
    for op, want in wants.items():
        got = rx.binary(op, a, b)
        assert (got.dtype, got.tobytes()) == (want.dtype, want.tobytes()), op
    for op in references.COMPARISONS:
        ulp.assert_same(rx.compare(op, a, b), references.compare(op, x, y))
    assert rx.abs(a).tobytes() == x.tobytes()
    assert rx.reduce_sum(a) == x.sum()


@pytest.mark.parametrize("dtype", [np.dtype(bool), *samples.INTEGERS], ids=str)
def test_other_activations_promote_as_exp_does(dtype):
    x = samples.moderate(samples.generator(), 50, dtype)
    promoted = np.exp(x).dtype
    for op in references.ACTIVATIONS:
        as_floats = x.astype(promoted)
        if op not in references.INTEGER_ACTIVATIONS:
            ulp.assert_same(rx.unary(op, x), rx.unary(op, as_floats), op, x)
        ulp.assert_same(rx.unary_backward(op, x, x), rx.unary_backward(op, as_floats, as_floats))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32"])
def test_a_quotient_is_exact_at_every_size(dtype):
    rng, ends = samples.generator(dtype), np.iinfo(dtype)
    edges = [ends.min, ends.min + 1, max(ends.min, -1), 0, 1, 2, 3, ends.max - 1, ends.max]
    values = np.concatenate(
        [edges, rng.integers(ends.min, ends.max, 300) >> rng.integers(0, ends.bits, 300)]
    )
    a, b = np.meshgrid(values, values)
    quotient = np.sign(a) * np.sign(b) * (abs(a) // np.maximum(abs(b), 1))
    assert np.array_equal(rx.div(a.astype(dtype), b.astype(dtype)), quotient.astype(dtype))
    assert np.array_equal(rx.mod(a.astype(dtype), b.astype(dtype)), (a - quotient * b) * (b != 0))
