"""A repeated call skips its checks, so it must not be mistaken for one that is only alike."""

import concurrent.futures
import gc
import weakref

import numpy as np
import pytest

import rlxops as rx

X = np.arange(-12, 12, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize("dtype", ["float32", ">f8", "float16", "int8", "bool"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: rx.reduce_sum(x, 1),
        lambda x: rx.reduce_max(x, (0, 2), keepdims=True),
        lambda x: rx.reduce_mean(x),
        lambda x: rx.reduce_sum(x[:0], 0),
        lambda x: rx.pool_max(x, [2], 1, 1),
        lambda x: rx.mul(x, 3),
        lambda x: rx.lt(x[0, 0], x),
        lambda x: rx.unary_backward("gelu", x, 2.0),
    ],
)
def test_a_repeat_on_other_data_gives_what_the_checked_way_does(call, dtype):
    call(X.astype(dtype))
    other = (X[::-1] * 3 % 7).astype(dtype, order="C")
    repeated, checked = call(other), call(np.repeat(other, 2, -1)[..., ::2])
    assert (repeated.dtype, repeated.shape) == (checked.dtype, checked.shape)
    assert repeated.tobytes() == checked.tobytes()


def test_equal_numbers_of_other_types_or_signs_are_other_calls():
    whole = np.ones(3, np.int8)
    assert [rx.mul(whole, n).dtype for n in (1, 1.0, 1)] == [np.int8, np.float64, np.int8]
    assert [np.signbit(rx.mul(whole, zero)[0]) for zero in (0.0, -0.0)] == [False, True]
    rx.reduce_sum(X, 1)
    for axis in (True, 1.0):
        with pytest.raises(rx.ArgumentError, match="whole numbers"):
            rx.reduce_sum(X, axis)


def test_an_option_that_changes_is_read_again():
    class Axis:
        value = 0

        def __index__(self):
            return self.value

    axis = Axis()
    assert rx.reduce_sum(X, axis).shape == (3, 4)
    axis.value = 2
    assert rx.reduce_sum(X, axis).shape == (2, 3)


def test_a_repeat_reads_the_environment_again(monkeypatch, capfd):
    rx.reduce_sum(X, 1), rx.reduce_sum(X, 1)
    monkeypatch.setenv("RLX_DISPATCH_REPORT", "1")
    rx.reduce_sum(X, 1)
    assert "device=cpu kernel=reduce op=sum" in capfd.readouterr().err


def test_a_number_outlives_the_call_that_converted_it():
    rx.mul(X, 7.5)
    gc.collect()
    litter = [np.full((), -1, np.float32) for _ in range(100)]
    assert np.array_equal(rx.mul(X, 7.5), X * 7.5), len(litter)


def test_no_array_is_kept_alive():
    x = np.ones((5, 7))
    alive = weakref.ref(x)
    rx.reduce_min(x, 0), rx.reduce_min(x, 0)
    del x
    gc.collect()
    assert alive() is None


def test_threads_share_a_plan_but_not_their_data():
    arrays = [np.full((64, 64), n, np.float32) for n in range(400)]
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        totals = list(threads.map(rx.reduce_sum, arrays))
    assert totals == [n * 4096 for n in range(400)]
