"""Fused and own ops take other libraries' arrays as the built-in ones do."""

import dask.array as da
import numpy as np
import pytest
import torch

import rlxops as rx
from support import ulp

RANDOM = np.random.default_rng(1)
A, B = RANDOM.uniform(1, 2, (5, 6)), RANDOM.uniform(0, 1, 6)
TEXTS = [
    "silu(a) * b + a",
    "a if a > 2 * b else b",
    "reduce_sum(abs(a - b), axis=-1)",
    "reduce_mean(a * b)",
    "reduce_max(a * b, axis=0, keepdims=True)",
    "reduce_prod(a + b, axis=0)",
]


def results(function, convert, a, b):
    """Forward, and then each gradient."""
    dy = np.full_like(function(a, b), 0.5)
    a, b, dy = map(convert, (a, b, dy))
    return [function(a, b), *function.backward(dy, a, b).values()]


def chunked(array):
    return da.from_array(array, 2 + array.ndim)


@pytest.mark.parametrize("text", TEXTS)
def test_tensors(text):
    function, a, b = rx.fuse(text), A.astype("f4"), B.astype("f4")
    found = results(function, torch.from_numpy, a, b)
    for tensor, expected in zip(found, results(function, np.asarray, a, b), strict=True):
        ulp.assert_same(tensor.numpy(), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("text", TEXTS)
def test_dask_arrays(text, dtype):
    function, a, b = rx.fuse(text), A.astype(dtype), B.astype(dtype)
    found = results(function, chunked, a, b)
    for lazy, expected in zip(found, results(function, np.asarray, a, b), strict=True):
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        whole = np.asarray(lazy.compute(scheduler="sync"))
        np.testing.assert_allclose(whole, expected, rtol=np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize("op", rx.ReduceOp)
def test_integer_totals_over_chunks(op):
    function, a = rx.fuse(f"reduce_{op.value}(a + 1, axis=0)"), (A * 60).astype("int8")
    ulp.assert_same(function(chunked(a)).compute(scheduler="sync"), function(a))


def test_an_own_op_with_a_param():
    scaled = rx.define("scaled_sine", formula="k * sin(x)", params={"k": 1.0})
    ulp.assert_same(scaled(chunked(A), k=3).compute(scheduler="sync"), scaled(A, k=3))
    ulp.assert_same(scaled(torch.from_numpy(A), k=3).numpy(), scaled(A, k=3))
    with pytest.raises(rx.ArgumentError, match="needs a gradient"):
        scaled(torch.ones(2, requires_grad=True))
