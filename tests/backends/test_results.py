"""Several results, and all gradients, from one kernel."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.kernels.storage import guard_bytes
from support import ulp
from support.devices import kernels_launched, limited
from support.programs import ADAMW

A, B = (np.float32(np.arange(64 * 72).reshape(64, 72) * step % 17 - 8) for step in (3, 5))


def on(device, function, *arrays, **limits):
    """The kernels, once the results have been compared with the CPU's."""
    with limited(device, **limits), kernels_launched(device) as kernels, guard_bytes():
        found = function(*arrays, device=device)
    for each, expected in zip(found, function(*arrays), strict=True):
        ulp.assert_same(each, expected)
    return kernels


@pytest.mark.parametrize("wide_from", [1, 1 << 30], ids=["wide", "general"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_results_of_one_dtype_share_a_kernel(anywhere, dtype, wide_from):
    f = rx.fuse("h = a * b\nreturn h, relu(h) + a, h > a, h == b, a")
    kernels = on(anywhere, f, A.astype(dtype), B.astype(dtype), wide_from=wide_from)
    assert [(k.results, bool(k.wide)) for k in kernels] == [
        (3, wide_from == 1),
        (2, wide_from == 1),
    ]


@pytest.mark.parametrize("dtype", ["float64", "int64", "int8"])
def test_the_other_widths_across_buffers(cuda_as_cpp, dtype):
    on(
        cuda_as_cpp,
        rx.fuse("a * b, a - b"),
        A[:3, :67].astype(dtype),
        B[0, :67].astype(dtype),
        buffer_bytes=256,
    )


def test_a_reduction_and_a_constant_beside_others(anywhere):
    on(anywhere, rx.fuse("h = a + b\nreturn h, reduce_sum(h, axis=0), 2.5, b"), A, B[0])


def test_all_gradients_come_from_one_kernel(anywhere):
    f = rx.fuse("relu(a * b) * c")
    [kernel] = on(anywhere, lambda *x, **where: f.backward(*x, **where).values(), B, A, B, A)
    assert kernel.results == 3


def test_results_that_need_too_many_buffers_take_more_kernels(cuda_as_cpp):
    kernels = on(cuda_as_cpp, rx.fuse("a + b, a - b, a * b, a * a + b"), A, B, buffers=4)
    assert [kernel.results for kernel in kernels] == [2, 2]


def test_an_adamw_step_in_place(device):
    host = [A.copy(), 0 * A, 0 * A]
    held = [rx.to_device(each, device) for each in host]
    for t in (1, 2):
        for state, g in ((host, B), (held, rx.to_device(B, device))):
            named = dict(zip("pmv", state, strict=True))
            ADAMW(**named, g=g, lr=0.1, b1=0.9, b2=0.99, t=t, decay=0.1, out=tuple(state))
    np.testing.assert_allclose([each.numpy() for each in held], host, rtol=1e-5)
