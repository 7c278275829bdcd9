"""The way from what a caller passes to a call's results. Every op takes it."""

from collections.abc import Callable, Mapping
from typing import Any

from rlxops import _device_replay, _dispatch, _operands, _replay, _short_way
from rlxops._call import Call
from rlxops._device_array import DeviceArray
from rlxops._device_names import DeviceLike

# Checks the operands, by name, and the options that follow them.
Planner = Callable[..., Call]

# A list may be a pair of tensors.
_PLAIN_OUTS = _operands.PLAIN - {list}


def run(
    plan: Planner,
    op: object,
    operands: Mapping[str, Any],
    options: tuple[Any, ...],
    out: object,
    device: DeviceLike,
) -> list[Any]:
    """Runs `plan(op, operands, *options)`, on the arrays of any library."""
    if type(out) in _PLAIN_OUTS and _operands.PLAIN.issuperset(map(type, operands.values())):
        return _run(plan, op, operands, options, out, device)
    from rlxops._interop import loans

    def work(arrays: Mapping[str, Any], outs: object) -> list[Any]:
        if not any(map(_operands.is_lazy, (*arrays.values(), outs))):
            return _run(plan, op, arrays, options, outs, device)
        from rlxops._interop import dask_graphs

        return dask_graphs.build(lambda given: plan(op, given, *options), arrays, outs, device)

    return loans.run(work, operands, out)


def _run(
    plan: Planner,
    op: object,
    operands: Mapping[str, Any],
    options: tuple[Any, ...],
    out: object,
    device: DeviceLike,
) -> list[Any]:
    key, remember = None, _replay.remember
    if DeviceArray in map(type, operands.values()):
        key = _device_replay.key_for((plan, op), options, operands.values(), out, device)
        if key and (results := _device_replay.run(key, operands.values(), out)):
            return results
        remember = _device_replay.remember
    elif out is None and _short_way.means_cpu(device):
        key = _replay.key_for((plan, op), options, operands.values())
        if key and (result := _replay.run(key, operands.values())) is not None:
            return [result]
    call = plan(op, operands, *options)
    results = _dispatch.run(call, out, device)
    if key:
        remember(key, operands.values(), call)
    return results
