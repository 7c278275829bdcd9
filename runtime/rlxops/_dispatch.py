"""Sends a checked call to its device."""

from rlxops import _cpu_calls, _outputs
from rlxops._call import Call
from rlxops._operands import Array
from rlxops.errors import ArgumentError

DeviceLike = str | None


def takes_short_way(device: DeviceLike) -> bool:
    return device is None


def run(call: Call, out: object, device: DeviceLike) -> list[Array]:
    if device not in (None, "cpu"):
        raise ArgumentError(f"unknown device {device!r}; the only one is 'cpu'")
    return _cpu_calls.run(call, _outputs.checked(call, out))
