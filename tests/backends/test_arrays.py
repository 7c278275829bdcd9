"""Arrays that stay on a device."""

import concurrent.futures

import numpy as np
import pytest

import rlxops as rx
from support import ulp
from support.devices import gpu_of, limited, require_device
from support.processes import run_python

X = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)


def test_a_chain_neither_copies_nor_waits(device, monkeypatch):
    x, driver = rx.to_device(X, device), gpu_of(device).driver
    with monkeypatch.context() as patch:
        for name in ("read", "write", "synchronize"):
            patch.setattr(driver, name, lambda *_, name=name: pytest.fail(f"it called {name}"))
        y = rx.reduce_sum(rx.add(rx.relu(x), 2), axis=0)
    assert (type(y), y.shape, y.dtype, y.device) == (rx.DeviceArray, (4,), X.dtype, x.device)
    rx.synchronize(device)
    ulp.assert_same(y.numpy(), (np.maximum(X, 0) + 2).sum(axis=0))


def test_a_long_queue_keeps_its_order(device):
    x = rx.to_device(X, device)
    for step in range(300):
        x = rx.add(x, step)
    ulp.assert_same(x.numpy(), X + sum(range(300)))


@pytest.mark.parametrize(
    "array",
    [X.T, X[::-1, ::2], X.astype(">f4"), X[0, 0], X[:0], X.ravel()[:7] > 0, X[:, :1].astype("f2")],
    ids=["transposed", "strided", "big-endian", "0-d", "empty", "odd bools", "odd halves"],
)
def test_any_layout_comes_back(device, array):
    native = np.asarray(array).astype(array.dtype.newbyteorder("="))
    ulp.assert_same(rx.to_device(array, device).numpy(), native)


def test_out_may_be_an_input(device):
    x, out = rx.to_device(X, device), rx.to_device(X * 0, device)
    assert rx.neg(x, out=out) is out
    assert rx.add(x, x, out=x) is x
    ulp.assert_same(out.numpy(), -X)
    ulp.assert_same(x.numpy(), 2 * X)


def test_a_host_out_may_be_strided(vulkan):
    out = np.zeros((4, 3), np.float32)
    rx.neg(X, out=out.T, device=vulkan)
    ulp.assert_same(out, -X.T)


def test_mixing_devices_is_an_error(vulkan):
    require_device("opengl")
    x, y = rx.to_device(X, vulkan), rx.to_device(X, "opengl")
    for call in (lambda: rx.add(x, y), lambda: rx.add(x, X), lambda: rx.neg(x, device="opengl")):
        with pytest.raises(rx.MixedDevicesError, match="vulkan"):
            call()
    ulp.assert_same(rx.add(rx.to_device(x, "opengl"), y).numpy(), 2 * X)


def test_a_dtype_that_it_lacks_is_an_error(device):
    with pytest.raises(rx.DTypeError, match=f"{device} has no float64"):
        rx.relu(X.astype(np.float64), device=device)
    whole = X.astype(np.int32)
    with pytest.raises(rx.DTypeError, match=r"no int64.*dtype="):
        rx.reduce_sum(whole, device=device)
    assert rx.reduce_sum(whole, dtype="int32", device=device) == -6


def used_bytes(gpu):
    # The last block to come back waits for the next call.
    gpu.locked(gpu.allocator.collect)
    return gpu.allocator.used_bytes


def test_memory_past_the_pool_goes_back_to_the_driver_at_once(cuda_as_cpp, monkeypatch):
    gpu, freed = gpu_of(cuda_as_cpp), []
    monkeypatch.setattr(gpu.allocator, "_pool_bytes", 1000)
    monkeypatch.setattr(gpu.driver, "free", freed.append)
    x = rx.to_device(np.zeros(251, np.float32), cuda_as_cpp)
    del x
    assert len(freed) == 1


def test_memory_is_freed_with_the_array_and_used_again(device, monkeypatch):
    gpu = gpu_of(device)
    before, x = used_bytes(gpu), rx.to_device(np.zeros(50_000, np.float32), device)
    assert used_bytes(gpu) >= before + 200_000
    del x
    assert used_bytes(gpu) == before
    monkeypatch.setattr(gpu.driver, "allocate", lambda _: pytest.fail("it allocated anew"))
    assert rx.to_device(np.ones(49_999, np.float32), device).numpy().all()


def test_the_pool_is_bounded_and_freeing_spares_waiting_work(device):
    printed = run_python(
        f"""
        from rlxops.core.sessions import sessions
        x = rx.to_device(np.ones(1 << 19, np.float32), "{device}")
        for _ in range(8):
            x = rx.add(x, 1)
        [gpu] = [each.gpu for each in sessions.values()]
        print(gpu.allocator.idle_bytes, set(x.numpy().tolist()))
        rx.add(x, 1)
        """,
        RLX_DEVICE_POOL_MIB="1",
    )
    assert printed == "0 {9.0}"


def test_out_of_memory_leaves_the_device_usable(device):
    column = rx.to_device(np.ones((1 << 20, 1), np.float32), device)
    row = rx.to_device(np.ones(1 << 20, np.float32), device)
    with pytest.raises(MemoryError, match="cannot allocate 4,398,046,511,104 bytes") as caught:
        rx.add(column, row)
    assert isinstance(caught.value, rx.Error)
    assert rx.add(row, row).numpy()[-1] == 2


def test_idle_memory_is_given_up_before_an_allocation_fails(cuda_as_cpp, monkeypatch):
    gpu = gpu_of(cuda_as_cpp)
    allocate, allocator = gpu.driver.allocate, gpu.allocator

    def refusing(size):
        if allocator.used_bytes + allocator.idle_bytes + size > 100_000:
            raise rx.OutOfMemoryError("the driver is full")
        return allocate(size)

    monkeypatch.setattr(gpu.driver, "allocate", refusing)
    for size in (60_000, 80_000):
        assert rx.to_device(np.ones(size, np.int8), cuda_as_cpp).numpy().all()
    before = used_bytes(gpu)
    with limited(cuda_as_cpp, buffer_bytes=30_000), pytest.raises(MemoryError, match="full"):
        rx.to_device(np.ones(200_000, np.int8), cuda_as_cpp)
    assert used_bytes(gpu) == before


def test_threads_share_a_device(device):
    def work(start):
        x = rx.to_device(X + start, device)
        for _ in range(20):
            x = rx.add(x, 1)
        return x.numpy()

    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        for start, result in enumerate(pool.map(work, range(12))):
            ulp.assert_same(result, X + start + 20)


def test_use_after_fork_is_an_error(device):
    printed = run_python(
        f"""
        x = rx.neg(rx.to_device(np.ones(3, np.float32), "{device}"))
        if (child := os.fork()) == 0:
            for use in (x.numpy, lambda: rx.neg(x), lambda: rx.to_device(np.float32(1), "gpu")):
                try:
                    use()
                except rx.DeviceUnavailableError as error:
                    print("forked" in str(error), flush=True)
            del x
            rx.synchronize()
            print(rx.neg([2.0]), flush=True)
            os._exit(0)
        print(os.waitpid(child, 0)[1], x.numpy())
        """
    )
    assert printed.splitlines() == ["True", "True", "True", "[-2.]", "0 [-1. -1. -1.]"]


def test_auto_passes_over_software_drivers(device):
    assert not rx.describe_device(rx.pick_auto_device()).is_software
    assert rx.resolve_device(device).kind == rx.parse_device(device)


def test_webgpu_runs_and_directx_is_only_direct3d():
    require_device("webgpu")
    ulp.assert_same(rx.neg(X, device="webgpu"), -X)
    with pytest.raises(rx.DeviceUnavailableError, match="Direct3D 12"):
        rx.neg(X, device="directx")


@pytest.mark.parametrize(
    ("device", "module", "extra"),
    [
        ("gpu", "wgpu", "wgpu"),
        ("opengl", "moderngl", "opengl"),
        ("oneapi", "pyopencl", "oneapi"),
        ("cuda", "cuda.bindings.driver", "cuda"),
        ("mlx", "mlx.core", "mlx"),
        ("tpu", "jax", "tpu"),
    ],
)
def test_a_missing_binding_names_its_extra(device, module, extra):
    printed = run_python(
        f"""
        import sys
        sys.modules["{module}"] = None
        try:
            rx.resolve_device("{device}")
        except rx.DeviceUnavailableError as error:
            print(error)
        """
    )
    assert f"its extra '{extra}'" in printed
