"""MLX's arrays stay in MLX: a call on them runs on the device `mlx`, and gives more of them."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from rlxops.base.device_names import DeviceLike, DeviceRef, parse_request
from rlxops.base.promotion import is_number
from rlxops.core.operands import dtype_named
from rlxops.core.sessions import session_for
from rlxops_generated.devices import Device

_DEVICE = DeviceRef(Device.MLX)


def are_all(operands: Mapping[str, Any], out: object, device: DeviceLike) -> bool:
    """With `out=`, or with another device, they are borrowed as any DLPack array is."""
    arrays = [value for value in operands.values() if not is_number(value)]
    kind = getattr(sys.modules.get("mlx.core"), "array", ())
    is_theirs = bool(arrays) and all(isinstance(value, kind) for value in arrays)
    return is_theirs and out is None and parse_request(device) in (None, _DEVICE)


def run(work: Callable[..., list[Any]], operands: Mapping[str, Any]) -> list[Any]:
    session: Any = session_for(_DEVICE)

    def ours(value: Any, name: str) -> Any:
        dtype = dtype_named(str(value.dtype).rpartition(".")[2], name)
        return session.wrap(value, tuple(value.shape), dtype)

    arrays = {name: v if is_number(v) else ours(v, name) for name, v in operands.items()}
    return [result.storage.held for result in work(arrays, None)]
