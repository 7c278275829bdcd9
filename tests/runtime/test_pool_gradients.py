import numpy as np
import pytest

import rlxops as rx
from support import layouts, pool_gradients


@pytest.mark.parametrize("op", pool_gradients.OPS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "f2"])
def test_any_window_on_any_layout(op, dtype):
    rng = np.random.default_rng(0)
    for x, window in pool_gradients.random_cases(25, dtype=dtype):
        pool_gradients.check(op, layouts.scattered(rng, x), window)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "bool"])
def test_indices_of_whole_numbers(dtype):
    for x, window in pool_gradients.random_cases(10):
        pool_gradients.check("max", np.abs(x).astype(dtype), window)


@pytest.mark.parametrize("op", ["mean", "max"])
@pytest.mark.parametrize(
    "window",
    [([3], [2], [(1, 1)], [1]), ([2], [1], [(0, 0)], [9000]), ([9000], [4000], [(5, 0)], [2])],
)
def test_planes_that_several_threads_share(op, window):
    x = np.random.default_rng(0).standard_normal(20000)
    pool_gradients.check(op, x, (*window, False, False))


def test_ties_and_nans_go_as_in_pytorch():
    x = np.float32([1, 1, np.nan, np.nan, -np.inf, -np.inf])
    assert rx.pool_max(x, [2], return_indices=True)[1].tolist() == [0, 3, 4]
    assert rx.pool_max.backward([1.0, 2.0, 3.0], x, [2])["x"].tolist() == [1, 0, 0, 2, 3, 0]


def test_the_indices_go_into_out():
    out = np.zeros(2), np.zeros(2, np.int64)
    rx.pool("min", np.float64([4, 3, 1, 2]), [2], return_indices=True, out=out)
    assert [each.tolist() for each in out] == [[3, 1], [1, 2]]


def test_one_number_may_be_dy_and_an_empty_batch_has_an_empty_gradient():
    assert rx.pool_sum.backward(2.0, np.ones(4), [3], [1])["x"].tolist() == [2, 4, 4, 2]
    assert rx.pool_max.backward(1.0, np.ones((0, 4)), [2])["x"].shape == (0, 4)


def test_bad_arguments_are_named():
    with pytest.raises(rx.ArgumentError, match="picks one element, not a mean"):
        rx.pool("mean", np.ones(4), [2], return_indices=True)
    with pytest.raises(rx.ShapeError, match=r"dy has shape \(3,\)"):
        rx.pool_mean.backward(np.ones(3), np.ones(4), [2])
