"""Arrays that stay on a device between calls."""

import contextlib
import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rlxops.base.device_names import DeviceRef
from rlxops.base.dtypes import DType
from rlxops.core.operators import Operators
from rlxops.errors import ArgumentError, DeviceError

# Showing more would download the whole of a large array to print a few of its elements.
_MOST_SHOWN = 1000


class Storage(Protocol):
    def to_host(self, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
        """A copy, once the work that writes it is done."""


class DeviceArray(Operators):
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

    # Otherwise `host + array` would copy it to the host unasked.
    __array_ufunc__ = None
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
