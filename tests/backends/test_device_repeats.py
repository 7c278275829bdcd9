"""A repeated call on DeviceArrays skips its checks, and must behave as if it did not."""

import gc
import weakref

import numpy as np
import pytest

import rlxops as rx
from rlxops import _dispatch, _probing
from support.devices import require_device

DEVICE = "opengl"
X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def x():
    """On the device, and multiplied by 2 before."""
    require_device(DEVICE)
    array = rx.to_device(X, DEVICE)
    rx.mul(array, 2)
    return array


def test_a_repeat_is_not_dispatched_and_takes_the_new_arrays(x, monkeypatch):
    other, out = rx.to_device(X + 5, DEVICE), rx.mul(x, 2)
    rx.mul(x, 2, out=out), rx.reduce_sum(x, 1)
    monkeypatch.delattr(_dispatch, "run")
    assert np.array_equal(rx.mul(other, 2).numpy(), 2 * X + 10)
    assert np.array_equal(rx.reduce_sum(other, 1).numpy(), [9, 18])
    assert rx.mul(other, 2, out=other) is other
    assert np.array_equal(other.numpy(), 2 * X + 10) and np.array_equal(out.numpy(), 2 * X)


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


def test_another_adapter_is_checked_again(x, monkeypatch):
    poorer = rx.describe_device(DEVICE)._replace(dtypes=frozenset({"int32"}))
    monkeypatch.setitem(_probing.probed, x.device.kind, [poorer])
    with pytest.raises(rx.DTypeError, match="has no float32"):
        rx.mul(x, 2)


def test_no_array_is_kept_alive(x):
    array = rx.to_device(np.ones(7, np.float32), DEVICE)
    alive = weakref.ref(array)
    rx.mul(array, array), rx.mul(array, array)
    del array
    gc.collect()
    assert alive() is None
