"""Arrays that stay on a device between calls."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import DType
from rlxops.core.numpy_methods import NumpyMethods
from rlxops.core.operators import Operators
from rlxops.errors import ArgumentError, DeviceError

# Showing more would download the whole of a large array to print a few of its elements.
_MOST_SHOWN = 1000


class Storage(Protocol):
    def to_host(self, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
        """A copy, once the work that writes it is done."""


class DeviceArray(Operators, NumpyMethods):
    """Made by `to_device`, and by calls on other DeviceArrays. Its memory is freed with it."""

    __slots__ = ("__weakref__", "_device", "_dtype", "_shape", "storage")

    def __init__(
        self, shape: tuple[int, ...], dtype: DType, device: DeviceRef, storage: Any
    ) -> None:
        self._shape, self._dtype, self._device = shape, dtype, device
        self.storage = storage

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def device(self) -> DeviceRef:
        return self._device

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def numpy(self) -> NDArray[Any]:
        """A copy on the host. This waits for the device."""
        if isinstance(self.storage, np.ndarray):
            return self.storage.copy()
        storage: Storage = self.storage
        return storage.to_host(self._shape, self._dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError(f"an array on {self._device} becomes a NumPy array only by a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return self.calls.exported(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.calls.dlpack_device(self)

    def _as_in_numpy(self, name: str, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
        return self.calls.as_in_numpy(name, args, named)

    def __array_function__(self, function: Any, types: Any, args: Any, named: Any) -> Any:
        return self.calls.numpy_function(function, args, named)

    def item(self) -> Any:
        """Its only element, as a Python number. This waits for the device."""
        if self.size != 1:
            raise ArgumentError(f"an array of shape {self._shape} is not one number")
        return self.numpy().item()

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, form: str) -> str:
        return format(self.item(), form) if form else str(self)

    def __len__(self) -> int:
        if not self._shape:
            raise ArgumentError("an array with no axes has no length")
        return self._shape[0]

    def __iter__(self) -> Iterator["DeviceArray"]:
        return self.calls.rows(self) if len(self) else iter(())

    def __getitem__(self, index: Any) -> "DeviceArray":
        """A copy, by integers, slices, None and `...`."""
        return self.calls.indexed(self, index)  # type: ignore[no-any-return]

    def reshape(self, *shape: Any) -> "DeviceArray":
        """A copy."""
        return self.calls.reshaped(self, shape)  # type: ignore[no-any-return]

    @property
    def T(self) -> "DeviceArray":
        """A copy with its axes reversed."""
        return self.calls.rearranged(self, np.transpose)  # type: ignore[no-any-return]

    # Above a DataFrame's. Otherwise `series + array` would take it for a scalar.
    __pandas_priority__ = 5000

    def __bool__(self) -> bool:
        raise ArgumentError("the truth of a DeviceArray needs its values; call .numpy() first")

    def __reduce__(self) -> tuple[object, ...]:
        raise ArgumentError("device memory cannot be pickled or copied; use .numpy() or to_device")

    def __repr__(self) -> str:
        start, values = "DeviceArray(", ""
        if self.size <= _MOST_SHOWN:
            # A repr is needed most where the device has failed.
            with contextlib.suppress(DeviceError):
                values = np.array2string(self.numpy(), separator=", ", prefix=start) + ", "
        return f"{start}{values}shape={self._shape}, dtype={self._dtype}, device={self._device})"
