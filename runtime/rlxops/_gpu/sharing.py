"""Device memory that another library owns or uses, and the order of the work on it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rlxops._gpu.allocator import Streams
from rlxops._gpu.storage import Storage, segment_length
from rlxops.base.dtypes import DType
from rlxops.errors import DeviceUnavailableError, ExportError

if TYPE_CHECKING:
    from rlxops._gpu.session import Session

# Kernels take a buffer to start on such a boundary, as an allocation does.
_ALIGNMENT = 16


def _streams(session: "Session") -> Streams:
    if session.allocator.streams is None:
        raise DeviceUnavailableError(f"the driver of {session.device} cannot share its memory")
    return session.allocator.streams


class BorrowedStorage(Storage):
    def __init__(
        self, session: "Session", address: int, size: int, dtype: DType, owner: object
    ) -> None:
        self._streams = _streams(session)
        self.session, self.size, self.dtype, self._owner = session, size, dtype, owner
        self.address: int = address
        self.is_shared, self._guard_bytes = True, 0
        self.segment = segment_length(session, dtype)
        self.lead = address % _ALIGNMENT // dtype.itemsize
        self.blocks = self._slices(address - address % _ALIGNMENT)

    def write(self, array: NDArray[Any] | None) -> None:
        if array is not None and self.size:
            flat = np.ascontiguousarray(array, self.dtype).reshape(-1)
            self.session.driver.write(self.address, flat.view(np.uint8))

    def read(self) -> NDArray[Any]:
        values = np.empty(self.size, self.dtype)
        if self.size:
            self.session.driver.read(self.address, values.view(np.uint8))
        return values

    def end_loan(self, stream: int | None, is_written: bool) -> None:
        """`stream` is the one on which the owner will go on, where that is known."""
        session = self.session
        if stream is not None:
            session.locked(lambda: self._streams.precede(stream))
        elif is_written:
            session.locked(session.driver.synchronize)
        else:
            session.locked(self._streams.precede_all)
            session.locked(lambda: session.allocator.hold(self._owner))


def copy_of(storage: Storage) -> Storage:
    def work() -> Storage:
        copy = storage.session.new_storage(storage.size, storage.dtype)
        copy.copy_from(storage)
        return copy

    _streams(storage.session)
    return storage.session.locked(work)


def lend(storage: Storage, stream: int | None) -> int:
    """The first element's address. The consumer's stream is made to wait for our work so far."""
    streams, address = _streams(storage.session), storage.address
    if address is None:
        raise ExportError(f"this array lies in {len(storage.blocks)} separate buffers")

    def work() -> None:
        storage.is_shared = True
        for block in storage.allocations:
            block.was_lent = True
        if stream is not None:
            streams.precede(stream)

    storage.session.locked(work)
    return address
