"""A place in a row is an int64, but an int32 on a device that lacks those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlxops._binding.dispatch import first_choice
from rlxops._binding.request import Request
from rlxops.base.device_names import DeviceLike
from rlxops.base.dtypes import INT32, INT64, name_of
from rlxops.core import probing
from rlxops.errors import DeviceError


def for_device(
    request: Request, operands: Sequence[Any], out: object, device: DeviceLike
) -> tuple[Request, Sequence[Any]]:
    outs = out if isinstance(out, tuple | list) else (out,)
    try:
        if name_of(INT64) in probing.adapter(first_choice(operands, outs, device)).dtypes:
            return request, operands
    except DeviceError:
        # The call says why, or goes on to another device.
        return request, operands
    indices = request.program.indices
    narrowed = [_narrowed(each) if i in indices else each for i, each in enumerate(operands)]
    return request.with_rules(place=INT32), narrowed


def _narrowed(places: Any) -> Any:
    """One that does not fit stays out of range."""
    if not isinstance(places, np.ndarray) or places.dtype.kind not in "iu":
        return places
    ends, own = np.iinfo(INT32), np.iinfo(places.dtype)
    return np.asarray(places.clip(max(ends.min, own.min), min(ends.max, own.max)), INT32)
