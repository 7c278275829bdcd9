"""DLPack on the CPU, in and out. The CUDA side runs over a mock, with the hardware drivers."""

import weakref

import ml_dtypes
import numpy as np
import pytest
import torch

import rlxops as rx
from rlxops._interop.dlpack_import import Borrower
from rlxops.base.dtypes import NAMES
from support import ulp
from support.devices import require_device

X = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)


class Producer:
    """Offers DLPack and nothing else."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("kind", [Producer, OldProducer])
@pytest.mark.parametrize(
    "array",
    [X, X.T, X[::-1, 1::2], X[1, 1, ...], X[:0], X > 0, X.astype("u8"), X.astype("f2")],
    ids=["dense", "transposed", "strided", "0-d", "empty", "bool", "uint64", "float16"],
)
def test_a_producer_is_read_where_it_lies(kind, array):
    ulp.assert_same(rx.max(kind(array), array), array)
    borrowed = Borrower().borrow(kind(array), "x")
    assert not array.size or borrowed.__array_interface__["data"][0] == array.ctypes.data


def test_bfloat16_comes_in():
    result = rx.neg(Producer(torch.from_numpy(X).bfloat16()))
    ulp.assert_same(result, (-X).astype(ml_dtypes.bfloat16))


def test_the_producer_is_let_go_after_the_call():
    array = X.copy()
    alive = weakref.ref(array)
    result = rx.reduce_max(Producer(array), axis=())
    del array
    assert alive() is None
    ulp.assert_same(result, X)


def test_a_producer_is_an_out():
    out, pair = Producer(X.copy().T), (Producer(X.copy()), Producer(X.copy()))
    assert rx.neg(out, out=out) is out
    ulp.assert_same(out.array, -X.T)
    assert rx.binary_backward("mul", X, X + 1, X, out=list(pair)) == pair
    ulp.assert_same(pair[1].array, X * X)
    held = rx.to_device(X, "cpu")
    with pytest.raises(rx.ArgumentError, match="overlap"):
        rx.binary_backward("mul", X, X, X, out=(held, Producer(held)))


def test_what_may_not_be_written_is_only_an_input():
    frozen = X.copy()
    frozen.flags.writeable = False
    for out in (Producer(frozen), OldProducer(X.copy())):
        with pytest.raises(rx.ArgumentError, match="out is read-only"):
            rx.neg(X, out=out)
        ulp.assert_same(rx.neg(out), -X)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (Producer(X, (7, 0)), "it is on Vulkan, not on the CPU, CUDA or ROCm"),
        (Producer(X, (99, 0)), "DLPack device type 99"),
        (Producer(X.astype(np.complex64)), "x has dtype complex64"),
        (Producer(torch.zeros(2, dtype=torch.float8_e5m2)), "x has dtype float8"),
        (Producer(X.astype(">f4")), "a Producer, cannot be used through DLPack: .*byte order"),
    ],
)
def test_refusals_name_their_cause(value, message):
    with pytest.raises(rx.DTypeError, match=message):
        rx.neg(value)


def test_cuda_memory_without_cuda_is_an_error(machine):
    machine.set(RLX_DEVICES="cpu")
    with pytest.raises(rx.DeviceUnavailableError, match="cuda"):
        rx.neg(Producer(X, (2, 0)))


@pytest.mark.parametrize("device", [(1, 0), (2, 0), (10, 0)])
def test_what_dlpack_cannot_bring_may_offer_itself_to_numpy(machine, device):
    class Sharded(Producer):
        def __array__(self, dtype=None, copy=None):
            return X

    machine.set(RLX_DEVICES="cpu")
    ulp.assert_same(rx.neg(Sharded(X.astype(">f4"), device)), -X)


def test_to_device_copies_a_producer():
    array = X.copy()
    held = rx.to_device(Producer(array), "cpu")
    array[...] = 0
    ulp.assert_same(held.numpy(), X)


@pytest.mark.parametrize("dtype", NAMES)
def test_an_export_shares_memory_and_outlives_its_array(dtype):
    held = rx.to_device(np.ones((2, 3), dtype).T, "cpu")
    tensor = torch.from_dlpack(held)
    assert (tensor.dtype, tensor.data_ptr()) == (getattr(torch, dtype), held.storage.ctypes.data)
    held *= held != held
    del held
    assert tensor.tolist() == [[0, 0]] * 3


def test_export_options():
    held = rx.to_device(X, "cpu")
    assert held.__dlpack_device__() == (1, 0)
    assert '"dltensor"' in repr(held.__dlpack__())
    assert '"dltensor_versioned"' in repr(held.__dlpack__(max_version=(1, 3)))
    assert np.shares_memory(np.from_dlpack(held, device="cpu", copy=False), held.storage)
    assert not np.shares_memory(np.from_dlpack(held, copy=True), held.storage)
    with pytest.raises(rx.ArgumentError, match="no streams"):
        held.__dlpack__(stream=1)
    with pytest.raises(rx.ExportError, match=r"cannot go to the DLPack device \(2, 0\)"):
        held.__dlpack__(dl_device=(2, 0))


def test_other_devices_do_not_export():
    require_device("vulkan")
    held = rx.to_device(X, "vulkan")
    for export in (held.__dlpack__, held.__dlpack_device__):
        with pytest.raises(BufferError, match="vulkan has no DLPack export"):
            export()
