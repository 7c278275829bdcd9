"""Repeats a checked call on a GPU, for DeviceArrays of the same shapes, dtypes and device.

Whatever can change between two calls is asked again: the environment, the adapter and the session.
"""

from collections.abc import Iterable
from typing import Any

from rlxops._call import Call
from rlxops._replay import Repeat
from rlxops.core import probing
from rlxops.core.device_array import DeviceArray
from rlxops.core.devices import nothing_is_set, settings


def prepared(call: Call, given: Iterable[Any]) -> Repeat | None:
    pairs = zip(given, call.inputs, strict=False)
    arrays = [(operand, taken) for operand, taken in pairs if type(operand) not in (int, float)]
    if not arrays or any(a is not taken or type(a) is not DeviceArray for a, taken in arrays):
        return None
    from rlxops._gpu.repeats import Repeater

    home, session = arrays[0][0].device, arrays[0][0].storage.session
    # What the dtypes were checked against.
    kind, adapters = home.kind, probing.adapters(home.kind)
    run = Repeater(session, call).run

    def repeat(operands: Iterable[Any], out: DeviceArray | None) -> list[Any] | None:
        if not nothing_is_set():
            current = settings()
            if current.reports or not current.policy.allows(home):
                return None
        return run(operands, out) if probing.probed.get(kind) is adapters else None

    return repeat
