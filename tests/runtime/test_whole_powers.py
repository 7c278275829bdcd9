"""Small whole powers have the bits of products, whatever form the exponent has."""

import numpy as np
import pytest

import rlxops as rx
from rlxops.core.built_in import built_in

# By exponent: the power, and its derivative by the base.
PRODUCTS = {
    1: (lambda a: a, np.ones_like),
    2: (lambda a: a * a, lambda a: 2 * a),
    3: (lambda a: a * a * a, lambda a: 3 * (a * a)),
    4: (lambda a: (a * a) * (a * a), lambda a: 4 * (a * a * a)),
    -1: (lambda a: 1 / a, lambda a: -(1 / a) / a),
}


def bases(dtype):
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    special = np.array([0, 1, np.inf, np.nan, limits.max, limits.smallest_subnormal], dtype)
    any_bits = np.frombuffer(random.bytes(4096 * limits.dtype.itemsize), dtype)
    return np.concatenate([special, -special, any_bits, random.normal(size=4096).astype(dtype)])


def bits(array):
    return np.where(np.isnan(array), np.nan, array).tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("exponent", PRODUCTS)
def test_a_power_and_its_derivative_are_products(exponent, dtype):
    a = bases(dtype)
    with np.errstate(all="ignore"):
        power, slope = (bits(function(a)) for function in PRODUCTS[exponent])
    for b in (exponent, float(exponent), dtype(exponent), np.full_like(a, exponent)):
        assert bits(rx.pow(a, b)) == power
        assert bits(rx.binary_backward("pow", a, b, np.ones_like(a))[0]) == slope
    for text in (f"a ** {exponent}", f"(-(-a)) ** {exponent}", f"pow(a, {exponent})"):
        assert bits(rx.fuse(text)(a)) == power


def test_other_exponents_beside_them_keep_their_results():
    a = np.abs(bases(np.float32))
    b = np.resize(np.float32([3, 2.5, 5, -2]), a.shape)
    general = rx.fuse("general_pow(a, b)")(a, b)
    assert bits(rx.pow(a, b)[b != 3]) == bits(general[b != 3])


def test_pow_has_no_flat_piece():
    assert built_in().spec.functions["pow"].flats == (False, False)
