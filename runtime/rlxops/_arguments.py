"""Checks of arguments that are not arrays."""

import operator
from typing import Any

import numpy as np

from rlxops.errors import ArgumentError


def flag(value: object, name: str) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise ArgumentError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def whole_number(value: Any, name: str) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise ArgumentError(f"{name} takes whole numbers, not {value!r}")


def is_sequence(value: object) -> bool:
    return isinstance(value, tuple | list | range) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )
