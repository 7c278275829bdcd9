"""Kernels that are compiled for a layout and move 16 bytes at a time give the CPU's results."""

import math
import re

import ml_dtypes
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rlxops as rx
from rlxops_backends.cuda import compiler as nvrtc
from rlxops_backends.kernels.storage import guard_bytes
from rlxops_tools.verify import host_emulation
from support import ulp
from support.devices import (
    ALWAYS_WIDE,
    gpu_of,
    kernels_launched,
    limited,
    require_compiler,
    whole_numbers,
)

DTYPES = ["float32", "float16", "bfloat16", "float64", "int8", "int32", "int64", "bool"]
seeded = settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
LIMITS = st.fixed_dictionaries(
    {
        "buffer_bytes": st.sampled_from([1 << 20, 1 << 20, 1000, 400]),
        "groups": st.sampled_from([1000, 1, 2]),
        "invocations": st.sampled_from([1, 1 << 18]),
    }
)


def noise(shape, dtype=np.float32):
    return np.random.default_rng(np.prod(shape)).standard_normal(shape).astype(dtype)


def shapes(least_axes=1):
    sides = st.lists(st.sampled_from([8, 16, 1, 3, 5, 67, 260]), min_size=least_axes, max_size=4)
    return sides.filter(lambda each: math.prod(each) < 5000).map(tuple)


def view_of(data, shape, dtype, is_dense=False):
    """In any order of axes, and perhaps with gaps between its elements."""
    order = data.draw(st.permutations(range(len(shape))))
    gaps = [0 if is_dense else data.draw(st.sampled_from([0, 0, 1, 8])) for _ in shape]
    whole = whole_numbers([shape[axis] + gap for axis, gap in zip(order, gaps, strict=True)], dtype)
    return whole[(..., *(slice(shape[axis]) for axis in order))].transpose(np.argsort(order))


def as_it_lies(view, device):
    """On the device with the same strides, as another library's array would be."""
    steps = [step // view.itemsize for step, n in zip(view.strides, view.shape, strict=True)]
    size = 1 + sum((n - 1) * step for n, step in zip(view.shape, steps, strict=True))
    flat = rx.to_device(np.lib.stride_tricks.as_strided(view, [size], [view.itemsize]), device)
    if not view.flags.c_contiguous:
        flat.storage.strides = tuple(s for s, n in zip(steps, view.shape, strict=True) if n != 1)
    return rx.DeviceArray(view.shape, view.dtype, flat.device, flat.storage)


def assert_like_cpu_in_any_layout(device, data, call, *views, error=3e-7):
    wanted = np.asarray(call(*views))
    lying = view_of(data, wanted.shape, wanted.dtype, is_dense=True)
    with limited(device, **data.draw(LIMITS) | ALWAYS_WIDE), guard_bytes():
        out = as_it_lies(lying, device)
        call(*(as_it_lies(each, device) for each in views), out=out)
        flat = out.storage.to_host((wanted.size,), wanted.dtype)
    got = np.lib.stride_tricks.as_strided(
        flat.view(f"u{flat.itemsize}"), lying.shape, lying.strides
    )
    np.testing.assert_allclose(
        got.view(flat.dtype).astype(float), wanted.astype(float), error, error
    )


@seeded
@given(st.data(), shapes(), st.sampled_from(DTYPES), st.sampled_from(DTYPES))
def test_maps(cuda_as_cpp, data, shape, first, second):
    other = tuple(data.draw(st.sampled_from([n, 1])) for n in shape)
    views = view_of(data, shape, first), view_of(data, other, second)
    assert_like_cpu_in_any_layout(
        cuda_as_cpp, data, data.draw(st.sampled_from([rx.add, rx.lt])), *views
    )


@seeded
@given(st.data(), shapes(), st.sampled_from(DTYPES), st.sampled_from(["sum", "max", "fused"]))
def test_reductions(cuda_as_cpp, data, shape, dtype, op):
    axes = tuple(data.draw(st.sets(st.integers(0, len(shape) - 1), min_size=1)))
    views = [view_of(data, shape, dtype)]
    if op == "fused":
        views.append(view_of(data, [data.draw(st.sampled_from([n, 1])) for n in shape], "float16"))
    call = rx.fuse(f"reduce_sum(a * b, {axes})" if op == "fused" else f"reduce_{op}(a, {axes})")
    assert_like_cpu_in_any_layout(cuda_as_cpp, data, call, *views)


@seeded
@given(st.data(), st.sampled_from(DTYPES), st.sampled_from(["max", "mean", "gradient"]))
def test_pools(cuda_as_cpp, data, dtype, op):
    shape = (2, data.draw(st.sampled_from([8, 3])), 5, 6)
    window = data.draw(st.sampled_from([((2, 2),), ((3, 2), 1, 1), ((2,), 1, 0, 2)]))
    if op == "gradient":
        x = view_of(data, shape, "float32")
        found = rx.pool_max.backward(1.0, as_it_lies(x, cuda_as_cpp), *window)["x"]
        ulp.assert_same(found.numpy(), rx.pool_max.backward(1.0, x, *window)["x"])
        return
    x = view_of(data, shape, dtype)
    assert_like_cpu_in_any_layout(
        cuda_as_cpp, data, lambda x, **out: rx.pool(op, x, *window, **out), x
    )


@seeded
@given(
    st.data(),
    shapes(least_axes=2),
    st.sampled_from(["float32", "float16"]),
    st.sampled_from(["x - row_max(x)", "argmax", "cumsum", "x > row_min(x)"]),
)
def test_rows(cuda_as_cpp, data, shape, dtype, text):
    axis = data.draw(st.integers(0, len(shape) - 1))
    total = f"reduce_\\1(x, {axis}, True) + 0 * argmin(x, {axis}, True)"
    text = f"{text}(x, {axis})" if text.isidentifier() else re.sub(r"row_(\w+)\(x\)", total, text)
    assert_like_cpu_in_any_layout(cuda_as_cpp, data, rx.fuse(text), view_of(data, shape, dtype))


def wide_kernels(device, call):
    with limited(device, **ALWAYS_WIDE), guard_bytes(), kernels_launched(device) as used:
        ulp.assert_same(call(device=device), call())
    return [kernel.wide for kernel in used]


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64"])
def test_a_map_is_one_launch_of_vectors_at_any_length(cuda_as_cpp, dtype):
    x, lanes = whole_numbers((6, 48), dtype), 16 // np.dtype(dtype).itemsize
    for a, b, ways in (
        (x.ravel()[:-1], x.ravel()[1:], ["vector", "vector"]),
        (x, x[0], ["vector", "vector"]),
        (x, x[:, :1], ["vector", "same"]),
        (x[:, 1:], x[0, 1:], ["vector", "each"]),
    ):
        [wide] = wide_kernels(cuda_as_cpp, lambda a=a, b=b, **on: rx.mul(a, b, **on))
        assert (wide.lanes, [source.way for source in wide.sources]) == (lanes, ways)


def test_each_driver_has_wide_kernels_and_teams(device):
    x, halves = whole_numbers((300, 72)), noise((5, 71), np.float16)
    [mapped] = wide_kernels(device, lambda **on: rx.lt(halves, x[:5, :1], **on))
    columns, *_ = wide_kernels(device, lambda **on: rx.reduce_mean(x, 0, **on))
    whole, *_ = wide_kernels(device, lambda **on: rx.reduce_sum(x.ravel()[1:], **on))
    assert (mapped.lanes, columns.lanes, whole.run) == (8, 4, 4)
    assert columns.has_teams and whole.has_teams
    with limited(device, **ALWAYS_WIDE):
        np.testing.assert_allclose(rx.softmax(x[:3], device=device), rx.softmax(x[:3]), 1e-5)


def test_a_sum_fills_the_device_and_is_the_same_each_time(cuda_as_cpp):
    x = rx.to_device(noise(1 << 20), cuda_as_cpp)
    with limited(cuda_as_cpp) as groups:
        totals = [rx.reduce_sum(x).numpy() for _ in range(2)]
    assert len(groups) == 4 and groups[0] * gpu_of(cuda_as_cpp).driver.limits.group_size >= 1 << 16
    assert totals[0] == totals[1] == np.float32(x.numpy().sum(dtype=float))


def test_other_lengths_and_addresses_need_no_other_kernel(cuda_as_cpp):
    with kernels_launched(cuda_as_cpp) as used:
        for length in (1000, 1001, 5003):
            rx.gelu(noise(length), device=cuda_as_cpp)
    assert len(used) == 3 and len(set(used)) == 1


def test_a_large_broadcast_gradient_has_no_full_size_temporary(cuda_as_cpp):
    x, row = whole_numbers((256, 64)), whole_numbers(64)
    given = [rx.to_device(each, cuda_as_cpp) for each in (x, row, x)]
    out = tuple(rx.to_device(each, cuda_as_cpp) for each in (x, row))
    allocator = gpu_of(cuda_as_cpp).allocator
    rx.binary_backward("mul", *given, out=out)
    assert 0 < allocator.idle_bytes <= x.nbytes // 32
    for got, wanted in zip(out, rx.binary_backward("mul", x, row, x), strict=True):
        ulp.assert_same(got.numpy(), wanted)


def test_a_plan_is_kept_but_not_its_scalars(cuda_as_cpp, monkeypatch):
    x = noise(8)
    ulp.assert_same(rx.mul(x, 2, device=cuda_as_cpp), x * 2)
    monkeypatch.setattr(
        "rlxops_backends.kernels.passes.add_all", lambda *_: pytest.fail("it planned anew")
    )
    ulp.assert_same(rx.mul(-x, 3, device=cuda_as_cpp), x * -3)


def channels_last(x):
    return as_it_lies(x.reshape(2, 16, 16, -1).transpose(0, 3, 1, 2), "cuda")


def pooled(x):
    out = as_it_lies(np.zeros((2, 8, 8, 128), x.dtype).transpose(0, 3, 1, 2), "cuda")
    rx.pool_max(channels_last(x), 2, out=out)


MAIN_KERNELS = {
    "gelu": lambda x: rx.gelu(x, device="cuda"),
    "sin backward": lambda x: rx.unary_backward("sin", x, x, device="cuda"),
    "bias and swiglu": lambda x: rx.fuse("silu(a + b) * c")(x, x[0], x, device="cuda"),
    "sum": lambda x: rx.reduce_sum(x, device="cuda"),
    "maxima of rows": lambda x: rx.reduce_max(x, 1, device="cuda"),
    "sums of columns": lambda x: rx.reduce_sum(x, 0, device="cuda"),
    "softmax": lambda x: rx.softmax(x, device="cuda"),
    "layer_norm": lambda x: rx.layer_norm(x, x[0], x[1], device="cuda"),
    "channels-last pool": pooled,
}


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize("name", MAIN_KERNELS)
def test_for_sm_90_loads_have_16_bytes_and_nothing_spills(name, dtype, monkeypatch):
    require_compiler(nvrtc)
    api, fetch, outputs = nvrtc._nvrtc(), nvrtc._fetch, []

    def keep(get_size, get, program):
        ptx = fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX, program)
        log = fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, program)
        outputs.append((ptx.decode(), log.decode()))

    monkeypatch.setattr(nvrtc, "_fetch", keep)
    monkeypatch.setattr(nvrtc, "OPTIONS", (*nvrtc.OPTIONS, "--ptxas-options=-v"))
    monkeypatch.setattr(nvrtc, "cached", lambda text, options, version, build: build())
    with host_emulation.compile_only("cuda"), kernels_launched("cuda") as kernels:
        MAIN_KERNELS[name](noise((64, 1024), dtype))
    ptx, log = outputs[0]
    assert "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in log
    assert re.search(r"\bld\.global\S*\.(v4\.\w32|v2\.\w64)\b", ptx)
    assert kernels[0].vector_buffers >= set(kernels[0].read)
