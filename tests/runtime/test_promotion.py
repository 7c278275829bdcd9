"""Result dtypes and converted values follow NumPy 2."""

import array
import itertools

import numpy as np
import pytest

import rlxops as rx
from support import samples, ulp

UFUNCS = {"add": np.add, "mul": np.multiply, "max": np.maximum}
each_dtype = pytest.mark.parametrize("dtype", samples.DTYPES, ids=str)


def values(dtype):
    return np.array([False, True]) if dtype.kind == "b" else samples.special_values(dtype)


@each_dtype
def test_two_arrays(dtype):
    for other in samples.DTYPES:
        a, b = values(dtype)[:, None], values(other)
        with np.errstate(all="ignore"):
            ulp.assert_same(rx.add(a, b), a + b, a, b)
            ulp.assert_same(rx.mul(a, b), a * b, a, b)
            ulp.assert_same(rx.lt(a, b), a < b, a, b)
            ulp.assert_same(rx.eq(a, b), a == b, a, b)
            if samples.BFLOAT16 not in (dtype, other):
                assert rx.atan2(a, b).dtype == np.arctan2(a, b).dtype, other
        # NumPy's scalars and 0-d arrays count as arrays.
        assert rx.add(a, b[0]).dtype == rx.add(a, np.array(b[0])).dtype == rx.add(a, b).dtype


@each_dtype
@pytest.mark.parametrize("number", [True, 3, 0.1, 2049, 1e10], ids=repr)
def test_python_numbers_adapt_to_the_array(dtype, number):
    x = values(dtype)
    if number == 2049 and dtype.itemsize == 1 and dtype.kind != "b":
        with pytest.raises(OverflowError):
            rx.add(x, number)
        return
    with np.errstate(all="ignore"):
        # ml_dtypes does not keep Python numbers weak, so bfloat16 follows the other floats.
        like = np.array(number, dtype) if dtype == samples.BFLOAT16 else number
        # Beside a 16-bit float, the number stays float32 but in a comparison.
        is_short = dtype.name in ("float16", "bfloat16")
        wide = x.astype(np.float32) if is_short else x
        for found, expected in (
            (rx.add(x, number), wide + number),
            (rx.mul(number, x), number * wide),
        ):
            ulp.assert_same(found, expected.astype(dtype) if is_short else expected, x)
        ulp.assert_same(rx.ge(x, number), x >= like, x)
        if dtype != samples.BFLOAT16:
            assert rx.atan2(x, number).dtype == np.arctan2(x, number).dtype


def test_lists_and_numbers_alone():
    things = [True, 2, 2.5, [1, 2], [1.5], (True, False), range(2), array.array("f", [1, 2]), []]
    for a, b in itertools.product(things[:-1], repeat=2):
        for op, ufunc in UFUNCS.items():
            ulp.assert_same(rx.binary(op, a, b), np.asarray(ufunc(a, b)))
        ulp.assert_same(rx.lt(a, b), np.asarray(np.less(a, b)))
    for x in things:
        ulp.assert_same(rx.sqrt(x), np.asarray(np.sqrt(x)))
        ulp.assert_same(rx.reduce_sum(x), np.asarray(np.sum(x)))


def test_gradients_have_the_dtype_of_all_three_in_any_order():
    for dtypes in itertools.product(["int8", "uint8", "int32", "float16", "float32"], repeat=3):
        got = rx.binary_backward("mul", *(np.ones(2, dtype) for dtype in dtypes))
        if any("float" in dtype for dtype in dtypes):
            want = np.result_type(*dtypes)
        else:
            want = np.result_type(*(np.exp(np.ones(1, dtype)) for dtype in dtypes))
        assert [side.dtype for side in got] == [want, want], dtypes


def test_c_type_aliases_are_their_sized_dtypes():
    for code in "ilqpILQP":
        x = np.arange(3).astype(code)
        ulp.assert_same(rx.add(x, x), x + x)
        ulp.assert_same(rx.add(x, np.uint64(1)), x + np.uint64(1))
