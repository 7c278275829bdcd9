"""Device memory that another library owns, and the order of the work on it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlxops.base.dtypes import DType
from rlxops.core.operands import Shape
from rlxops_backends.kernels import index_ranges
from rlxops_backends.kernels.description import VECTOR_BYTES
from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.storage import Storage, segment_length, streams_of


class BorrowedStorage(Storage):
    """Its `size` spans all elements. Only kernels can read one that has `strides`."""

    def __init__(
        self, gpu: Gpu, address: int, shape: Shape, strides: Shape, dtype: DType, owner: object
    ) -> None:
        self._streams = streams_of(gpu)
        self.gpu, self.size, self.dtype, self._owner = gpu, math.prod(shape), dtype, owner
        moving = [axis for axis, extent in enumerate(shape) if extent != 1]
        dense = index_ranges.dense_strides(shape)
        if self.size and any(strides[axis] != dense[axis] for axis in moving):
            self.strides = tuple(strides[axis] for axis in moving)
            self.size = 1 + sum((shape[axis] - 1) * strides[axis] for axis in moving)
        self.address: int = address
        self.is_shared, self._guard_bytes = True, 0
        self.segment = segment_length(gpu, dtype)
        # Kernels take a buffer to start on a vector, as an allocation does.
        self.lead = address % VECTOR_BYTES // dtype.itemsize
        self.blocks = self._slices(address - address % VECTOR_BYTES)

    def write(self, array: NDArray[Any] | None) -> None:
        if array is not None and self.size:
            flat = np.ascontiguousarray(array, self.dtype).reshape(-1)
            self.gpu.driver.write(self.address, flat.view(np.uint8))

    def read(self) -> NDArray[Any]:
        values = np.empty(self.size, self.dtype)
        if self.size:
            self.gpu.driver.read(self.address, values.view(np.uint8))
        return values

    def begin_loan(self, stream: int) -> None:
        """For an owner that has not made our stream wait for its own."""
        self.gpu.locked(self._streams.follow, stream)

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
