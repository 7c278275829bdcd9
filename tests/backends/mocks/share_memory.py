"""Shares GPU memory with a made-up library, over a mock that counts unordered accesses.

Run as `share_memory.py DEVICE MOCK_LIBRARY DRIVER_RELEASE`. It prints each check that holds.
"""

import contextlib
import ctypes
import sys
import weakref
from types import SimpleNamespace
from unittest.mock import patch

import images
import ml_dtypes
import numpy as np

import rlxops as rx
from rlxops._interop import dlpack
from rlxops.core.sessions import session_for
from rlxops_backends.kernels import storage

LABEL, RELEASE = sys.argv[1], int(sys.argv[3])
DEVICE, ON_DEVICE, THEIR_STREAM, OTHER_STREAM = (
    f"{LABEL}:1",
    (2 if LABEL == "cuda" else 10, 1),
    5,
    6,
)
OUR_STREAM, NO_STREAM = (1, 0) if LABEL == "cuda" else (0, 1)
# Only this can order all streams of a device with no wait on the host.
NO_WAITS = {"host_waits": 0} if LABEL == "cuda" and RELEASE >= 12050 else {}
X = np.arange(-20, 20, dtype=np.float32).reshape(5, 8)

mock = ctypes.CDLL(sys.argv[2])
mock.mock_allocate.restype = ctypes.c_void_p
ctypes.c_int.in_dll(mock, "mock_release").value = RELEASE
images.install(LABEL)


def counter(name):
    return ctypes.c_int.in_dll(mock, f"mock_{name}")


@contextlib.contextmanager
def counting(**expected):
    before = {name: counter(name).value for name in expected}
    yield
    assert {name: counter(name).value - before[name] for name in expected} == expected


@contextlib.contextmanager
def refused(kind, text):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


class Foreign:
    """An array of a library that works on its own stream. The mock's memory is the host's."""

    def __init__(self, view):
        self.view = view

    @classmethod
    def of(cls, values):
        address = mock.mock_allocate(values.nbytes)
        array = cls(dlpack.Memory(address, values.shape, values.dtype, None, None).view())
        array.use(writes=True)[...] = values
        return array

    @classmethod
    def from_dlpack(cls, array, stream=THEIR_STREAM):
        assert array.__dlpack_device__() == ON_DEVICE
        return cls(dlpack.read(array, "array", stream).view())

    def use(self, writes=False, stream=THEIR_STREAM):
        mock.mock_touch(stream, ctypes.c_void_p(self.view.ctypes.data), writes)
        return self.view

    def __dlpack_device__(self):
        return ON_DEVICE

    def __dlpack__(self, stream, max_version):
        assert stream != NO_STREAM
        mock.mock_order(THEIR_STREAM, stream)
        return dlpack.capsule(self.view, ON_DEVICE, max_version, False)


def check_the_mock_sees_a_missing_order():
    unordered = Foreign.from_dlpack(rx.to_device(X, DEVICE) + 1, stream=-1)
    with counting(races=1):
        unordered.use()
    counter("races").value = 0


def check_a_round_trip_neither_copies_nor_waits():
    x = Foreign.of(X)
    with counting(**NO_WAITS, copies=0):
        y = rx.mul(x, x)
        assert (type(y), str(y.device)) == (rx.DeviceArray, DEVICE)
        for stream in (THEIR_STREAM, OTHER_STREAM, OUR_STREAM):
            assert np.array_equal(Foreign.from_dlpack(y, stream).use(stream=stream), X * X)


def check_an_input_may_be_overwritten_at_once():
    for stream in (THEIR_STREAM, OTHER_STREAM):
        x = Foreign.of(X)
        with counting(**NO_WAITS):
            rx.add(x, 1)
        x.use(writes=True, stream=stream)


def check_an_input_lives_until_its_work_is_done():
    x = Foreign.of(X)
    alive = weakref.ref(x.view)
    y = rx.add(x, 1)
    del x
    y += 1
    assert alive() is not None or not NO_WAITS
    rx.synchronize()
    assert alive() is None


def check_freeing_a_result_lets_go_of_a_borrowed_input():
    theirs = Foreign.of(X)
    alive, result = weakref.ref(theirs.view), rx.add(theirs, 1.0)
    del theirs
    assert alive() is not None or not NO_WAITS
    result.storage.gpu.driver.synchronize()
    del result
    assert alive() is None


def check_a_lent_block_is_reused_only_after_its_consumers():
    ours = rx.to_device(np.ones(3000, np.float32), DEVICE)
    theirs = Foreign.from_dlpack(ours + 1)
    address = theirs.use().ctypes.data
    assert Foreign.from_dlpack(kept := ours + 2).view.ctypes.data != address
    mock.mock_order(THEIR_STREAM, OTHER_STREAM)
    theirs.use(writes=True, stream=OTHER_STREAM)
    del theirs
    with counting(**NO_WAITS):
        assert Foreign.from_dlpack(kept + 1).view.ctypes.data == address


def check_a_lent_block_is_freed_only_after_its_consumers():
    allocator = session_for(rx.resolve_device(DEVICE)).gpu.allocator
    with patch.object(allocator, "_pool_bytes", 0):
        Foreign.from_dlpack(rx.to_device(X, DEVICE)).use()
        assert allocator.idle_bytes == 0


def check_an_exported_array_is_updated_where_it_is():
    ours = rx.to_device(X, DEVICE)
    theirs = Foreign.from_dlpack(ours)
    ours *= 2
    assert np.array_equal(theirs.view, 2 * X)


def check_out_is_written_before_its_owner_goes_on():
    x, out = Foreign.of(X), Foreign.of(X * 0)
    with counting(copies=0):
        assert rx.add(x, 1, out=out) is out
    assert np.array_equal(out.use(), X + 1)
    assert rx.mul(x, x, out=x) is x
    assert np.array_equal(x.use(), X * X)


def check_out_may_overlap_an_input():
    flat = Foreign.of(X.ravel()).view
    rx.add(Foreign(flat[:-1]), 100, out=Foreign(flat[1:]))
    assert np.array_equal(flat[1:], X.ravel()[:-1] + 100)
    part = Foreign(flat[:4])
    with refused(rx.ArgumentError, "overlap"):
        rx.binary_backward("mul", part, part, part, out=(Foreign(flat[8:12]), Foreign(flat[9:13])))


def check_views_that_start_and_end_inside_a_word():
    for dtype in (np.float16, ml_dtypes.bfloat16):
        values = X.ravel().astype(dtype)
        x, out = Foreign.of(values), Foreign.of(values)
        expected = values.copy()
        expected[3:9] = values[5:11] * 2
        rx.add(Foreign(x.view[5:11]), Foreign(x.view[5:11]), out=Foreign(out.view[3:9]))
        assert np.array_equal(out.use(), expected)
        assert rx.reduce_sum(Foreign(x.view[17:22])).numpy() == -5
    bools = Foreign.of(np.zeros(12, bool))
    rx.lt(Foreign.of(X[0, :6]), 0, out=Foreign(bools.view[1:7]))
    assert bools.use().tolist() == [False, *[True] * 6, *[False] * 5]


def check_vectors_keep_to_a_view():
    for start, to in ((1, 1), (4, 4), (3, 2)):
        x, out, expected = Foreign.of(X.ravel()), Foreign.of(X.ravel()), X.flatten()
        expected[to : to + 30] = expected[start : start + 30] + 100
        rx.add(Foreign(x.view[start : start + 30]), 100, out=Foreign(out.view[to : to + 30]))
        assert np.array_equal(out.use(), expected)


def check_strided_inputs_are_not_copied():
    x = Foreign.of(X)
    with counting(copies=0):
        results = rx.neg(Foreign(x.view.T)), rx.to_device(Foreign(x.view[1:, ::3]), DEVICE)
    assert np.array_equal(results[0].numpy(), -X.T)
    assert np.array_equal(results[1].numpy(), X[1:, ::3])
    assert np.array_equal(rx.to_device(Foreign(x.view.T), "cpu").numpy(), X.T)


def check_an_array_of_many_segments_has_one_address():
    with patch.object(storage, "_MOST_ELEMENTS", 16):
        x = Foreign(Foreign.of(X).view.ravel()[1:])
        y = rx.add(x, 1)
        assert len(y.storage.blocks) == 3
        assert np.array_equal(Foreign.from_dlpack(y).use(), x.view + 1)
        assert rx.reduce_sum(x).numpy() == x.view.sum()
        assert np.array_equal(rx.add(y, 1, out=x).use(), X.ravel()[1:] + 2)


def check_copies_on_request():
    x = Foreign(Foreign.of(X).view[1:, :].ravel()[1:])
    ours, expected = rx.to_device(x, DEVICE), x.view.copy()
    assert np.array_equal(rx.to_device(x, "cpu").numpy(), expected)
    x.use(writes=True)[...] = 0
    capsule = ours.__dlpack__(stream=THEIR_STREAM, max_version=(1, 0), copy=True)
    ours *= 0
    copy = dlpack.read(SimpleNamespace(__dlpack__=lambda **_: capsule), "copy", THEIR_STREAM)
    assert np.array_equal(Foreign(copy.view()).use(), expected)
    host = ours.__dlpack__(max_version=(1, 0), dl_device=(1, 0))
    assert not np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: host)).any()


def check_refusals():
    x, ours = Foreign.of(X), rx.to_device(X, DEVICE)
    with refused(rx.ArgumentError, f"out is on {DEVICE} and not contiguous"):
        rx.neg(ours, out=Foreign(x.view.reshape(8, 5).T))
    with refused(rx.ArgumentError, f"x is on {DEVICE} and has a negative stride"):
        rx.neg(Foreign(x.view[::-1]))
    with refused(rx.ArgumentError, "not aligned"):
        rx.neg(Foreign(x.view.ravel().view(np.uint8)[1:5].view(np.float32)))
    with refused(rx.MixedDevicesError, "on the host"):
        rx.add(x, X)
    x.view.flags.writeable = False
    with refused(rx.ArgumentError, "read-only"):
        rx.neg(ours, out=x)
    with refused(rx.ArgumentError, f"{OUR_STREAM} for the"):
        ours.__dlpack__(stream=NO_STREAM)
    with refused(BufferError, "only by a copy"):
        ours.__dlpack__(dl_device=(1, 0), copy=False)
    with refused(BufferError, "(2, 0)"):
        ours.__dlpack__(dl_device=(2, 0))


rx.to_device(X, DEVICE)
for name, check in list(globals().items()):
    if name.startswith("check_"):
        with counting(races=0, events=0):
            check()
            rx.synchronize()
        print(name)
assert mock.mock_current() == 0
