"""The compiled front repeats what `bind` decided, and must never be told apart from it."""

import gc
import os
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlxops as rx
from rlxops._api import entry
from rlxops._binding import front
from support.caches import forget_calls
from support.processes import run_python

X = np.arange(-12, 12, dtype=np.float32).reshape(4, 6)
CHAIN, STEP = rx.fuse("silu(a) * b + a"), rx.fuse("x * (1 - k), x + k ** 2")
CALLS = [
    rx.add,
    rx.pow,
    rx.lt,
    CHAIN,
    STEP,
    rx.fuse("reduce_sum(a * b, axis=-1), a - b"),
    lambda a, b: rx.binary_backward("div", a, b, 1),
    lambda a, b: tuple(CHAIN.backward(2.0, a, b).values()),
    lambda a, b: rx.reduce_max(a, 0),
    lambda a, b: rx.pool_sum(a, [2]),
]


@pytest.fixture
def misses(monkeypatch):
    """Each call that has reached Python."""
    seen, run = [], entry.run
    monkeypatch.setattr(entry, "run", lambda *a: seen.append(a) or run(*a))
    forget_calls()
    return seen


def test_this_install_has_it():
    assert rx.cpu.has_compiled_front()


@st.composite
def operands(draw):
    shape = draw(st.lists(st.sampled_from([0, 1, 2, 3, 5]), max_size=3))
    dtype = draw(st.sampled_from(["f4", "f4", ">f4", "f8", "f2", "i1", "u8", "?"]))
    array = (np.arange(2 * np.prod(shape, dtype=int)) % 7).astype(dtype)
    view = draw(st.sampled_from([array[: array.size // 2], array[::2], array[::-2]])).reshape(shape)
    numbers = st.sampled_from([True, -1, 3, 300, 2**60 + 1, 2**64, -0.0, 0.1, 1e39, np.nan])
    return draw(st.sampled_from([view, view, view.T]) | numbers)


def described(call, *given):
    try:
        found = call(*given)
    except rx.Error as error:
        return type(error), str(error)
    arrays = found if isinstance(found, tuple) else [found]
    return [
        (a.dtype, a.shape, a.size and a.strides, a.tobytes(), a.flags.writeable) for a in arrays
    ]


@pytest.mark.filterwarnings("ignore:overflow")
@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(CALLS), st.lists(st.tuples(operands(), operands()), min_size=2, max_size=8))
def test_a_call_gives_the_same_after_any_others(call, pairs):
    remembered = [described(call, *pair) for pair in pairs * 2]
    for pair, found in zip(pairs * 2, remembered, strict=True):
        front.compiled.forget()
        assert described(call, *pair) == found


@pytest.mark.parametrize(
    "call",
    [
        lambda n: rx.exp(np.ones(n, "f")),
        lambda n: rx.mul(X, n / 7),
        lambda n: rx.lt(X.astype("i1"), n),
        lambda n: rx.add(np.ones((n, 6), "f"), X[0], out=np.empty((n, 6), "f")),
        lambda n: rx.exp(np.ones(2 * n)[::2]),
        lambda n: rx.exp(np.ones((3, n)).T),
        lambda n: rx.reduce_sum(np.ones((n, 3)), axis=[1]),
        lambda n: rx.gelu(np.ones(n << 16, "f"), device="cpu"),
        lambda n: STEP(np.ones(n), n / 3),
        lambda n: CHAIN.backward(1.0, a=np.ones((n, 6)), b=X[0]),
    ],
)
def test_other_lengths_and_numbers_do_not_reach_python(misses, call):
    for n in range(7, 12):
        call(n)
    assert len(misses) == 1


def test_a_pool_is_bound_for_each_length():
    assert [rx.pool_max(np.ones(n), [2]).size for n in (7, 8, 9, 10, 7, 8)] == [3, 4, 4, 5, 3, 4]


def test_lengths_that_were_equal_must_be_so_again():
    rx.add(np.ones(3), np.ones(3), out=np.ones(3))
    for a, b, out in ((3, 4, 3), (4, 4, 3), (3, 3, 1)):
        with pytest.raises(rx.ShapeError):
            rx.add(np.ones(a), np.ones(b), out=np.ones(out))


def test_an_out_is_looked_at_each_time():
    for shift in (8, 0, 1, 8, 1, 0):
        memory = np.arange(16.0)
        rx.neg(memory[:8], out=memory[shift : shift + 8])
        assert memory[shift : shift + 8].tolist() == [-n for n in range(8)]
    memory.flags.writeable = False
    with pytest.raises(rx.ArgumentError, match="read-only"):
        rx.neg(memory[:8], out=memory[8:])
    for rows in (1, 2, 3):
        out = np.lib.stride_tricks.as_strided(np.zeros(9), (2, rows + 1), (24, 8))
        try:
            rx.neg(np.ones(out.shape), out=out)
        except rx.ArgumentError:
            assert rows == 3
        else:
            assert rows < 3


def test_a_number_is_held_to_its_dtype_each_time():
    small = np.ones(2, np.int8)
    assert [rx.add(small, n)[0] for n in (1, 126)] == [2, 127]
    with pytest.raises(rx.ScalarRangeError):
        rx.add(small, 128)
    assert [rx.lt(small, n)[0] for n in (2, 0, 300, -300, 2**70)] == [
        True,
        False,
        True,
        False,
        True,
    ]
    power = rx.fuse("x * a ** b")
    assert [power(small, 2, n)[0] for n in (1, -1, 2)] == [2, 0.5, 4]


def test_a_variable_is_seen_however_the_environment_changes(monkeypatch):
    def refuses():
        with pytest.raises(rx.DeviceUnavailableError):
            rx.neg(X)

    monkeypatch.setenv("UNRELATED", "1")
    rx.neg(X), rx.neg(X)
    monkeypatch.delenv("UNRELATED")
    for value in ("tpu", "cpu", "tpu"):
        monkeypatch.setenv("RLX_DEVICE", value)
        refuses() if value == "tpu" else (rx.neg(X), rx.neg(X))
    monkeypatch.delenv("RLX_DEVICE")
    rx.neg(X), rx.neg(X)
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", {**os.environ, "RLX_DEVICE": "tpu"})
        refuses()


def test_more_kinds_of_call_than_it_keeps():
    for step in range(1, 1500):
        assert rx.neg(np.ones(2), out=np.ones(2 * step)[::step]).tolist() == [-1, -1]


def test_it_leaks_no_reference_and_no_block():
    large, out = np.ones(1 << 19, np.float32), np.empty_like(X)

    def calls():
        STEP(X, 0.5, out=(out, None)), rx.neg(large), rx.fuse("reduce_mean(x)").backward(1.0, large)
        gc.collect()
        return [sys.getrefcount(each) for each in (X, out, large, X.dtype)], rx.cpu.pooled_bytes()

    calls(), calls()
    assert calls() == calls()


def test_without_it_calls_take_the_same_route_in_python():
    program = """
        import sys
        sys.modules["rlxops._front"] = None
        for name in [name for name in sys.modules if name.partition(".")[0] == "rlxops"]:
            if name != "rlxops._front":
                del sys.modules[name]
        import torch, rlxops as rx, rlxops.torch as rxt
        x = torch.ones(2, requires_grad=True)
        rxt.fuse("a * a")(x).sum().backward()
        pair = rx.fuse("a + 1, -a")(np.ones(1))
        print(rx.cpu.has_compiled_front(), rx.mul([1, 2], 3), pair, x.grad)
    """
    assert run_python(program) == "False [3 6] (array([2.]), array([-1.])) tensor([2., 2.])"


def test_a_variable_that_a_patch_puts_back_is_seen():
    program = """
        import os
        from unittest import mock
        os.environ.pop("_", None)
        os.environ |= {"RLX_DEVICE": "tpu", "_": "1"}
        with mock.patch.dict(os.environ):
            del os.environ["RLX_DEVICE"]
            rx.neg(np.ones(2)), rx.neg(np.ones(2))
        try:
            rx.neg(np.ones(2))
        except rx.DeviceUnavailableError:
            print("refused")
    """
    assert run_python(program) == "refused"


def test_a_large_result_can_be_locked_and_unlocked():
    for _ in range(2):
        result = rx.neg(np.ones(1 << 18))
        result.flags.writeable = False
        result.flags.writeable = True
        result[0] = 2
        assert result[:2].tolist() == [2, -1]


def test_a_repeat_fits_a_small_stack():
    program = """
        import os, threading
        x, f = np.ones(10, "f"), rx.fuse("reduce_sum(a * b + 1)")
        f(x, x)
        threading.stack_size(max(96 << 10, os.sysconf("SC_THREAD_STACK_MIN")))
        threading.Thread(target=lambda: print(f(x, x))).start()
    """
    assert run_python(program) == "20.0"


def test_the_metadata_of_a_dtype_reaches_no_result():
    f = rx.fuse("abs(metadata) + 3")
    for dtype in (np.dtype("f4", metadata={"unit": "m"}), np.dtype("f4")):
        assert f(np.ones(3, dtype)).dtype.metadata is None


def test_an_empty_result_takes_no_block():
    assert [rx.neg(np.ones((0, n))).base for n in (3, 1 << 28)] == [None, None]


def test_two_empty_outs_must_be_two_arrays():
    empty = np.ones(0)
    STEP(empty, 1.0, out=(np.ones(0), np.ones(0)))
    with pytest.raises(rx.ArgumentError, match="overlap"):
        STEP(empty, 1.0, out=(empty, empty))
