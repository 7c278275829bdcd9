"""A repeated call on DeviceArrays skips its checks, and must behave as if it did not."""

import gc
import weakref

import numpy as np
import pytest

import rlxops as rx
from rlxops_backends.kernels.storage import guard_bytes
from support.devices import limited, require_device

DEVICE = "opengl"
X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def x():
    """On the device, and multiplied by 2 before."""
    require_device(DEVICE)
    array = rx.to_device(X, DEVICE)
    rx.mul(array, 2)
    return array


def test_a_repeat_is_not_bound_again_and_takes_the_new_arrays(x, monkeypatch):
    other, out = rx.to_device(X + 5, DEVICE), rx.mul(x, 2)
    rx.mul(x, 2, out=out), rx.reduce_sum(x, 1)
    monkeypatch.delattr("rlxops._binding.bind.bound_from")
    assert np.array_equal(rx.mul(other, 2).numpy(), 2 * X + 10)
    assert np.array_equal(rx.reduce_sum(other, 1).numpy(), [9, 18])
    assert rx.mul(other, 2, out=other) is other
    assert np.array_equal(other.numpy(), 2 * X + 10) and np.array_equal(out.numpy(), 2 * X)


def test_results_that_are_kept_have_memory_of_their_own(x):
    kept, step = [], x
    for turn in range(9):
        step = rx.add(rx.add(step, 1), 1)
        kept += [step] * (turn % 2)
    assert [each.numpy()[0, 0] for each in kept] == [1, 5, 9, 13]


def test_an_out_may_be_an_input_in_one_repeat_and_not_in_the_next(x):
    out = rx.to_device(X, DEVICE)
    for source in (x, out, out, x, out):
        want = 3 * source.numpy()
        assert np.array_equal(rx.mul(source, 3, out=out).numpy(), want)
    assert np.array_equal(x.numpy(), X)


def test_a_repeat_may_have_two_results(x):
    row = rx.to_device(X[0], DEVICE)
    for scale in (1, 2, 3):
        da, db = rx.binary_backward("mul", x, row, rx.mul(x, scale))
        assert np.array_equal(da.numpy(), X[0] * X * scale)
        assert np.array_equal(db.numpy(), (X * X * scale).sum(0))


def test_a_repeat_follows_new_limits_and_guards(x):
    rx.mul(x, 2), rx.mul(x, 2)
    with guard_bytes():
        assert rx.mul(x, 2).storage.lead
    assert not rx.mul(x, 2).storage.lead
    with limited(DEVICE, buffer_bytes=144):
        for _ in range(3):
            doubled = rx.mul(x, 2)
            assert len(doubled.storage.blocks) == 2
            assert np.array_equal(doubled.numpy(), 2 * X)


def test_a_call_that_is_only_alike_is_checked(x):
    assert np.array_equal(rx.mul(x, 3).numpy(), 3 * X)
    assert np.array_equal(rx.mul(2, x).numpy(), 2 * X)
    assert rx.mul(rx.to_device(X, "cpu"), 2).device.label == "cpu"
    with pytest.raises(rx.MixedDevicesError, match="names cpu"):
        rx.mul(x, 2, device="cpu")
    with pytest.raises(rx.MixedDevicesError, match="on the host"):
        rx.mul(x, 2, out=X.copy())
    with pytest.raises(rx.ShapeError, match="out has shape"):
        rx.mul(x, 2, out=rx.to_device(X.T, DEVICE))


def test_the_environment_is_read_again(x, monkeypatch, capfd):
    monkeypatch.setenv("RLX_DISPATCH_REPORT", "1")
    rx.mul(x, 2)
    assert f"device={DEVICE} kernel=binary op=mul" in capfd.readouterr().err
    monkeypatch.setenv("RLX_DEVICES", "cpu")
    with pytest.raises(rx.DeviceUnavailableError, match="not on the allow-list"):
        rx.mul(x, 2)


def test_no_array_is_kept_alive(x):
    array = rx.to_device(np.ones(7, np.float32), DEVICE)
    alive = weakref.ref(array)
    rx.mul(array, array), rx.mul(array, array)
    del array
    gc.collect()
    assert alive() is None
