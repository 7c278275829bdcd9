"""A pool's indices and gradient on the kernel back ends."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.kernels.storage import guard_bytes
from support import pool_gradients
from support.devices import limited


def test_every_device(anywhere):
    for op in ("mean", "max", "prod"):
        for x, window in pool_gradients.random_cases(3, seed=1):
            with guard_bytes():
                pool_gradients.check(op, x, window, anywhere)
    x = np.float32([1, 1, np.nan, np.nan, -np.inf, -np.inf])
    assert rx.pool_max(x, [2], return_indices=True, device=anywhere)[1].tolist() == [0, 3, 4]


@pytest.mark.parametrize("limits", [{}, {"groups": 1}, {"buffer_bytes": 400}], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", "i1"])
def test_any_window_within_small_limits(cuda_as_cpp, limits, dtype):
    with limited(cuda_as_cpp, **limits), guard_bytes():
        for op in ("min",) if dtype == "i1" else ("mean", "min", "prod"):
            for x, window in pool_gradients.random_cases(10, dtype=dtype):
                pool_gradients.check(op, x, window, cuda_as_cpp)


@pytest.mark.parametrize("op", ["mean", "max"])
def test_a_window_longer_than_a_launch_may_loop(vulkan, op):
    x = np.random.default_rng(0).standard_normal(70_002, np.float32)
    pool_gradients.check(op, x, ([70_000], [2], [(0, 0)], [1], False, False), vulkan)


def test_more_windows_on_an_element_than_a_launch_may_loop(vulkan):
    found = rx.pool_sum.backward(1.0, np.ones(4999, np.float32), [2500], [1], device=vulkan)["x"]
    assert found.tolist() == [*range(1, 2501), *range(2499, 0, -1)]
