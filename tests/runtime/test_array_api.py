"""Each real elementwise function of the Array API standard, against array-api-strict."""

import inspect
import itertools

import array_api_strict as xp
import ml_dtypes
import numpy as np
import pytest
from array_api_strict import _elementwise_functions

import rlxops as rx
from support import ulp

FOR_COMPLEX = {"conj", "imag", "real"}
NAMES = [
    name
    for name in sorted(set(xp.__all__) - FOR_COMPLEX)
    if inspect.getmodule(getattr(xp, name)) is _elementwise_functions
]
DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()
ROUNDED = """acos acosh asin asinh atan atan2 atanh cos cosh exp expm1 hypot log log10 log1p log2
    logaddexp pow sin sinh tan tanh""".split()
# The standard leaves the sign of these zeros open.
EITHER_ZERO = ("clip", "maximum", "minimum", "sign")
SPECIAL = [0, 0.5, 1, 1.5, 2, 2.5, 3, 10, 89, 711, 1e-10, 1e10, np.inf]


def samples(dtype):
    draw = np.random.default_rng(0)
    if dtype == "bool":
        return np.array([False, True])
    if dtype.startswith("float"):
        limits = np.finfo(dtype)
        sizes = [*SPECIAL, limits.smallest_subnormal, limits.smallest_normal, limits.max]
        sizes = np.array([*sizes, *draw.uniform(0, 1, 20), *np.exp(draw.normal(0, 3, 30))], dtype)
        return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])
    limits = np.iinfo(dtype)
    small = np.arange(max(limits.min, -9), 10, dtype=dtype)
    ends = np.array([limits.min, limits.max], dtype)
    return np.concatenate([small, ends, draw.integers(limits.min, limits.max, 20, dtype)])


def arguments(name, dtypes):
    args = [each.ravel() for each in np.meshgrid(*map(samples, dtypes))]
    # The standard does not define the others.
    is_whole = args[-1].dtype.kind in "iu"
    if name.endswith("shift") or (name == "pow" and is_whole):
        return [each[args[1] >= 0] for each in args]
    if name in ("floor_divide", "remainder") and is_whole:
        return [each[args[1] != 0] for each in args]
    return args


def standard(name, *args):
    """None where the standard has no such call."""
    try:
        with np.errstate(all="ignore"):
            return np.from_dlpack(getattr(xp, name)(*map(xp.asarray, args)))
    except TypeError:
        return None


def count_of_inputs(name):
    parameters = inspect.signature(getattr(xp, name)).parameters.values()
    return sum(each.default is each.empty for each in parameters)


def assert_agrees(name, args, wanted):
    got = getattr(rx, name)(*args)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if name in EITHER_ZERO or got.dtype.kind != "f":
        np.testing.assert_array_equal(got, wanted)
    elif name not in ROUNDED:
        ulp.assert_same(got, wanted)
    else:
        truth = standard(name, *(each.astype(float) for each in args))
        is_special = ~np.isfinite(wanted) | (truth == 0)
        ulp.assert_same(got[is_special], wanted[is_special])
        # logaddexp adds to the larger input, and that may cancel.
        scale = np.fmax(abs(wanted), abs(np.maximum(*args))) if name == "logaddexp" else abs(wanted)
        with np.errstate(all="ignore"):
            errors = abs(got - truth) / np.spacing(scale)
        assert errors[~is_special].max(initial=0) <= 4


def test_the_standard_has_this_many():
    assert len(NAMES) >= 64


@pytest.mark.parametrize("name", [name for name in NAMES if name != "clip"])
def test_values_and_dtypes_are_the_standard_s(name):
    tried = 0
    for dtypes in itertools.product(DTYPES, repeat=count_of_inputs(name)):
        args = arguments(name, dtypes)
        if (wanted := standard(name, *args)) is not None:
            assert_agrees(name, args, wanted)
            tried += 1
    assert tried


@pytest.mark.parametrize("name", [name for name in NAMES if count_of_inputs(name) == 2])
def test_a_python_number_takes_the_array_s_dtype(name):
    for x, number in ((np.float32([2.5, 3]), 2.0), (np.int8([5, 3]), 2), (np.array([True]), True)):
        if standard(name, x, x) is not None:
            full = np.full_like(x, number)
            ulp.assert_same(getattr(rx, name)(x, number), getattr(rx, name)(x, full))
            ulp.assert_same(getattr(rx, name)(number, x), getattr(rx, name)(full, x))


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_clip_takes_either_bound_or_both(dtype):
    x, low, high = samples(dtype), np.array(1, dtype), np.array(5, dtype)
    for bounds in ({"min": low}, {"max": high}, {"min": low, "max": high}, {}):
        wanted = xp.clip(xp.asarray(x), **{name: xp.asarray(v) for name, v in bounds.items()})
        np.testing.assert_array_equal(rx.clip(x, **bounds), np.from_dlpack(wanted), strict=True)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("toward", [-np.inf, 1, np.inf])
def test_nextafter_steps_from_every_16_bit_float(dtype, toward):
    x = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    with np.errstate(all="ignore"):
        wanted = np.nextafter(x, np.array(toward, dtype))
        ulp.assert_same(rx.nextafter(x, toward).astype(np.float32), wanted.astype(np.float32))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nextafter_steps_from_random_bits_and_from_each_power_of_two(dtype):
    limits = np.finfo(dtype)
    powers = np.ldexp(np.ones((), dtype), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    x = np.concatenate([np.frombuffer(np.random.default_rng(0).bytes(1 << 20), dtype), powers])
    with np.errstate(all="ignore"):
        for toward in (-np.inf, np.inf):
            ulp.assert_same(rx.nextafter(x, toward), np.nextafter(x, np.array(toward, dtype)))


def test_nextafter_refuses_integers():
    with pytest.raises(rx.DTypeError, match="array of floats, but a is int32"):
        rx.nextafter(np.int32([1]), 2)


@pytest.mark.parametrize(("dtype", "last"), [("f4", 10), ("f8", 22)])
def test_the_logarithm_of_a_power_of_its_base_is_whole(dtype, last):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    assert rx.log2(np.ldexp(np.ones((), dtype), exponents)).tolist() == exponents.tolist()
    assert rx.log10(np.array([10**n for n in range(last + 1)], dtype)).tolist() == [
        *range(last + 1)
    ]
