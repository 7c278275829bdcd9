"""The totals of a linear reduction before they are finished and rounded, in unlimited range."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlxops.base.dtypes import DType

# The library's RLX_TOTAL. A jointly linear op's total is `value` joined with `extra` * 2^64. A
# separately linear op's is `value` times 2 to the integer that has the bits of `extra`.
TOTAL = np.dtype([("value", "f8"), ("extra", "f8")])

# A separately linear op's total is its head times the square of its scale. The scale is 1 for a
# total that the dtype holds, and otherwise a power of two that brings the head back into range.
PARTS = ("head", "scale")

# Past this exponent, every result is zero or infinite.
_FAR = 4096


def scale_exponents(dtype: DType) -> tuple[int, int]:
    """The largest of a total whose scale is 1, and that of a larger total's scale."""
    limit = np.finfo(dtype).maxexp
    return limit - 4, limit * 3 // 4


def part_of(totals: NDArray[Any], part: str, dtype: DType) -> NDArray[Any]:
    value, (ordinary, step) = totals["value"], scale_exponents(dtype)
    exponent = np.clip(totals["extra"].view(np.int64), -_FAR, _FAR).astype(np.intc)
    is_scaled = (np.abs(exponent) > ordinary) & np.isfinite(value) & (value != 0)
    scale = is_scaled * np.sign(exponent) * step
    with np.errstate(all="ignore"):
        found = np.ldexp(1.0, scale) if part == "scale" else np.ldexp(value, exponent - 2 * scale)
        return np.asarray(found, dtype)


def from_singles(stored: NDArray[Any], linear: str) -> NDArray[Any]:
    """A float32 kernel stores each float of a total as two, which add up to it."""
    halves, totals = stored.view(np.float32).reshape(-1, 2, 2), stored.copy()
    for index, name in enumerate(("value", "extra") if linear == "jointly" else ("value",)):
        high, lost = halves[:, index].astype(np.float64).T
        # What an infinity has lost is NaN, and adding a zero would change the sign of another.
        with np.errstate(invalid="ignore"):
            totals[name] = np.where(np.isfinite(lost) & (lost != 0), high + lost, high)
    return totals
