"""Fused expressions and own ops on the GPU back ends. Each expression costs a compilation."""

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.cuda import compiler as nvrtc
from rlxops_backends.hip import compiler as hiprtc
from rlxops_backends.kernels.storage import guard_bytes
from rlxops_tools.verify import host_emulation
from support import ulp
from support.devices import (
    ALWAYS_WIDE,
    RUNNABLE,
    gpu_of,
    kernels_launched,
    limited,
    require_compiler,
    require_device,
    whole_numbers,
)

SMALL = {"buffer_bytes": 704, "groups": 1}
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, 3e38, 1e10]
# With a param, both blocks, a table and bit casts. No formula says what they come to.
OWN_OP = {
    "formula": "nan",
    "params": {"ceiling": 1.0},
    "kernel": """
        rest = x
        if rare(abs(x) >= ceiling):
            for i in range(128):
                if abs(rest) < ceiling: break
                rest *= 0.5
        return rest * float(int(two_over_pi[int(bits(x) & 3)] >> 24))
    """,
}


def hard_values(shape, seed):
    generator = np.random.default_rng(seed)
    usual, special = 3 * generator.standard_normal(shape), generator.choice(SPECIAL, shape)
    return np.where(generator.random(shape) < 0.1, special, usual).astype(np.float32)


def assert_like_cpu(device, f, *inputs, **limits):
    with limited(device, **limits), guard_bytes(), kernels_launched(device) as launched:
        ulp.assert_same(f(*inputs, device=device), f(*inputs))
    return launched


def test_one_kernel_has_the_bits_of_the_unfused_calls(anywhere):
    """A compiler that contracts or regroups across ops would change these."""
    halved = rx.define("halved", **OWN_OP)
    f = rx.fuse("(a * b + c) - c + gelu(a) * halved(b, ceiling=s) if keep else (a * s) * b")
    a, b, c = hard_values((9, 67), 0), hard_values(67, 1), hard_values((9, 1), 2)
    keep, on = hard_values((9, 67), 3) > 0, {"device": anywhere}
    with guard_bytes(), kernels_launched(anywhere) as launched:
        got = f(a=a, b=b, c=c, s=0.3, keep=keep, **on)
    assert len(launched) == 1
    # These are exact on the CPU, and the same on every device.
    chosen = rx.add(
        rx.sub(rx.add(rx.mul(a, b), c), c), rx.mul(rx.gelu(a, **on), halved(b, ceiling=0.3))
    )
    ulp.assert_same(got, np.where(keep, chosen, rx.mul(rx.mul(a, 0.3), b)))
    with limited(anywhere, **SMALL):
        ulp.assert_same(f(a=a, b=b, c=c, s=0.3, keep=keep, **on), got)
    if rx.describe_device(anywhere).ieee:
        ulp.assert_same(got, f(a=a, b=b, c=c, s=0.3, keep=keep))


def test_each_value_has_its_own_type(anywhere):
    text = """
        count = (i < u) + (i >= k) + (u == 2**40) + ((x > 0) ^ keep)
        y = x // 0.75 + x % -2 if (i // 3 - i % -5 > k) & ~(u >> 31 == 1) else x * (1 - rate)
        return y * count + float(count == 2)
    """
    i = np.int32([-(2**31), -7, -1, 0, 5, 2**24 + 1, 2**31 - 1] * 3)
    u = np.uint32([0, 2**31, 2**32 - 1] * 7)
    x, f = np.linspace(-9, 9, 21, dtype="f"), rx.fuse(text)
    operands = {"i": i, "u": u, "k": -3, "x": x, "keep": i > 0, "rate": 0.999}
    assert_like_cpu(anywhere, f, *(operands[name] for name in f.inputs))


def test_a_dtype_that_the_device_lacks_is_named_wherever_it_arises(vulkan):
    with pytest.raises(rx.DTypeError, match=r"vulkan has no float64, in which this .* is computed"):
        rx.fuse("x if i / 2 > 1 else 0")(np.float32([1]), np.int32([3]), device=vulkan)


@pytest.mark.parametrize("anywhere", RUNNABLE, indirect=True)
def test_a_users_name_may_be_a_word_of_any_language(anywhere):
    names = ["packed", "image1d_t", "half", "gl", "loop", "max"]
    formula = f"uniform = {' + '.join(names)}\nrlx_exp = exp(uniform)\nmax(rlx_exp, 0)"
    op, x = rx.define("switch", formula, args=names), np.zeros(3, "f")
    assert op(*[x] * 6, device=anywhere).tolist() == [1, 1, 1]


@pytest.mark.parametrize("anywhere", RUNNABLE, indirect=True)
def test_a_flat_piece_stops_an_infinity(anywhere):
    x = np.float32([-1, 4])
    assert rx.unary_backward("relu", x, np.inf, device=anywhere).tolist() == [0, np.inf]
    assert rx.fuse("sqrt(relu(x))").backward(1, x, device=anywhere)["x"].tolist() == [0, 0.25]


def test_beside_a_short_float_a_number_stays_float32(vulkan):
    assert_like_cpu(vulkan, rx.div, np.float16([3000]), 131072.0)


@pytest.mark.parametrize("device", ["gpu", "opengl"])
def test_no_compiler_folds_constants_or_a_repeated_operand(device):
    require_device(device)
    f = rx.fuse("a / 0 if n < 1 else a * 0 if n < 2 else a + 0 if n < 3 else a - a")
    assert_like_cpu(device, f, np.float32(SPECIAL), np.arange(4, dtype=np.float32)[:, None])


@pytest.mark.parametrize("anywhere", ["gpu", "opengl", "oneapi", "metal"], indirect=True)
def test_a_gradient_is_summed_as_it_is_computed(anywhere):
    f = rx.fuse("relu(a * b) + c")
    a, b, dy = whole_numbers((70, 9)), whole_numbers(9), whole_numbers((70, 9))[::-1]

    def gradient(**on):
        return f.backward(dy, a, b, 2, wrt="b", **on)["b"]

    first, *_ = assert_like_cpu(anywhere, gradient, **SMALL)
    assert (first.shape, first.term.program.label) == ("reduce", f"backward of '{f.text}'")


def test_large_arrays_take_the_wide_kernel(cuda_as_cpp):
    f, x = rx.fuse("gelu(x + bias) * s if keep else x"), hard_values((64, 64), 0).clip(-9, 9)
    operands = (x.astype(np.float16), x[1].astype(np.float16), 1e-3, x.T > 0)
    [kernel] = assert_like_cpu(cuda_as_cpp, f, *operands)
    assert kernel.wide.lanes == 8


@pytest.mark.parametrize(
    ("shapes", "axis"),
    [
        (((5, 131), (131,)), -1),
        (((131, 5), (131, 1)), None),
        (((67, 1, 3), (2, 1)), (0, 2)),
        (((2, 1) * 4, (1, 3) * 4), (0, 3, 6)),
        (((3, 1), (3, 0)), 1),
        (((3, 1), (1,)), 1),
        (((1031,), (1031,)), 0),
    ],
)
def test_reductions_in_any_buffers(cuda_as_cpp, shapes, axis):
    f = rx.fuse(f"reduce_sum(abs(a - b), axis={axis})")
    a, b = whole_numbers(shapes[0]), whole_numbers(shapes[1], np.int8)[..., ::-1]
    for limits in ({}, SMALL, {"buffer_bytes": 168}):
        assert_like_cpu(cuda_as_cpp, f, a, b, **limits)


def test_a_reduction_has_no_full_size_temporary(cuda_as_cpp):
    f, host = rx.fuse("reduce_sum(abs(a - b))"), whole_numbers((256, 256))
    a, allocator = rx.to_device(host, cuda_as_cpp), gpu_of(cuda_as_cpp).allocator
    with kernels_launched(cuda_as_cpp) as launched:
        ulp.assert_same(f(a, 3).numpy(), f(host, 3))
    assert launched[0].wide and 0 < allocator.idle_bytes <= host.nbytes // 32


@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        ("reduce_sum(a * 50 + b)", "int8"),
        ("reduce_sum(a * b, dtype='float64')", "float32"),
        ("a * a < b", "int64"),
    ],
)
def test_values_and_results_in_other_dtypes(cuda_as_cpp, text, dtype):
    a = whole_numbers(128, dtype)
    assert_like_cpu(cuda_as_cpp, rx.fuse(text), a, a[::-1], **ALWAYS_WIDE)


def test_backward_through_a_reduction_stays_on_the_device(cuda_as_cpp):
    f, x = rx.fuse("reduce_max(x * x, axis=1)"), whole_numbers((5, 70))
    given = [rx.to_device(each, cuda_as_cpp) for each in (x[:, 0], x)]
    ulp.assert_same(f.backward(*given)["x"].numpy(), f.backward(x[:, 0], x)["x"])


def sum_of(count):
    return rx.fuse(" + ".join(f"x{index}" for index in range(count)))


@pytest.mark.parametrize("device", ["opengl", "oneapi"])
def test_too_many_arrays_name_the_devices_own_limit(device):
    require_device(device)
    limits, x = gpu_of(device).driver.limits, whole_numbers(5)
    with pytest.raises(rx.DeviceError, match=f"on {device}, a kernel") as caught:
        sum_of(24)(*[x] * 24, device=device)
    named = (f"at most {limits.buffers} buffers", f"at most {limits.argument_bytes} bytes")
    assert any(limit in str(caught.value) for limit in named)


def test_as_many_arrays_as_fit_and_any_scalars(vulkan):
    operands = [whole_numbers(5) + index for index in range(5)] + [1, 2]
    assert_like_cpu(vulkan, sum_of(7), *operands, buffers=6)
    with pytest.raises(rx.DeviceError, match=r"at most 5 buffers.* 6: 5 for input arrays"):
        assert_like_cpu(vulkan, sum_of(7), *operands, buffers=5)


def test_long_loops_stay_within_what_mesa_allows(vulkan):
    loop = "n = x\nfor i in range(1024):\n  n = rounded(abs(n - 1))\nn + 1"
    rx.define("slow", formula="nan", kernel=loop)
    x = np.full((64, 3), 2000, np.float32)
    assert_like_cpu(vulkan, rx.fuse("reduce_sum(slow(x) + slow(x + 1), 0)"), x, **ALWAYS_WIDE)
    with pytest.raises(rx.DeviceError, match="cut short after 65535 loop trips"):
        rx.fuse("x = y\n" + "x = slow(x)\n" * 64 + "x")(x, device=vulkan)


def test_nvrtc_compiles_them():
    require_compiler(nvrtc)
    halved, x = rx.define("halved", **OWN_OP), np.ones((64, 64), np.float16)
    with host_emulation.compile_only("cuda"), kernels_launched("cuda") as launched:
        rx.fuse("reduce_sum(halved(a) * b, 0)")(x, 2, device="cuda")
        halved(x[0], device="cuda")
    assert [(k.shape, bool(k.wide)) for k in launched] == [("reduce", True), ("map", True)]


def test_hiprtc_compiles_them():
    require_compiler(hiprtc)
    rx.define("halved", **OWN_OP)
    with host_emulation.compile_only("rocm"), kernels_launched("rocm") as launched:
        rx.fuse("reduce_sum(halved(a) * b, 0)")(np.ones((64, 64), "f2"), 2, device="rocm")
    assert [kernel.wide.lanes for kernel in launched] == [8]
