"""Reductions whose steps leave the range or would round twice, with their exact results."""

import itertools
import math
from fractions import Fraction

import numpy as np

from support import samples

BFLOAT16 = samples.BFLOAT16
# The digits, the least exponent of a normal number, and the first exponent that overflows.
FORMATS = {
    "float16": (11, -14, 16),
    "bfloat16": (8, -126, 128),
    "float32": (24, -126, 128),
    "float64": (53, -1022, 1024),
}


def nearest(value, dtype):
    """A fraction, rounded once."""
    digits, lowest, limit = FORMATS[np.dtype(dtype).name]
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, lowest) - digits + 1)
    size = round(size / unit) * unit
    return math.copysign(math.inf if size >= 2**limit else float(size), -1 if value < 0 else 1)


def exact(op, row, dtype):
    row = row.tolist() if row.dtype.kind in "iu" else row.astype(np.float64).tolist()
    specials = [each for each in row if not math.isfinite(each) or (op == "prod" and not each)]
    if specials and op == "prod":
        return math.prod(specials) * math.prod(-1 for each in row if -math.inf < each < 0)
    if specials:
        return sum(specials)
    values = list(map(Fraction, row))
    total = {"sum": sum, "mean": sum, "prod": math.prod, "max": max, "min": min}[op](values)
    return nearest(total / len(row) if op == "mean" else total, dtype)


def assert_exact(got, op, rows, dtype=None, ulps=0):
    dtype = np.dtype(rows.dtype if dtype is None else dtype)
    assert got.dtype == dtype
    got, want = got.astype(np.float64), np.array([exact(op, row, dtype) for row in rows])
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=ulps * 2.0 ** (1 - FORMATS[dtype.name][0]))
    assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all()


def out_of_range(op, dtype, run):
    """Rows of 4 * `run` elements, in several orders. Each half of some leaves the range."""
    _, lowest, limit = FORMATS[np.dtype(dtype).name]
    big, small, inf = 1.5 * 2.0 ** (limit - 1), 1.25 * 2.0**lowest, math.inf
    if op == "prod":
        big, small = 2.0 ** (limit - 3), 2.0 ** (3 - limit)
        runs = [[big, big, small, small], [small, -small, big, big], [big, big, big, small]]
        runs += [[small, small, small, big]]
        firsts = [3, -0.0, inf, math.nan]
    else:
        runs = [[big, big, -big, -big], [-big, -big, big, big], [big] * 4, [small] * 4]
        firsts = [0, -inf, math.nan]
    rows = [np.repeat(each, run) for each in runs]
    for first in firsts:
        for row in rows[:2]:
            rows.append(np.r_[first * small if op == "prod" else first, row[1:]])
    if op == "prod":
        rows[4], rows[5] = (np.r_[row[0] * 1.75, row[1:]] for row in rows[:2])
    shuffled = samples.generator(run).permuted(rows, axis=1)
    return np.concatenate([rows, shuffled]).astype(dtype)


def near_ties(source, dtype):
    """For each op, rows whose result lies just beside the midpoint of two values of `dtype`."""
    digits, is_whole = FORMATS[np.dtype(dtype).name][0], np.dtype(source).kind in "iu"
    if is_whole:
        top = 2 ** (8 * np.dtype(source).itemsize - 3)
        ties, hair = [top + (2 * k + 1) * (top >> digits) for k in range(2)], 1
    else:
        ties = [1 + (2 * k + 1) * 2.0**-digits for k in range(2)]
        hair = 2.0**-40
    sides = [(tie, side * hair) for tie in ties for side in (1, -1)]
    if np.dtype(source) == np.float32:
        above = [[1.0, tie - 1, off] for tie, off in sides]
        return {"sum": above, "mean": [[3.0, 3 * rest, off] for _, rest, off in above]}
    values = [tie + off for tie, off in sides]
    return {
        "sum": [[value, 0, 0] for value in values]
        + [[each // 2, each - each // 2, 0] for each in values],
        "mean": [[tie, tie, tie + off] for tie, off in sides],
        "prod": [[1, value, 1] for value in values],
        "max": [[0, value, 1] for value in values],
        "min": [[value] * 3 for value in values],
    }


def rows_for_gradients(dtype):
    """Each choice of three among special values, and products that leave the range."""
    _, lowest, limit = FORMATS[np.dtype(dtype).name]
    values = [0.0, -0.0, math.inf, -math.inf, math.nan, -3.0, 1.5 * 2.0 ** (lowest * 2 // 3)]
    values += [2.0**lowest, 1.25 * 2.0 ** (limit * 2 // 3), -1.5 * 2.0 ** (limit - 1)]
    return np.array(list(itertools.product(values, repeat=3)), dtype)


def assert_products_of_the_others(got, rows, least=0):
    """Errors under `least` do not count."""
    others = np.stack([np.delete(rows, index, 1) for index in range(rows.shape[1])], 1)
    want = np.array([[exact("prod", each, rows.dtype) for each in row] for row in others])
    info = np.finfo(rows.dtype)
    assert got.dtype == rows.dtype
    np.testing.assert_allclose(got, want, rtol=2 * info.eps, atol=least or info.smallest_subnormal)
    assert (np.signbit(got) == np.signbit(want))[np.abs(want) >= least].all()


# The dtype of the elements, and that of the result.
NARROWINGS = [
    (source, dtype)
    for source in ("float32", "int32", "uint32", "float64", "int64", "uint64")
    for dtype in (np.float32, np.float16, BFLOAT16)
    if dtype != np.float16 or source.startswith("float")
    if np.dtype(source) != dtype
]
