"""A DeviceArray's operators and repr."""

import operator

import numpy as np
import pytest

import rlxops as rx
from support import ulp
from support.devices import gpu_of, require_device

A, B = np.array([12, 7, 3], np.int32), np.array([3, 7, 1], np.int32)


def held(array):
    return rx.to_device(array, "cpu")


@pytest.mark.parametrize("name", "add sub mul floordiv mod pow and or xor lshift rshift".split())
def test_each_form_of_a_binary_operator(name):
    plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
    a = held(A)
    for left, right in ((a, held(B)), (a, B), (A, held(B))):
        ulp.assert_same(plain(left, right).numpy(), plain(A, B))
    ulp.assert_same(plain(5, a).numpy(), plain(5, A))
    assert in_place(a, held(B)) is a
    ulp.assert_same(a.numpy(), plain(A, B))


@pytest.mark.parametrize("name", "eq ne lt le gt ge".split())
def test_comparisons(name):
    compare = getattr(operator, name)
    ulp.assert_same(compare(held(A), 7).numpy(), compare(A, 7))
    ulp.assert_same(compare(np.int32(7), held(A)).numpy(), compare(7, A))


def test_division_and_remainder_are_numpys():
    a = held([-7.0, 7.0])
    a /= 2
    assert (a.numpy().tolist(), (7 / a).numpy().tolist()) == ([-3.5, 3.5], [-2, 2])
    for apply in (operator.truediv, operator.floordiv, operator.mod):
        for array in (A - 8, (A - 8).astype("f"), A.astype("u1")):
            ulp.assert_same(apply(held(array), 5).numpy(), apply(array, 5))
            ulp.assert_same(apply([-9, 9, 2], held(array)).numpy(), apply([-9, 9, 2], array))


@pytest.mark.parametrize(
    ("apply", "error", "message"),
    [
        (lambda: held([1.0]) ^ 2, rx.DTypeError, r"for a power, write '\*\*'"),
        (lambda: held([1]) << 0.5, rx.DTypeError, "takes integers or truths"),
        (lambda: held([1]) & np.uint64(1), rx.DTypeError, "takes integers or truths"),
        (lambda: ~held([1.0]), rx.DTypeError, "takes integers or truths"),
        (lambda: held([2]) ** -1, rx.ArgumentError, "negative integer power"),
        (lambda: operator.itruediv(held([2]), 2), rx.DTypeError, "out has dtype int64"),
    ],
)
def test_what_numpy_refuses_is_refused(apply, error, message):
    with pytest.raises(error, match=message):
        apply()


@pytest.mark.parametrize("apply", [operator.neg, operator.pos, operator.abs, operator.invert])
@pytest.mark.parametrize("dtype", ["int8", "uint64"])
def test_unary_operators(apply, dtype):
    array = (A - 7).astype(dtype)
    ulp.assert_same(apply(held(array)).numpy(), apply(array))


def test_masks_combine():
    ulp.assert_same((~(held(A) > 7) & (held(B) > 1)).numpy(), ~(A > 7) & (B > 1))


def test_in_place_keeps_the_dtype():
    a = held(A)
    with pytest.raises(rx.DTypeError, match="out has dtype int32"):
        a += 0.5


def test_it_is_still_a_key_and_unlike_other_things():
    a, b = held(A), held(A)
    assert {a: 1, b: 2}[b] == 2
    assert a not in (None, "text")
    with pytest.raises(TypeError, match="unsupported operand"):
        a + object()


def test_repr_shows_the_values_of_a_small_array():
    assert repr(held(A)) == "DeviceArray([12,  7,  3], shape=(3,), dtype=int32, device=cpu)"
    assert repr(held(np.ones(1001))) == "DeviceArray(shape=(1001,), dtype=float64, device=cpu)"


def test_repr_survives_a_failed_device(monkeypatch):
    def fail(*_):
        raise rx.DeviceError("lost")

    require_device("vulkan")
    monkeypatch.setattr(gpu_of("vulkan").driver, "read", fail)
    assert repr(rx.to_device(A, "vulkan")) == "DeviceArray(shape=(3,), dtype=int32, device=vulkan)"


def test_divmod():
    assert [each.numpy().item() for each in divmod(held([-7]), 2)] == [-4, 1]
    assert [each.numpy().item() for each in divmod(7, held([-2]))] == [-4, -1]
