"""Checks of arguments that are not arrays."""

import operator
from typing import Any

import numpy as np

from rlxops.errors import ArgumentError

# Python refuses to print an integer of a few thousand digits.
_LONGEST_SHOWN = 10**100
# NumPy's limit.
MOST_AXES = 64


def flag(value: object, name: str) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise ArgumentError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def whole_number(value: Any, name: str) -> int:
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None:
        raise ArgumentError(f"{name} takes whole numbers, not {value!r}")
    if abs(number) > _LONGEST_SHOWN:
        raise ArgumentError(f"{name} is far too large")
    return number


def axes_given(axis: Any) -> int | tuple[int, ...] | None:
    if is_sequence(axis):
        return tuple(whole_number(each, "axis") for each in axis)
    return None if axis is None else whole_number(axis, "axis")


def is_sequence(value: object) -> bool:
    if isinstance(value, range):
        return not value[MOST_AXES:]
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)
