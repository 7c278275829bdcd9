"""Row ops on the kernel back ends: in work groups, total by total, and within small limits."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.kernels.storage import guard_bytes
from support import row_ops, ulp
from support.devices import kernels_launched, limited, whole_numbers

RANDOM = np.random.default_rng(0)
SHADER_SLACK = 4
BLOCK = "h = x + r\nreturn h, rms_norm(h, w), argmax(h, -1), var(h, -1)"


def normal(shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def assert_like_cpu(device, call, error=2e-5):
    with guard_bytes():
        found = call(device=device)
    for got, wanted in zip(*map(listed, (found, call())), strict=True):
        assert got.shape == wanted.shape and got.dtype.kind == wanted.dtype.kind
        np.testing.assert_allclose(got * 1.0, wanted * 1.0, error, error)


def listed(result):
    results = result.values() if isinstance(result, dict) else result
    return [result] if isinstance(result, np.ndarray | np.generic) else list(results)


def test_hard_cases(device):
    dtypes = rx.describe_device(device).dtypes
    cases = [
        c for c in row_ops.HARD_CASES if {c["dtype"], c["kwargs"].get("dtype", "bool")} <= dtypes
    ]
    assert len(cases) > 25
    for case in cases:
        row_ops.check_hard_case(case, device)


@pytest.mark.parametrize("name", ["softmax", "layer_norm"])
def test_any_length_keeps_the_bound(vulkan, name):
    for shape in ((300, 1), (300, 3), (70, 9), (5, 768), (3, 20001), (2, 300001)):
        x = normal(shape) * np.float32(9)
        x[1] += 1e4
        row_ops.check_bound(name, x, -1, vulkan, SHADER_SLACK)
        row_ops.check_bound(name, x.T.copy(), 0, vulkan, SHADER_SLACK)


def test_rows_over_the_same_axes_are_one_launch(anywhere):
    x, r = normal((2, 37, 300))
    with kernels_launched(anywhere) as kernels:
        assert_like_cpu(anywhere, lambda **on: rx.fuse(BLOCK)(x, r, x[0], **on))
    assert [kernel.shape for kernel in kernels] == ["rows"]


def test_a_long_row_uses_many_groups(cuda_as_cpp):
    with limited(cuda_as_cpp) as launches:
        row_ops.check_bound("logsumexp", normal(1 << 17), 0, cuda_as_cpp, SHADER_SLACK)
    assert max(launches) >= 8


@pytest.mark.parametrize("shape", [(5, 6), (5, 7), (6, 1)])
def test_halves_that_share_a_word(vulkan, shape):
    x = normal(shape, np.float16)
    assert_like_cpu(vulkan, lambda **on: rx.fuse("softmax(x), var(x, 1)")(x, **on), 1e-3)


@pytest.mark.parametrize("limits", [{}, {"groups": 1}, {"buffer_bytes": 400}], ids=str)
def test_axes_and_gradients_within_small_limits(cuda_as_cpp, limits):
    x, dy = normal((2, 3, 40, 5))
    w, target = normal(5), RANDOM.integers(0, 5, (3, 40))
    with limited(cuda_as_cpp, **limits):
        for call in (
            lambda **on: rx.log_softmax(x, (0, 2), **on),
            lambda **on: rx.argmin(x, 1, **on),
            lambda **on: rx.layer_norm.backward(dy, x, w, w, **on),
            lambda **on: rx.cross_entropy.backward(1.0, x, target, 2, **on),
            lambda **on: rx.fuse("cumsum(softmax(x) + w, 1) - x")(x, w, **on),
        ):
            assert_like_cpu(cuda_as_cpp, call)


@pytest.mark.parametrize("buffer_bytes", [176, 1000, 1 << 30])
@pytest.mark.parametrize("dtype", ["f4", "i1", "f2"])
def test_scans_from_both_ends(cuda_as_cpp, buffer_bytes, dtype):
    for shape, axis in (((300,), 0), ((3, 17), 1), ((2, 35, 3), 1), ((4, 1), 1), ((4, 0), 1)):
        x = whole_numbers(shape, dtype)
        with limited(cuda_as_cpp, buffer_bytes=buffer_bytes), guard_bytes():
            ulp.assert_same(rx.cumsum(x, axis, device=cuda_as_cpp), rx.cumsum(x, axis))
            if dtype == "f4":
                found = rx.cumsum.backward(x, x, axis, device=cuda_as_cpp)["x"]
                ulp.assert_same(found, rx.cumsum.backward(x, x, axis)["x"])


def test_a_prefix_keeps_what_rounding_drops_and_comes_back_into_range(device):
    x = np.full(70000, 0.1, np.float32)
    assert ulp.ulp_error(rx.cumsum(x, device=device), np.cumsum(x, dtype="f8")).max() <= 1
    huge = np.repeat(np.float32([2.0**127, -(2.0**127)]), 20)
    ulp.assert_same(rx.cumsum(huge, device=device), rx.cumsum(huge))


def test_rows_of_no_elements_and_no_rows(cuda_as_cpp):
    none = np.ones((3, 0), np.float32)
    for call in (rx.softmax, rx.logsumexp, rx.var):
        for axis in (0, 1):
            ulp.assert_same(call(none, axis, device=cuda_as_cpp), call(none, axis))


def test_a_target_out_of_range_is_raised_at_the_next_wait(vulkan):
    x = normal((2, 3))
    for target in ([0, 3], [-1, 0], [0, 2**32]):
        with pytest.raises(rx.ArgumentError, match="out of range"):
            rx.cross_entropy(x, np.array(target), device=vulkan)
    on_device = rx.to_device(x, vulkan), rx.to_device(np.int32([0, 3]), vulkan)
    for wait in (rx.DeviceArray.numpy, lambda _: rx.synchronize()):
        loss = rx.cross_entropy(*on_device)
        with pytest.raises(rx.ArgumentError, match="out of range"):
            wait(loss)
    assert rx.cross_entropy(*on_device, 3).numpy() == pytest.approx(rx.cross_entropy(x[0], 0))


def test_casts_round_once_and_saturate(cuda_as_cpp):
    x = np.array([1 + 2.0**-11 + 2.0**-40, 1e300, -300.7, np.nan, 2.0**40 + 1])
    for dtype in ("float16", "bfloat16", "float32", "int8", "uint64", "bool"):
        ulp.assert_same(rx.cast(x, dtype, device=cuda_as_cpp), rx.cast(x, dtype))
