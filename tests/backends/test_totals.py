"""On every device, a reduction rounds once, and no step on its way leaves the range."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_tools.verify import host_emulation
from support import extreme_totals, ulp
from support.devices import ALWAYS_WIDE, RUNNABLE, limited, require_device
from support.extreme_totals import BFLOAT16, NARROWINGS, assert_exact, near_ties, out_of_range
from support.tools import require_program

LINEAR = ("sum", "mean", "prod")
each_linear_op = pytest.mark.parametrize("op", LINEAR)


@pytest.fixture(params=["cpu", *RUNNABLE, "cuda"])
def device(request):
    if request.param == "cuda":
        require_program("c++")
        with host_emulation.as_cpp("cuda"):
            yield "cuda"
    else:
        require_device(request.param)
        yield request.param


def has(device, dtype):
    return np.dtype(dtype).name in rx.describe_device(device).dtypes


def floats_of(device):
    return [each for each in (np.float32, BFLOAT16, np.float64) if has(device, each)]


def test_the_reported_cases(device):
    lowest = np.finfo(np.float32).min
    assert rx.reduce_mean(np.full(1000, 1e36, "f"), device=device) == np.float32(1e36)
    for size in (2, 3, 7):
        assert (rx.pool_mean(np.full((1, 1, 7, 7), lowest), size, device=device) == lowest).all()
    x = np.float32([1e30] * 20 + [1e-30] * 20)
    assert_exact(rx.reduce_prod(np.stack([x] * 9, 1), 0, device=device), "prod", np.stack([x] * 9))
    if has(device, "float64"):
        assert rx.reduce_sum([63343.99805], dtype=np.float16, device=device) == 63328
        assert rx.reduce_mean([1e308] * 3, device=device) == pytest.approx(1e308, rel=3e-16)
        assert rx.reduce_sum([1e308, 1e308, -1e308], device=device) == 1e308


@each_linear_op
@pytest.mark.parametrize("run", [1, 50])
def test_no_step_leaves_the_range(device, op, run):
    for dtype in floats_of(device):
        rows = out_of_range(op, dtype, run)
        for got in (
            rx.reduce(op, rows, 1, device=device),
            rx.reduce(op, rows.T.copy(), 0, device=device),
            rx.pool(op, rows, [4 * run], device=device)[:, 0],
            rx.pool(op, rows.reshape(-1, 4, run), [4, run], device=device)[:, 0, 0],
        ):
            assert_exact(got, op, rows)


@each_linear_op
def test_nor_does_one_of_a_fused_reduction(device, op):
    fused = rx.fuse(f"reduce_{op}(-x, axis=1)")
    for dtype in floats_of(device):
        rows = out_of_range(op, dtype, 50)
        assert_exact(fused(-rows, device=device), op, rows)


def test_nor_does_one_of_a_broadcast_gradient(device):
    for dtype in floats_of(device):
        dy = out_of_range("sum", dtype, 50)
        a, b = np.ones((len(dy), 1), dtype), np.ones(dy.shape[1], dtype)
        assert_exact(rx.binary_backward("add", a, b, dy, device=device)[0][:, 0], "sum", dy)


@each_linear_op
@pytest.mark.parametrize("limits", [ALWAYS_WIDE, {"buffer_bytes": 1024}], ids=["wide", "cut"])
def test_nor_does_one_of_a_wide_kernel_or_across_buffers(vulkan, op, limits):
    rows = out_of_range(op, np.float32, 50)[:16]
    with limited(vulkan, **limits):
        assert_exact(rx.reduce(op, rows, 1, device=vulkan), op, rows)
        assert_exact(rx.reduce(op, rows.T.copy(), 0, device=vulkan), op, rows)
        assert_exact(rx.pool(op, rows, [200], device=vulkan)[:, 0], op, rows)


def test_a_tiny_element_outlasts_huge_ones_that_cancel(device):
    for dtype, huge, tiny in ((np.float32, 3e38, 1.1e-30), (np.float64, 1e308, 1.1e-307)):
        # On the CPU, a float32 sum has a float64 total, to which 3e38 is an ordinary number.
        if has(device, dtype) and (device, dtype) != ("cpu", np.float32):
            x = np.array([[huge] * 8, [huge] * 8, [tiny] * 8, [-huge] * 8, [-huge] * 8], dtype)
            assert (rx.reduce_sum(x, 0, device=device) == dtype(tiny)).all()


def test_a_product_through_the_subnormals_keeps_its_digits(device):
    for dtype, small in ((np.float32, 1.2345e-22), (np.float64, 1.2345e-161)):
        if has(device, dtype):
            rows = np.array([[small, small, 0.7 / small, 0.9 / small]] * 8, dtype)
            assert_exact(rx.reduce_prod(rows.T.copy(), 0, device=device), "prod", rows, ulps=2)


def test_a_subnormal_product_is_rounded_once(device):
    rng = np.random.default_rng(0)
    rows = (rng.uniform(1, 2, (200, 2)) * 2.0 ** rng.integers(-77, -62, (200, 2))).astype("f")
    assert_exact(rx.reduce_prod(rows, 1, device=device), "prod", rows)
    assert_exact(rx.reduce_prod(rows, 1, dtype=BFLOAT16, device=device), "prod", rows, BFLOAT16)


def test_an_exponent_past_32_bits(cuda_as_cpp):
    count = 2**31 // 1000 + 1000
    x = np.repeat([2.0**1000, 2.0**-1000], count)
    for where in ("cpu", cuda_as_cpp):
        assert rx.reduce_prod(x, device=where) == 1
        assert rx.reduce_prod(np.r_[x[:count], x[:count]], device=where) == np.inf


@pytest.mark.parametrize("source", list(dict.fromkeys(source for source, _ in NARROWINGS)))
def test_a_narrower_result_is_rounded_once(device, source):
    if not has(device, source):
        with pytest.raises(rx.DTypeError, match=source):
            rx.reduce_sum(np.ones(1, source), dtype="f", device=device)
        return
    for dtype in (dtype for each, dtype in NARROWINGS if each == source):
        for op, rows in near_ties(source, dtype).items():
            rows = np.array(rows, source)
            assert_exact(rx.reduce(op, rows, 1, dtype=dtype, device=device), op, rows, dtype)
        # In two passes.
        rows = np.pad(np.array(near_ties(source, dtype)["sum"], source), [(0, 0), (0, 400)])
        assert_exact(rx.reduce_sum(rows, 1, dtype=dtype, device=device), "sum", rows, dtype)


@pytest.mark.parametrize("source", ["float32", "int32", "float64", "int64"])
def test_so_is_that_of_a_fused_reduction(device, source):
    fused = rx.fuse("reduce_sum(-x, axis=1, dtype='bfloat16')")
    source = source if has(device, source) else source.replace("64", "32")
    rows = np.array(near_ties(source, BFLOAT16)["sum"], source)
    assert_exact(fused(-rows, device=device), "sum", rows, BFLOAT16)


def test_no_element_is_rounded_before_it_is_combined(device):
    cases = [("sum", [2**30 + 1, -(2**30)], "i4"), ("prod", [4097, 2**24 + 1], "i4")]
    cases += [("sum", [1e39 + 1e30, -1e39], "f8"), ("prod", [1e-200, 3e200], "f8")]
    cases += [("sum", [2**62 + 1, -(2**62)], "i8"), ("mean", [2**64 - 1] * 3, "u8")]
    for op, row, source in cases:
        if has(device, source):
            rows = np.array([row], source)
            assert_exact(rx.reduce(op, rows, 1, dtype="f", device=device), op, rows, "f")


@pytest.mark.parametrize("op", ["sum", "mean"])
def test_random_16_bit_results_are_the_nearest(device, op):
    x = np.random.default_rng(0).uniform(1, 2, (60_000, 3)).astype("f")
    want = getattr(np, op)(x, 1, np.float64).astype(np.float16)
    ulp.assert_same(rx.reduce(op, x, 1, dtype=np.float16, device=device), want)


def test_the_gradient_of_a_product_is_the_product_of_the_others(device):
    whole, by_rows = rx.fuse("reduce_prod(x)"), rx.fuse("reduce_prod(x, axis=1)")
    for x, want in (([1e-25, 1e-25], [1e-25, 1e-25]), ([np.inf, 2, 3], [6, np.inf, np.inf])):
        got = whole.backward(1.0, rx.to_device(np.float32(x), device))["x"]
        ulp.assert_same(got.numpy(), np.float32(want))
    least = 0 if rx.describe_device(device).ieee else 2.0**-110
    for dtype in set(floats_of(device)) - {BFLOAT16}:
        rows = extreme_totals.rows_for_gradients(dtype)
        for _ in range(2):
            got = by_rows.backward(1.0, rows, device=device)["x"]
            extreme_totals.assert_products_of_the_others(got, rows, least)


@pytest.mark.parametrize(("dtype", "tiny"), [("f", 1e-44), ("d", 1e-322)])
def test_so_is_that_at_a_subnormal(cuda_as_cpp, dtype, tiny):
    rows = np.array([[tiny, 1e-3, 3], [tiny, tiny, 1], [tiny, 1e30, 1e8], [tiny, 0, 2]], dtype)
    for device in ("cpu", cuda_as_cpp):
        got = rx.fuse("reduce_prod(x, axis=1)").backward(1.0, rows, device=device)["x"]
        extreme_totals.assert_products_of_the_others(got, rows)
