"""The calls behind the operators and the DLPack methods of a DeviceArray."""

import functools
from typing import Any

from rlxops._api.entry import call
from rlxops._api.requests import request_for
from rlxops._api.user_code import fuse

_fused = functools.cache(fuse)


class ArrayCalls:
    def built_in(self, kind: str, op: str, /, *operands: Any, out: Any = None) -> Any:
        return call(request_for, (kind, op), out, None, *operands)

    def fused(self, text: str, *operands: Any, out: Any = None) -> Any:
        return _fused(text)(*operands, out=out)

    def exported(self, array: Any, *options: Any) -> Any:
        from rlxops._interop import dlpack_export

        return dlpack_export.export(array, *options)

    def dlpack_device(self, array: Any) -> tuple[int, int]:
        from rlxops._interop import dlpack_export

        return dlpack_export.device_of(array)
