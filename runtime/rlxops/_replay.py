"""Knows a call that is like an earlier one, so that it can skip its checks.

Checking a call takes some 40 µs, and ten times that once a large array has emptied the caches.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from rlxops.core.device_array import DeviceArray

# From the operands and `out`, the results. It gives None if the call must be checked after all.
Repeat = Callable[[Iterable[Any], Any], list[Any] | None]

_MOST_REPEATS = 1024
_ARRAY = np.ndarray

repeats: dict[Hashable, Repeat] = {}


def key_for(
    work: tuple[object, ...], options: object, operands: Iterable[Any], out: Any
) -> tuple[Any, ...] | None:
    """None where something is of a kind that must be checked each time."""
    try:
        # As text, since 1 == 1.0 == True and 0.0 == -0.0.
        key: list[Any] = [repr(options), out is None, work]
        for each in operands if out is None else (*operands, out):
            kind = type(each)
            if kind is _ARRAY and each.flags.c_contiguous:
                key += each.shape, each.dtype
            elif kind is DeviceArray and (form := getattr(each.storage, "form", None)):
                key += each._shape, each._dtype, form
            elif kind is float or kind is int:
                key.append(repr(each))
            else:
                return None
        hash(work)
    except (TypeError, ValueError):
        return None
    return tuple(key)


def remember(key: tuple[Any, ...], repeat: Repeat | None) -> None:
    # An option that is shown by its address could change, and keep its text.
    if repeat is None or " at 0x" in key[0]:
        return
    if len(repeats) >= _MOST_REPEATS:
        repeats.clear()
    repeats[key] = repeat
