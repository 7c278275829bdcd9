"""Bad calls raise an rx.Error that is also the fitting built-in, and that says what is wrong."""

import re

import numpy as np
import pytest

import rlxops as rx

X = np.ones((2, 3), np.float32)
BYTES = np.ones(3, np.int8)
MASKED = np.ma.masked_array([1.0, 2.0], [True, False])
ENDLESS = np.broadcast_to(np.float32(1), (2**29, 2**29))
REPEATING = np.lib.stride_tricks.as_strided(X.copy(), (2, 3), (4, 4))


def twice(array):
    return array, array


CASES = [
    (lambda: rx.unary("gleu", X), ValueError, "did you mean 'gelu'"),
    (lambda: rx.unary("add", X), ValueError, "it is in BinaryOp"),
    (lambda: rx.unary(9, X), TypeError, "never given as a number"),
    (lambda: rx.reduce(np.int64(0), X), TypeError, "never given as a number"),
    (lambda: rx.binary(rx.ReduceOp.MAX, X, X), TypeError, "not ReduceOp.MAX"),
    (lambda: rx.unary(["relu"], X), TypeError, "not list"),
    (lambda: rx.unary("relu", X, slope=1), TypeError, "no param 'slope'"),
    (lambda: rx.relu(X.astype(np.complex64)), TypeError, "complex64"),
    (lambda: rx.relu(np.zeros(2, "M8[s]")), TypeError, "datetime64"),
    (lambda: rx.relu(np.zeros(2, "f4,f4")), TypeError, "rlxops takes"),
    (lambda: rx.relu("text"), TypeError, "<U4"),
    (lambda: rx.relu(None), TypeError, "object"),
    (lambda: rx.add(X, 1j), TypeError, "b has dtype complex128"),
    (lambda: rx.relu(MASKED), TypeError, "masked array"),
    (lambda: rx.add(1, [MASKED]), TypeError, "masked array"),
    (lambda: rx.reduce_sum(MASKED), TypeError, "masked array"),
    (lambda: rx.pool_max(MASKED, [1]), TypeError, "masked array"),
    (lambda: rx.relu([1.0, 2.0], out=MASKED), TypeError, "masked array"),
    (lambda: rx.relu([[1], [2, 3]]), ValueError, "not a regular array"),
    (lambda: rx.neg([True]), TypeError, "not defined on bool"),
    (lambda: rx.sub([True], [True]), TypeError, "not defined on bool"),
    (lambda: rx.add(BYTES, 128), OverflowError, "128 does not fit int8"),
    (lambda: rx.add(X, 10**400), OverflowError, "does not fit float32"),
    (lambda: rx.add(X, X.T), ValueError, "a (2, 3) and b (3, 2)"),
    (lambda: rx.unary_backward("relu", X, X.T), ValueError, "dy (3, 2)"),
    (lambda: rx.binary_backward("add", X[0], X[0], X), ValueError, "dy has shape (2, 3)"),
    (lambda: rx.relu(X, out=[0]), TypeError, "out must be an array"),
    (lambda: rx.relu(X, out=X.T.copy()), ValueError, "out has shape (3, 2)"),
    (lambda: rx.relu(X, out=np.ones((2, 3))), TypeError, "out has dtype float64"),
    (lambda: rx.relu(X, out=np.broadcast_to(X, X.shape)), ValueError, "read-only"),
    (lambda: rx.relu(X, out=REPEATING), ValueError, "overlaps itself"),
    (lambda: rx.binary_backward("add", X, X, X, out=X.copy()), TypeError, "tuple of 2"),
    (lambda: rx.binary_backward("add", X, X, X, out=twice(X.copy())), ValueError, "overlap"),
    (lambda: rx.relu(ENDLESS), MemoryError, "cannot allocate"),
    (lambda: rx.add(ENDLESS[..., None], ENDLESS[0]), MemoryError, "cannot allocate"),
    (lambda: rx.reduce_sum(X, 2), IndexError, "axis 2 is out of range"),
    (lambda: rx.reduce_sum(X, -3), ValueError, "axis -3 is out of range"),
    (lambda: rx.reduce_sum(X, (0, -2)), ValueError, "twice"),
    (lambda: rx.reduce_sum(X, 1.0), TypeError, "axis takes whole numbers"),
    (lambda: rx.reduce_sum(X, True), TypeError, "axis takes whole numbers"),
    (lambda: rx.reduce_sum(X, keepdims="no"), TypeError, "keepdims must be True or False"),
    (lambda: rx.reduce_sum(X, dtype="wide"), TypeError, "'wide' is not a dtype"),
    (lambda: rx.reduce_sum(X, dtype=complex), TypeError, "complex128"),
    (lambda: rx.reduce_sum(X, dtype="int32"), TypeError, "would truncate"),
    (lambda: rx.reduce_mean(BYTES, dtype="int32"), TypeError, "cannot have dtype=int32"),
    (lambda: rx.pool_max(X, 2), ValueError, "pass a sequence such as (2,)"),
    (lambda: rx.pool_max(X, ()), ValueError, "1 to 3 sizes"),
    (lambda: rx.pool_max(X, (1, 1, 1)), ValueError, "x has shape (2, 3)"),
    (lambda: rx.pool_max(X, [0]), ValueError, "kernel must be from 1"),
    (lambda: rx.pool_max(X, [1.5]), TypeError, "kernel takes whole numbers"),
    (lambda: rx.pool_max(X, [4]), ValueError, "spans 4 elements, but axis 1 has 3"),
    (lambda: rx.pool_max(X, [2], stride=0), ValueError, "stride must be from 1"),
    (lambda: rx.pool_max(X, [2], stride=2**64), ValueError, "stride must be from 1"),
    (lambda: rx.pool_max(X, [2], dilation=[1, 1]), ValueError, "dilation has 2 entries"),
    (lambda: rx.pool_max(X, [2], padding=-1), ValueError, "padding must be from 0"),
    (lambda: rx.pool_max(X, [2], padding=(0, 1)), ValueError, "goes inside a list"),
    (lambda: rx.pool_max(X, [2], padding=[(1, 1, 1)]), ValueError, "(before, after)"),
    (lambda: rx.pool_sum(X, [2], padding=2), ValueError, "holds no input"),
    (lambda: rx.pool_max(X, [2], ceil_mode=None), TypeError, "ceil_mode must be True or False"),
]


@pytest.mark.parametrize(("call", "kind", "words"), CASES, ids=[words for *_, words in CASES])
def test_error(call, kind, words):
    with pytest.raises(kind, match=re.escape(words)) as caught:
        call()
    assert isinstance(caught.value, rx.Error)


def test_a_refused_call_writes_nothing():
    da = np.full((2, 3), 7, np.float32)
    with pytest.raises(rx.DTypeError):
        rx.binary_backward("mul", X, X, X, out=(da, np.ones((2, 3))))
    assert (da == 7).all()


@pytest.mark.filterwarnings("error")
def test_overflow_and_invalid_results_raise_no_warning():
    with np.errstate(all="raise"):
        assert np.isnan(rx.log(-X)).all()
        assert np.isinf(rx.div(X, 0)).all()
        assert np.isinf(rx.exp(np.float16([100]))).all()
