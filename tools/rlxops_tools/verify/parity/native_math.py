"""Judges a spec with `math: native`, which promises no bound but must still compute its formula."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.formats import Array
from rlxops_tools.verify.parity.cases import Worst

# Here every platform's functions are good to far better than the tolerance.
_ORDINARY = (1 / 16, 16)
# Of the true value, or of the floor if that is more. It leaves room for bfloat16's rounding.
_TOLERANCE, _FLOOR = 0.01, 0.1
# A step's place may move by a rounding, which puts the few results beside it far off.
_MOST_STRAYS = 0.05
# A shader's pow gives NaN for every negative base.
_MOST_NOT_FINITE = 0.5


def lifted(worst: Worst) -> Worst:
    return replace(worst, bound=math.inf)


def first_stray(got: Array, truth: Array, dtype: str, args: Sequence[Array] = ()) -> int | None:
    """The place of a result that is far off, if there are too many of those for one function."""
    judged = np.isfinite(formats.widened(formats.rounded(truth, dtype)))
    for arg in args:
        judged &= (_ORDINARY[0] <= np.abs(arg)) & (np.abs(arg) <= _ORDINARY[1])
    is_off = np.abs(got - truth) > _TOLERANCE * np.maximum(np.abs(truth), _FLOOR)
    is_finite = np.isfinite(got)
    for strays, most in ((is_off & is_finite, _MOST_STRAYS), (~is_finite, _MOST_NOT_FINITE)):
        if np.sum(strays & judged) > most * np.sum(judged):
            return int(np.argmax(strays & judged))
    return None


def complaint(place: str, got: str, truth: float) -> str:
    return (
        f"it is plainly another function: at {place} it gives {got}, and the true value is {truth}"
    )
