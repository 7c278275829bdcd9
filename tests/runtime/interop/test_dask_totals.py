"""Across chunks too, a reduction rounds once, and no step on its way leaves the range."""

import dask.array as da
import numpy as np
import pytest

import rlxops as rx
from rlxops_tools.verify import host_emulation
from support import extreme_totals
from support.extreme_totals import NARROWINGS, assert_exact, near_ties, out_of_range
from support.tools import require_program


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    require_program("c++")
    with host_emulation.as_cpp("cuda"):
        yield request.param


def computed(lazy):
    return lazy.compute(scheduler="synchronous")


def in_columns(rows, width):
    return da.from_array(rows, (-1, width))


@pytest.mark.parametrize("op", ["sum", "mean", "prod"])
@pytest.mark.parametrize("dtype", [np.float32, extreme_totals.BFLOAT16, np.float64], ids=str)
def test_no_step_leaves_the_range(device, op, dtype):
    rows, fused = out_of_range(op, dtype, 20), rx.fuse(f"reduce_{op}(-x, axis=1)")
    for width in (7, (40, 0, 40)):
        assert_exact(computed(rx.reduce(op, in_columns(rows, width), 1, device=device)), op, rows)
    assert_exact(computed(fused(in_columns(-rows, 20), device=device)), op, rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nor_does_one_of_a_broadcast_gradient(device, dtype):
    dy = out_of_range("sum", dtype, 20)
    a, b, lazy = np.ones((len(dy), 1), dtype), np.ones(dy.shape, dtype), in_columns(dy, 20)
    summed, whole = rx.binary_backward("add", a, b, lazy, device=device)
    assert_exact(computed(summed)[:, 0], "sum", dy)
    np.testing.assert_array_equal(computed(whole), dy)
    second = rx.binary_backward("sub", b, a, -lazy, device=device)[1]
    assert_exact(computed(second)[:, 0], "sum", dy)


@pytest.mark.parametrize(("source", "dtype"), NARROWINGS, ids=str)
def test_a_narrower_result_is_rounded_once(device, source, dtype):
    for op, rows in near_ties(source, dtype).items():
        rows = np.array(rows, source)
        got = rx.reduce(op, in_columns(rows, 2), 1, dtype=dtype, device=device)
        assert_exact(computed(got), op, rows, dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 3])
def test_the_gradient_of_a_product(device, dtype, width):
    rows = extreme_totals.rows_for_gradients(dtype)
    got = rx.fuse("reduce_prod(x, axis=1)").backward(1.0, in_columns(rows, width), device=device)
    extreme_totals.assert_products_of_the_others(computed(got["x"]), rows)
