"""The way from what a caller passes to a call's results. Every op takes it."""

from collections.abc import Callable, Mapping
from typing import Any

from rlxops import _cpu_replay, _device_replay, _dispatch, _replay, _short_way
from rlxops._call import Call
from rlxops._interop import labels
from rlxops.base import default_rounding
from rlxops.base.device_names import DeviceLike
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import PLAIN, is_lazy

# Checks the operands, by name, and the options that follow them.
Planner = Callable[..., Call]

# A list may be a pair of tensors.
_PLAIN_OUTS = PLAIN - {list}


def run(
    plan: Planner,
    op: object,
    operands: Mapping[str, Any],
    options: tuple[Any, ...],
    out: object,
    device: DeviceLike,
) -> list[Any]:
    """Runs `plan(op, operands, *options)`, on the arrays of any library."""
    if type(out) in _PLAIN_OUTS and PLAIN.issuperset(map(type, operands.values())):
        return _run(plan, op, operands, options, out, device)
    if labels.are_among(*operands.values(), *(out if isinstance(out, tuple | list) else [out])):
        return labels.run(
            lambda given: plan(op, given, *options),
            lambda given, outs: run(plan, op, given, options, outs, device),
            operands,
            out,
        )
    from rlxops._interop import dlpack_import

    def work(arrays: Mapping[str, Any], outs: object) -> list[Any]:
        if not any(map(is_lazy, (*arrays.values(), outs))):
            return _run(plan, op, arrays, options, outs, device)
        from rlxops._interop import dask_graphs

        planned = default_rounding.in_default_mode(lambda given: plan(op, given, *options))
        return dask_graphs.build(planned, arrays, outs, device)

    return dlpack_import.run(work, operands, out)


def _run(
    plan: Planner,
    op: object,
    operands: Mapping[str, Any],
    options: tuple[Any, ...],
    out: Any,
    device: DeviceLike,
) -> list[Any]:
    given = operands.values()
    # Where subnormals are flushed, the text of one is that of 0.
    key = default_rounding.run(_replay.key_for, (plan, op, device), options, given, out)
    if (repeat := _replay.repeats.get(key)) and (results := repeat(given, out)):
        return results
    return default_rounding.run(_checked, plan, op, operands, options, out, device, key)


def _checked(
    plan: Planner,
    op: object,
    operands: Mapping[str, Any],
    options: tuple[Any, ...],
    out: Any,
    device: DeviceLike,
    key: tuple[Any, ...] | None,
) -> list[Any]:
    call, given = plan(op, operands, *options), operands.values()
    results = _dispatch.run(call, out, device)
    if key and DeviceArray in map(type, given):
        _replay.remember(key, _device_replay.prepared(call, given))
    elif key and out is None and _short_way.means_cpu(device):
        _replay.remember(key, _cpu_replay.prepared(call, given, device))
    return results
