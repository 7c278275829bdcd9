"""Device memory that another library owns, and the order of the work on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlxops.base.dtypes import DType
from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.storage import Storage, segment_length, streams_of

# Kernels take a buffer to start on such a boundary, as an allocation does.
_ALIGNMENT = 16


class BorrowedStorage(Storage):
    def __init__(self, gpu: Gpu, address: int, size: int, dtype: DType, owner: object) -> None:
        self._streams = streams_of(gpu)
        self.gpu, self.size, self.dtype, self._owner = gpu, size, dtype, owner
        self.address: int = address
        self.is_shared, self._guard_bytes = True, 0
        self.segment = segment_length(gpu, dtype)
        self.lead = address % _ALIGNMENT // dtype.itemsize
        self.blocks = self._slices(address - address % _ALIGNMENT)

    def write(self, array: NDArray[Any] | None) -> None:
        if array is not None and self.size:
            flat = np.ascontiguousarray(array, self.dtype).reshape(-1)
            self.gpu.driver.write(self.address, flat.view(np.uint8))

    def read(self) -> NDArray[Any]:
        values = np.empty(self.size, self.dtype)
        if self.size:
            self.gpu.driver.read(self.address, values.view(np.uint8))
        return values

    def end_loan(self, stream: int | None, is_written: bool) -> None:
        """`stream` is the one on which the owner will go on, where that is known."""
        gpu = self.gpu
        if stream is not None:
            gpu.locked(lambda: self._streams.precede(stream))
        elif is_written:
            gpu.locked(gpu.driver.synchronize)
        else:
            gpu.locked(self._streams.precede_all)
            gpu.locked(lambda: gpu.allocator.hold(self._owner))
