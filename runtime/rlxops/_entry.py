"""The way from what a caller passes to a call's results. Every op takes it."""

from collections.abc import Callable, Mapping
from typing import Any

from rlxops import _dispatch, _replay, _short_way
from rlxops._call import Call
from rlxops._device_names import DeviceLike

# Checks the operands, by name, and the options that follow them.
Planner = Callable[..., Call]


def run(
    plan: Planner,
    op: object,
    operands: Mapping[str, Any],
    options: tuple[Any, ...],
    out: object,
    device: DeviceLike,
) -> list[Any]:
    """Runs `plan(op, operands, *options)`."""
    key = None
    if out is None and _short_way.means_cpu(device):
        key = _replay.key_for((plan, op), options, operands.values())
        if key and (result := _replay.run(key, operands.values())) is not None:
            return [result]
    call = plan(op, operands, *options)
    results = _dispatch.run(call, out, device)
    if key:
        _replay.remember(key, operands.values(), call)
    return results
