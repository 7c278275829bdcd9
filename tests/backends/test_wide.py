"""Kernels that move 16 bytes at a time give the bits of the general ones."""

import itertools
import re

import ml_dtypes
import numpy as np
import pytest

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

FLOATS = [np.float32, np.float16, ml_dtypes.bfloat16]


def noise(shape, dtype=np.float32):
    return np.random.default_rng(np.prod(shape)).standard_normal(shape).astype(dtype)


def lanes_used(device, call, **limits):
    """For each launch; 0 for a general kernel. The results must be the CPU's."""
    with limited(device, **ALWAYS_WIDE | limits), guard_bytes(), kernels_launched(device) as used:
        ulp.assert_same(call(device=device), call())
    return [kernel.wide.lanes if kernel.wide else 0 for kernel in used]


@pytest.mark.parametrize("dtype", FLOATS)
def test_maps_are_wide_but_for_what_fills_no_vector(cuda_as_cpp, dtype):
    x, lanes = noise((6, 40), dtype), 16 // np.dtype(dtype).itemsize
    for a, b, expected in (
        (x, x[::-1], [lanes]),
        (x.ravel()[:-1], x.ravel()[1:], [lanes, 0]),
        (x, x[0], [lanes]),
        (x[:, 1:], x[0, 1:], [0]),
    ):
        assert lanes_used(cuda_as_cpp, lambda a=a, b=b, **on: rx.mul(a, b, **on)) == expected


def test_each_driver_has_wide_kernels(device):
    x, halves = whole_numbers((5, 72)), noise((5, 72), np.float16)
    assert lanes_used(device, lambda **on: rx.lt(halves, x[:, :1], **on)) == [8]
    assert lanes_used(device, lambda **on: rx.reduce_mean(x[:4], 0, **on)) == [4]


def test_reductions_of_any_length_in_any_buffers(cuda_as_cpp):
    layouts = [((n,), 0) for n in range(505, 530)]
    layouts += [((3, n), 1) for n in (32, 36, 37, 516)] + [((n, 8), 0) for n in (2, 65, 131)]
    for (shape, axis), size in itertools.product(layouts, (1 << 20, 704, 200)):
        x = whole_numbers(shape)

        def call(x=x, axis=axis, **on):
            return rx.reduce_sum(x, axis, **on)

        used = lanes_used(cuda_as_cpp, call, buffer_bytes=size, groups=1)
        assert 4 in used or size < x.nbytes + 128 or shape == (3, 37)


def test_a_large_broadcast_gradient_has_no_full_size_temporary(cuda_as_cpp):
    x, row = whole_numbers((256, 64)), whole_numbers(64)
    given = [rx.to_device(each, cuda_as_cpp) for each in (x, row, x)]
    out = tuple(rx.to_device(each, cuda_as_cpp) for each in (x, row))
    allocator = gpu_of(cuda_as_cpp).allocator
    rx.binary_backward("mul", *given, out=out)
    assert 0 < allocator.idle_bytes <= x.nbytes // 32
    for got, wanted in zip(out, rx.binary_backward("mul", x, row, x), strict=True):
        ulp.assert_same(got.numpy(), wanted)


def test_an_address_off_the_vectors_gets_the_general_kernel(cuda_as_cpp, monkeypatch):
    x, used = rx.to_device(noise(8192), cuda_as_cpp), []
    monkeypatch.setattr(gpu_of(cuda_as_cpp).driver, "launch", lambda *_: None)
    for address in (4096, 4100, 4112):
        with monkeypatch.context() as patch, kernels_launched(cuda_as_cpp) as launched:
            patch.setattr(x.storage.blocks[0], "buffer", address)
            rx.mul(x, x)
        used += [kernel.wide is not None for kernel in launched]
    assert used == [True, False, True]


def test_a_plan_is_kept_but_not_its_scalars(cuda_as_cpp, monkeypatch):
    x = noise(8)
    ulp.assert_same(rx.mul(x, 2, device=cuda_as_cpp), x * 2)
    monkeypatch.setattr(
        "rlxops_backends.kernels.passes.add_all", lambda *_: pytest.fail("it planned anew")
    )
    ulp.assert_same(rx.mul(-x, 3, device=cuda_as_cpp), x * -3)


@pytest.mark.parametrize("dtype", FLOATS)
def test_nvrtc_makes_only_16_byte_loads_and_stores(dtype, monkeypatch):
    require_compiler(nvrtc)
    api, fetch, listings = nvrtc._nvrtc(), nvrtc._fetch, []

    def keep_ptx(get_size, get, program):
        listings.append(fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX, program).decode())

    monkeypatch.setattr(nvrtc, "_fetch", keep_ptx)
    monkeypatch.setattr(nvrtc, "cached", lambda text, options, version, build: build())
    with host_emulation.compile_only("cuda"):
        rx.add(noise(4096, dtype), 2, device="cuda")
        rx.reduce_sum(noise((64, 64), dtype), 0, device="cuda")
    assert len(listings) == 2
    for ptx in listings:
        accesses = re.findall(r"\b(ld|st)\.global", ptx)
        assert set(accesses) == {"ld", "st"}
        assert len(re.findall(r"\.global\S*\.(v4\.\w32|v2\.\w64)\b", ptx)) == len(accesses)
