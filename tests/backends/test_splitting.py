"""Any layout gives the CPU's results, however small the device's limits are."""

import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import rlxops as rx
from rlxops_backends.kernels import index_ranges
from rlxops_backends.kernels.storage import guard_bytes
from support import ulp
from support.devices import NEVER_WIDE, limited, require_device, whole_numbers

quick = settings(
    max_examples=120,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
# 128 bytes of each buffer are kept for guards.
# Wide kernels are compiled for each layout, so they have fewer examples in test_wide.py.
small_limits = st.fixed_dictionaries(
    {"buffer_bytes": st.sampled_from([144, 168, 256, 1000, 1 << 20]), "groups": st.integers(1, 3)}
).map(NEVER_WIDE.__or__)
DTYPES = st.sampled_from(["bool", "int8", "int32", "int64", "float16", "float32", "float64"])


def assert_like_cpu(device, limits, call):
    with limited(device, **limits) as launches, guard_bytes():
        got = call(device=device)
    for found, wanted in zip(
        *((r if isinstance(r, tuple) else [r]) for r in (got, call())), strict=True
    ):
        assert found.dtype == wanted.dtype
        np.testing.assert_allclose(found * 1.0, wanted * 1.0, rtol=3e-7, strict=True)
    return launches


@quick
@given(
    arrays.mutually_broadcastable_shapes(num_shapes=2, max_dims=8, min_side=0, max_side=3),
    DTYPES,
    DTYPES,
    small_limits,
)
def test_elementwise(cuda_as_cpp, shapes, first, second, limits):
    a, b = (
        whole_numbers(shapes.input_shapes[0], first),
        whole_numbers(shapes.input_shapes[1], second, 1),
    )
    dy = whole_numbers(shapes.result_shape, "float32", 2)
    assert_like_cpu(cuda_as_cpp, limits, lambda **on: rx.add(a, b, **on))
    assert_like_cpu(cuda_as_cpp, limits, lambda **on: rx.lt(a, b, **on))
    assert_like_cpu(cuda_as_cpp, limits, lambda **on: rx.binary_backward("mul", a, b, dy, **on))


@quick
@given(st.data(), st.sampled_from(["sum", "mean", "max"]), DTYPES, small_limits)
def test_reductions(cuda_as_cpp, data, op, dtype, limits):
    sides = st.sampled_from([0, 1, 2, 5, 67, 130] if op != "max" else [1, 2, 5, 67, 130])
    shape = data.draw(st.lists(sides, max_size=4).filter(lambda each: math.prod(each) < 3000))
    axes = data.draw(arrays.valid_tuple_axes(len(shape))) if shape else ()
    x = whole_numbers(shape, dtype)
    assert_like_cpu(cuda_as_cpp, limits, lambda **on: rx.reduce(op, x, axes, **on))


@quick
@given(st.data(), st.sampled_from(["sum", "mean", "max"]), DTYPES, small_limits)
def test_pools(cuda_as_cpp, data, op, dtype, limits):
    count = data.draw(st.integers(1, 3))

    def each(low, high):
        return data.draw(st.tuples(*[st.integers(low, high)] * count))

    kernel = each(1, 3)
    padding = [(data.draw(st.integers(0, k - 1)), data.draw(st.integers(0, k - 1))) for k in kernel]
    options = (kernel, each(1, 3), padding, each(1, 2), *data.draw(st.tuples(*[st.booleans()] * 2)))
    x = whole_numbers((data.draw(st.integers(0, 2)), *each(5, 8)), dtype)
    assert_like_cpu(cuda_as_cpp, limits, lambda **on: rx.pool(op, x, *options, **on))


def test_more_axes_than_a_kernel_has(cuda_as_cpp):
    a, b = whole_numbers((2, 1) * 5, "int8"), whole_numbers((1, 2) * 5, "int8", 1)
    assert len(assert_like_cpu(cuda_as_cpp, {}, lambda **on: rx.sub(a, b, **on))) > 1


def test_a_window_that_is_mostly_padding_takes_few_launches(cuda_as_cpp):
    x, wide = whole_numbers((2, 5), "float32"), 2**30
    options = ((wide,), 1, [(wide // 2, wide // 2 - 1)])
    assert len(assert_like_cpu(cuda_as_cpp, {}, lambda **on: rx.pool_mean(x, *options, **on))) == 1
    with pytest.raises(rx.DeviceError, match=r"spans at most 2\*\*31"):
        rx.pool_max(x, (2**32,), 1, [(2**32 - 1, 0)], device=cuda_as_cpp)


def test_each_driver_with_small_limits(device):
    limits = {"buffer_bytes": 2000, "groups": 1}
    x, row = whole_numbers((37, 131), "float16"), whole_numbers(131, "float32", 1)
    for call in (
        lambda **on: rx.add(x, row, **on),
        lambda **on: rx.lt(x, row, **on),
        lambda **on: rx.reduce_sum(x, 0, **on),
        lambda **on: rx.reduce_sum(x, **on),
        lambda **on: rx.pool_max(x, (9, 3), 2, 1, **on),
    ):
        assert len(assert_like_cpu(device, limits, call)) > 1


def test_a_window_past_the_loop_limit_of_mesa(device):
    x = whole_numbers((2, 300, 301), "float32")
    assert_like_cpu(device, {}, lambda **on: rx.pool_sum(x, (300, 300), 1, **on))


def test_one_long_row_is_reduced_in_parallel(vulkan):
    x = whole_numbers(1 << 20, "float32")
    launches = assert_like_cpu(vulkan, NEVER_WIDE, lambda **on: rx.reduce_sum(x, **on))
    assert launches[0] >= 100
    assert len(launches) <= 4


@pytest.mark.parametrize("device", ["vulkan", "gpu", "opengl"])
def test_an_array_past_the_real_limits(device):
    """Over 128 MiB, and over 65,535 work groups."""
    require_device(device)
    x = np.resize(np.arange(-500, 501, dtype=np.float32), 2**25 + 1001)
    with limited(device, **NEVER_WIDE):
        negated = rx.neg(rx.to_device(x, device))
    assert np.array_equal(negated.numpy(), -x)
    ulp.assert_same(rx.reduce_max(negated).numpy(), np.array(500, np.float32))


def test_offsets_past_32_bits_are_split():
    shape, segment = (3, 2**33), 2**29
    walk = index_ranges.Walk(index_ranges.dense_strides(shape), segment)
    parts = list(index_ranges.split(shape, [walk], 2**31, 6))
    assert [walk.offset(box.starts) for box in parts] == list(range(0, 3 * 2**33, segment))
    assert {box.size for box in parts} == {segment}
