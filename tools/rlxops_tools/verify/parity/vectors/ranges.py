"""Turns a bound into the ranges of bit patterns that meet it, so a reader needs no arithmetic."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array


class Ranges(NamedTuple):
    """For each result, the lowest and the highest value that pass."""

    low: Array
    high: Array


class Expected(NamedTuple):
    """Flat, and in the result's dtype."""

    right: Array
    ieee: Ranges
    shader: Ranges
    # What else a shader may give for some of the results, by their places.
    flushed: Sequence[tuple[Array, Ranges]] = ()


def exactly(right: Array) -> Expected:
    return Expected(right, Ranges(right, right), Ranges(right, right))


def around(truth: Array, dtype: str, passes: Callable[[Array], Array]) -> Ranges:
    """Bisects outward from the rounded true values. `passes` judges float64 results."""
    right = formats.rounded(truth, dtype)
    ends = _ranks(formats.rounded([-np.inf, np.inf], dtype))
    is_nan = np.isnan(truth)
    start, found = _ranks(np.where(is_nan, np.zeros_like(right), right)), []
    for end, move in zip(ends, (np.subtract, np.add), strict=True):
        ranks = start
        for power in reversed(range(8 * right.itemsize)):
            room = np.maximum(ranks, end) - np.minimum(ranks, end)
            tried = move(ranks, np.minimum(room, ranks.dtype.type(1 << power)))
            ranks = np.where(passes(formats.widened(_values(tried, dtype))), tried, ranks)
        found.append(np.where(is_nan, right, _values(ranks, dtype)))
    return Ranges(*found)


def _ranks(values: Array) -> Array:
    """Unsigned numbers in the order of the floats, with -0 just below +0."""
    bits = formats.bits_of(values)
    sign = bits.dtype.type(1 << (8 * bits.itemsize - 1))
    return np.where(bits & sign, ~bits, bits | sign)


def _values(ranks: Array, dtype: str) -> Array:
    sign = ranks.dtype.type(1 << (8 * ranks.itemsize - 1))
    return np.where(ranks & sign, ranks ^ sign, ~ranks).view(formats.dtype_of(dtype))
