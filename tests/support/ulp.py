"""Measures of error, and the assertions built on them."""

import ml_dtypes
import numpy as np

from support import references

FORWARD_ULP, BACKWARD_ULP = 4, 8
NEAR_SLOPE_ZERO = 2.0**-22
SUM_SHARE = 2.0**-20
FLOAT64_SHARE = 1e-12


def widened(x):
    with np.errstate(invalid="ignore"):
        return np.asarray(x).astype(np.float64)


def rounded(true, dtype):
    with np.errstate(all="ignore"):
        return np.asarray(true).astype(dtype)


def spacing(true, dtype):
    """One unit in the last place of `dtype`, at each true value."""
    info = ml_dtypes.finfo(np.dtype(dtype).newbyteorder("="))
    exponent = np.frexp(np.clip(np.abs(true), float(info.smallest_normal), float(info.max)))[1]
    return np.ldexp(1.0, exponent - 1 - info.nmant)


def ulp_error(got, true):
    """In units of got's dtype. NaN matches only NaN, and an infinity only what rounds to it."""
    dtype, got, true = got.dtype, widened(got), widened(true)
    # An overflow counts as the next power of two, so one that comes an ULP early is an ULP off.
    with np.errstate(all="ignore"):
        top = np.ldexp(1.0, ml_dtypes.finfo(dtype.newbyteorder("=")).maxexp)
        error = np.abs(np.clip(got, -top, top) - np.clip(true, -top, top)) / spacing(true, dtype)
        error = np.where(np.isnan(error) | (np.abs(true) >= 2 * top) & (error > 0), np.inf, error)
    return np.where((got == true) | np.isnan(got) & np.isnan(true), 0, error)


def _fail_at_worst(excess, got, true, inputs, what):
    at = np.unravel_index(np.argmax(excess), excess.shape)
    given = [np.broadcast_to(x, excess.shape)[at].item() for x in map(np.asarray, inputs)]
    raise AssertionError(
        f"{np.count_nonzero(excess)} of {excess.size} are {what}; the worst, at {given or at}, "
        f"is {got[at]!r} for {np.asarray(true)[at]!r} ({float(excess[at]):.3g})"
    )


def assert_within_ulp(got, true, bound, *inputs, absolute=0):
    """`absolute` is an error that counts as none, for all elements or for each."""
    assert got.shape == np.shape(true)
    error = ulp_error(got, true)
    if np.any(absolute):
        with np.errstate(invalid="ignore"):
            error = np.where(np.abs(widened(got) - true) <= absolute, 0, error)
    if (error > bound).any():
        _fail_at_worst(np.where(error > bound, error, 0), got, true, inputs, f"over {bound} ULP")


def assert_same(got, want, *inputs):
    """The same dtype, shape and values, and zeros of the same sign. Any NaN equals any NaN."""
    assert (got.dtype.name, got.shape) == (want.dtype.name, want.shape)
    differs = np.asarray(got != want) if got.dtype.kind in "biu" else _floats_differ(got, want)
    if differs.any():
        _fail_at_worst(differs, got, want, inputs, "different")


def _floats_differ(got, want):
    got, want = widened(got), widened(want)
    is_same = (got == want) & (np.signbit(got) == np.signbit(want))
    return np.asarray(~(is_same | np.isnan(got) & np.isnan(want)))


def assert_accurate(got, true, *inputs, backward=False, absolute=0):
    """Within the CPU's bound for got's dtype, or exact if that is no float."""
    if got.dtype.kind in "biu":
        assert_same(got, np.asarray(true), *inputs)
    elif got.itemsize == 8:
        # A subnormal has too few digits for a relative bound.
        size = np.maximum(np.abs(np.where(np.isfinite(true), true, 0)), 2.0**-1022)
        assert_within_ulp(got, true, 0, *inputs, absolute=FLOAT64_SHARE * size + absolute)
    else:
        bound = 1 if got.itemsize == 2 else BACKWARD_ULP if backward else FORWARD_ULP
        assert_within_ulp(got, true, bound, *inputs, absolute=absolute)


def assert_forward(op, got, true, *inputs):
    """Holds an elementwise op to its own bound, which for some is exactness."""
    if got.itemsize > 2 and op in (*references.EXACT, *references.CORRECTLY_ROUNDED):
        # float64 has over twice the digits, so rounding its + - * / sqrt again is harmless.
        assert_same(got, rounded(true, got.dtype), *inputs)
    elif op in references.EXACT:
        assert_same(got, rounded(rounded(true, np.float32), got.dtype), *inputs)
    else:
        assert_accurate(got, true, *inputs)


def assert_reduced(op, got, true, magnitude):
    """`magnitude` is the same reduction of the absolute values."""
    if got.dtype.kind in "biu":
        assert_same(got, true)
    elif op in ("max", "min"):
        assert_within_ulp(got, true, 0)
    else:
        share = FLOAT64_SHARE if got.itemsize == 8 else SUM_SHARE
        slack = share * np.where(np.isfinite(magnitude), magnitude, 0)
        assert_within_ulp(got, true, 1, absolute=slack)
