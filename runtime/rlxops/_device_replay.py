"""Repeats a checked call on a GPU, for DeviceArrays of the same shapes, dtypes and device.

Whatever can change between two calls is asked again: the environment, the adapter and the session.
"""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from rlxops import _dispatch, _probing, _replay
from rlxops._call import Call
from rlxops._device_array import DeviceArray
from rlxops._device_names import DeviceRef, Named
from rlxops._devices import settings
from rlxops._policy import CPU


class _Checked(NamedTuple):
    # Among its inputs a Python number is as it was converted, and an array is None.
    call: Call
    home: DeviceRef
    # What its dtypes were checked against.
    adapter: _probing.Adapter


_checked: dict[Hashable, _Checked] = {}


def key_for(
    work: object, options: object, operands: Iterable[Any], out: object, request: object
) -> Hashable:
    """None where something is of a kind that must be checked each time."""
    if not (request is None or isinstance(request, str | Named)):
        return None
    if out is not None and type(out) is not DeviceArray:
        return None
    arrays = operands if out is None else (*operands, out)
    return _replay.key_for((work, request, out is None), options, arrays, DeviceArray)


def run(key: Hashable, operands: Iterable[Any], out: object) -> list[Any] | None:
    """None if the call is new, or is to be reported."""
    if (found := _checked.get(key)) is None:
        return None
    (call, home, adapter), current = found, settings()
    current.policy.check_allowed(home)
    if current.reports or _probing.adapter(home) is not adapter:
        return None
    pairs = zip(operands, call.inputs, strict=True)
    call = call._replace(inputs=[given if number is None else number for given, number in pairs])
    return _dispatch.session_of(home).run(call, [out] * len(call.result_shapes), True)


def remember(key: Hashable, operands: Iterable[Any], call: Call) -> None:
    pairs = zip(operands, call.inputs, strict=True)
    arrays = [(given, taken) for given, taken in pairs if type(given) is DeviceArray]
    home = arrays[0][0].device
    if home == CPU or any(given is not taken for given, taken in arrays):
        return
    numbers = [None if type(each) is DeviceArray else each for each in call.inputs]
    if len(_checked) >= _replay.MOST_PLANS:
        _checked.clear()
    adapter = _probing.adapter(home)
    _checked[key] = _Checked(call._replace(inputs=numbers), home, adapter)
