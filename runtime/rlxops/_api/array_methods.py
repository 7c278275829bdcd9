"""The calls behind the operators and methods of a DeviceArray."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rlxops._api import traces
from rlxops._api.entry import call
from rlxops._api.requests import request_for
from rlxops._api.transfers import to_device
from rlxops._api.user_code import fuse_built_ins
from rlxops.core import sessions
from rlxops.core.device_array import DeviceArray
from rlxops.core.operators import OF_TWO
from rlxops.errors import ArgumentError, ExpressionError, ShapeError

# NumPy's other functions take a copy on the host, as np.asarray does.
_ON_THE_DEVICE = frozenset(
    "amax amin argmax argmin clip cumsum max mean min prod std sum var where".split()
)
_OF_THE_SHAPE = ("ndim", "shape", "size")
_ELEMENTWISE = ("clip", "where")


def _hollow(array: DeviceArray) -> Any:
    """An array of that shape which takes no memory."""
    return np.empty(array.shape, np.dtype([]))


def _on_the_host(value: Any) -> Any:
    if isinstance(value, list | tuple) and any(
        isinstance(v, DeviceArray | list | tuple) for v in value
    ):
        return (list if isinstance(value, list) else tuple)(map(_on_the_host, value))
    return value.numpy() if isinstance(value, DeviceArray) else value


class ArrayCalls:
    def built_in(self, kind: str, op: str, /, *operands: Any, out: Any = None) -> Any:
        return call(request_for, (kind, op), out, None, *operands)

    def fused(self, text: str, *operands: Any, out: Any = None) -> Any:
        return fuse_built_ins(text)(*operands, out=out)

    def as_in_numpy(self, name: str, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
        named = dict(named)
        [out] = out if isinstance(out := named.pop("out", None), tuple) else [out]
        if name in OF_TWO and not named:
            return OF_TWO[name](*args, out=out)
        # Its arrays and numbers become inputs, so that each kind of call is read only once.
        trace, inputs = traces.Trace(["x"]), dict[str, Any]()
        count = len(args) if name in _ELEMENTWISE or name not in _ON_THE_DEVICE else 1

        def operand(key: str, value: Any, is_one: bool) -> str:
            if not is_one or value is None:
                return trace.option(key, value)
            inputs[f"x{len(inputs)}"] = value
            return f"x{len(inputs) - 1}"

        given = [operand("axis", each, place < count) for place, each in enumerate(args)]
        given += (f"{k}={operand(k, v, name in _ELEMENTWISE)}" for k, v in named.items())
        try:
            function = fuse_built_ins(f"np.{name}({', '.join(given)})")
        except ExpressionError as error:
            cause = str(error).partition("\n")[0].partition("error: ")[2]
            message = f"np.{name} cannot run on a DeviceArray: {cause}. Call .numpy() first"
            raise ArgumentError(message) from None
        return function(out=out, **inputs)

    def numpy_function(self, function: Any, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
        name = function.__name__
        if name in _OF_THE_SHAPE and args:
            return function(_hollow(args[0]), *args[1:], **named)
        if (
            name in _ON_THE_DEVICE
            and function.__module__ == "numpy"
            and (name, len(args)) != ("where", 1)
        ):
            return self.as_in_numpy(name, args, named)
        return function(
            *_on_the_host(tuple(args)), **{k: _on_the_host(v) for k, v in named.items()}
        )

    def rearranged(self, array: DeviceArray, change: Callable[[Any], Any]) -> DeviceArray:
        """Off the CPU, the elements pass through the host."""
        whole = array.storage if isinstance(array.storage, np.ndarray) else array.numpy()
        return sessions.session_for(array.device).upload(np.asarray(change(whole)))

    def indexed(self, array: DeviceArray, index: Any) -> DeviceArray:
        for part in index if isinstance(index, tuple) else (index,):
            is_whole = isinstance(part, int | np.integer) and not isinstance(part, bool)
            if not (is_whole or isinstance(part, slice) or part is None or part is ...):
                kind = type(part).__name__
                raise ArgumentError(
                    f"a DeviceArray takes no {kind} as an index; call .numpy() first"
                )
        _hollow(array)[index]
        return self.rearranged(array, operator.itemgetter(index))

    def reshaped(self, array: DeviceArray, shape: Sequence[Any]) -> DeviceArray:
        try:
            wanted = _hollow(array).reshape(*shape).shape
        except (TypeError, ValueError) as error:
            raise ShapeError(str(error)) from None
        if getattr(array.storage, "is_flat", False):
            return DeviceArray(wanted, array.dtype, array.device, (+array).storage)
        return self.rearranged(array, lambda whole: whole.reshape(wanted))

    def rows(self, array: DeviceArray) -> Iterator[DeviceArray]:
        return (to_device(np.asarray(row), array.device) for row in array.numpy())

    def exported(self, array: Any, *options: Any) -> Any:
        from rlxops._interop import dlpack_export

        return dlpack_export.export(array, *options)

    def dlpack_device(self, array: Any) -> tuple[int, int]:
        from rlxops._interop import dlpack_export

        return dlpack_export.device_of(array)
