"""What an op that `converts` makes of a value in another dtype."""

import math

import numpy as np

from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array

_SPARE_BITS = 11


def converted(values: Array, dtype: str) -> Array:
    """Of float64, integers or bools."""
    if dtype in formats.FLOATS and dtype != "float64":
        wide = _rounded_to_odd(values) if values.dtype.kind in "iu" else formats.widened(values)
        step = formats.spacing(wide, dtype)
        return formats.rounded(np.rint(wide / step) * step, dtype)
    if dtype in formats.INTEGERS and values.dtype.kind == "f":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        whole = [
            0 if math.isnan(v) else int(min(max(v, low), high)) for v in values.ravel().tolist()
        ]
        return np.array(whole, dtype).reshape(values.shape)
    return values.astype(dtype)


def _rounded_to_odd(values: Array) -> Array:
    """To float64, in such a way that a second rounding gives what a single one would."""
    bits = values.astype(np.uint64)
    sizes = np.where(values < 0, -bits, bits)
    kept = sizes >> _SPARE_BITS
    odd = (kept | (kept << _SPARE_BITS != sizes)) << _SPARE_BITS
    return np.where(sizes >> 53, odd, sizes) * np.where(values < 0, -1.0, 1.0)
