"""A library as a session: what the runtime sees of each graph back end."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlxops.base import default_rounding
from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import DType
from rlxops.base.totals import TOTAL
from rlxops.core.bound import Bound, Slot
from rlxops.core.device_array import DeviceArray
from rlxops.core.operands import Array, Shape, native_dtype
from rlxops.errors import PlaceError, UnsupportedError
from rlxops_backends.graphs import lowering
from rlxops_backends.graphs.library import Library, Tensor

# A program that never waits is made to after so many calls that check places.
_MOST_UNCHECKED = 256

Function = Callable[..., Sequence[Any]]

_READ_THE_SIGN_OF_NAN = ("copysign", "signbit")


class Runner(NamedTuple):
    """How a library runs a graph. What it holds need not be the tensors that it traces."""

    library: Library
    # From a function of tensors that have these shapes and dtypes, to one of held arrays.
    compile: Callable[[Function, Sequence[Slot]], Function]
    upload: Callable[[Array], Any]
    download: Callable[[Any], Array]
    synchronize: Callable[[], None]


class Storage:
    """The library's arrays never change, so `out=` gets a new one."""

    def __init__(self, session: "Session", held: Any) -> None:
        self.session, self.held = session, held

    def to_host(self, shape: Shape, dtype: DType) -> NDArray[Any]:
        self.session.check_places()
        return np.array(self.session.runner.download(self.held), dtype).reshape(shape)

    def overlaps(self, other: object) -> bool:
        return other is self

    def replaced_by(self, result: "Storage") -> "Storage":
        return result


class Session:
    def __init__(self, device: DeviceRef, runner: Runner) -> None:
        self.device, self.runner = device, runner
        self.faults: list[Any] = []

    def prepare(self, bound: Bound) -> "Executable":
        return Executable(self, bound)

    def wrap(self, held: Any, shape: Shape, dtype: DType) -> DeviceArray:
        return DeviceArray(shape, dtype, self.device, Storage(self, held))

    def upload(self, array: Array) -> DeviceArray:
        dtype = native_dtype(array)
        return self.wrap(self.runner.upload(np.array(array, dtype, order="C")), array.shape, dtype)

    def synchronize(self) -> None:
        self.runner.synchronize()
        self.check_places()

    def check_places(self) -> None:
        faults, self.faults = self.faults, []
        if any(self.runner.download(each).any() for each in faults):
            raise PlaceError.on(self.device)


class Executable:
    def __init__(self, session: Session, bound: Bound) -> None:
        self._session, self._bound, self._feeds = session, bound, lowering.feeds_of(bound)
        # How many tensors each result has. Any further ones are faults.
        self._counts = [(1 + (dtype == TOTAL)) * (math.prod(s) > 0) for s, dtype in bound.results]
        self.forms = [Slot(bound.slots[slot].shape, dtype) for slot, dtype in self._feeds]
        self._compiled = (
            session.runner.compile(self.traced, self.forms) if any(self._counts) else None
        )

    def traced(self, *tensors: Tensor) -> list[Tensor]:
        fed = dict(zip(self._feeds, tensors, strict=True))
        library, label = self._session.runner.library, self._bound.work.label
        try:
            if label in _READ_THE_SIGN_OF_NAN and not library.bitcast:
                raise UnsupportedError(f"{library.name} cannot see the sign of a NaN")
            results, faults = lowering.lower(library, self._bound, fed)
        except UnsupportedError as lack:
            device = self._session.device
            raise UnsupportedError(f"{device} cannot compute {label}: {lack}") from None
        return [*(part for result in results for part in result), *faults]

    def run(self, inputs: Sequence[Any], outs: Sequence[Any], stays: bool) -> list[Any]:
        return default_rounding.run(self._run, inputs, outs, stays)

    def _run(self, inputs: Sequence[Any], outs: Sequence[Any], stays: bool) -> list[Any]:
        session = self._session
        given = [self._held(inputs[slot], dtype) for slot, dtype in self._feeds]
        made = iter(self._compiled(*given) if self._compiled else ())
        parts = [[next(made) for _ in range(count)] for count in self._counts]
        session.faults += made
        if not stays or len(session.faults) > _MOST_UNCHECKED:
            session.check_places()
        results = []
        for slot, held, out in zip(self._bound.results, parts, outs, strict=True):
            if stays:
                result = session.wrap(held[0], *slot) if held else session.upload(np.empty(*slot))
                if out is not None:
                    out.storage = result.storage
            else:
                result = self._on_host(held, slot)
                if out is not None:
                    np.copyto(out, result)
            results.append(result if out is None else out)
        return results

    def _held(self, given: Any, dtype: DType) -> Any:
        runner = self._session.runner
        if isinstance(given, DeviceArray) and given.dtype == dtype:
            return given.storage.held
        if isinstance(given, DeviceArray):
            return given.storage.held.astype(runner.upload(np.zeros((), dtype)).dtype)
        with np.errstate(over="ignore"):
            return runner.upload(np.array(given, dtype, order="C"))

    def _on_host(self, held: Sequence[Any], slot: Slot) -> Any:
        result, parts = np.empty(*slot), list(map(self._session.runner.download, held))
        if slot.dtype == TOTAL and parts:
            value, extra = (each.reshape(slot.shape) for each in parts)
            result["value"] = value
            result["extra"] = (
                extra.astype(np.int64).view(float) if extra.dtype.kind == "i" else extra
            )
        elif parts:
            result[...] = parts[0].reshape(slot.shape)
        return result
