"""A dense array in device memory, in as many buffers as the device's limits ask for."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlxops.base.dtypes import DType
from rlxops.core.operands import native_dtype
from rlxops.errors import DeviceError, DeviceUnavailableError, ExportError
from rlxops_backends.kernels.allocator import Block
from rlxops_backends.kernels.description import VECTOR_BYTES, WORD_BYTES
from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.streams import Streams

guarding = contextvars.ContextVar("guarding", default=False)

_GUARD_BYTES = 64
_GUARD = 0xA5
# With these, a kernel's 32-bit offsets can span a few segments without overflow.
_MOST_ELEMENTS = 1 << 29
_MOST_BYTES = 1 << 31


class GuardError(DeviceError):
    """A kernel wrote outside its result."""


@contextlib.contextmanager
def guard_bytes() -> Iterator[None]:
    """Surrounds new buffers with a pattern. A call that changes it raises GuardError."""
    token = guarding.set(True)
    try:
        yield
    finally:
        guarding.reset(token)


def streams_of(gpu: Gpu) -> Streams:
    if gpu.allocator.streams is None:
        raise DeviceUnavailableError(f"the driver of {gpu.device} cannot share its memory")
    return gpu.allocator.streams


def segment_bytes(gpu: Gpu) -> int:
    """Whole vectors, so that the one which holds a segment's last element can be loaded."""
    room = min(gpu.driver.limits.buffer_bytes, _MOST_BYTES) - 2 * _GUARD_BYTES
    return room - room % VECTOR_BYTES


def segment_length(gpu: Gpu, dtype: DType) -> int:
    return min(segment_bytes(gpu) // dtype.itemsize, _MOST_ELEMENTS)


def new_lead(dtype: DType) -> int:
    """Of an array that is made now."""
    return _GUARD_BYTES // dtype.itemsize if guarding.get() else 0


def _in_words(size: int) -> int:
    return -(-size // WORD_BYTES) * WORD_BYTES


class Storage:
    """All but `to_host`, `replaced_by`, `copy` and `lend` need the GPU's lock."""

    # Of the first element, where the driver gives addresses and the blocks follow one another.
    address: int | None = None
    # Whether another library may know that address.
    is_shared = False
    allocations: Sequence[Block] = ()
    # It serves any shape of its size.
    is_flat = True
    # In elements, for each axis that has more than one. Empty for a dense array in C order.
    strides: tuple[int, ...] = ()

    def __init__(self, gpu: Gpu, size: int, dtype: DType) -> None:
        self.gpu, self.size, self.dtype = gpu, size, dtype
        # Each block holds this many elements, after `lead` others.
        self.segment = segment_length(gpu, dtype)
        self._guard_bytes = _GUARD_BYTES if guarding.get() else 0
        self.lead = new_lead(dtype)
        gpu.allocator.check_room(size * dtype.itemsize)
        try:
            self._allocate()
        except BaseException:
            # The traceback would keep this alive, and with it memory that the caller needs.
            self.release()
            raise
        if self._guard_bytes:
            gpu.guarded.append(self)

    def _allocate(self) -> None:
        allocator, whole = self.gpu.allocator, _in_words(self.size * self.dtype.itemsize)
        count = max(1, -(-self.size // self.segment))
        # DLPack describes an array by one address.
        is_sliced = count > 1 and allocator.streams is not None and not self._guard_bytes
        if is_sliced and whole <= self.gpu.driver.limits.buffer_bytes:
            self.allocations = [allocator.take(whole)]
            self.address = self.allocations[0].buffer
            self.blocks = self._slices(self.allocations[0].buffer)
            return
        self.allocations = self.blocks = []
        for index in range(count):
            self.blocks.append(allocator.take(self._padded_bytes(index)))
        if count == 1 and allocator.streams is not None:
            self.address = self.blocks[0].buffer + self._guard_bytes

    @property
    def form(self) -> tuple[int, int, tuple[int, ...]]:
        """With the shape and dtype, this decides the plan."""
        return self.segment, self.lead, self.strides

    def _slices(self, base: int) -> list[Block]:
        step = self.segment * self.dtype.itemsize
        indices = range(max(1, -(-self.size // self.segment)))
        return [Block(base + index * step, self._padded_bytes(index)) for index in indices]

    def release(self) -> None:
        if allocations := self.allocations:
            self.allocations = self.blocks = []
            self.gpu.give_back(allocations)

    __del__ = release

    def overlaps(self, other: object) -> bool:
        if not isinstance(other, Storage) or self.address is None or other.address is None:
            return other is self
        ends = (each.size * each.dtype.itemsize + (each.address or 0) for each in (self, other))
        return other is self or max(self.address, other.address) < min(ends)

    def copy_from(self, source: "Storage") -> None:
        streams, itemsize = self.gpu.allocator.streams, self.dtype.itemsize
        assert streams is not None
        for index, (to, block) in enumerate(zip(self.blocks, source.blocks, strict=True)):
            target, origin = to.buffer + self.lead * itemsize, block.buffer + source.lead * itemsize
            if self.size:
                streams.copy(target, origin, self.length(index) * itemsize)

    def replaced_by(self, result: "Storage") -> "Storage":
        """A storage with the result's values. Memory that is shared must stay where it is."""
        if result is self or not self.is_shared:
            return result
        self.gpu.locked(lambda: self.copy_from(result))
        return self

    def copy(self) -> "Storage":
        def work() -> Storage:
            copy = blank(self.gpu, self.size, self.dtype)
            copy.copy_from(self)
            return copy

        streams_of(self.gpu)
        return self.gpu.locked(work)

    def lend(self, stream: int | None) -> int:
        """The first element's address. The consumer's stream then waits for our work so far."""
        streams, address = streams_of(self.gpu), self.address
        if address is None:
            raise ExportError(f"this array lies in {len(self.blocks)} separate buffers")

        def work() -> None:
            self.is_shared = True
            for block in self.allocations:
                block.was_lent = True
            if stream is not None:
                streams.precede(stream)

        self.gpu.locked(work)
        return address

    def length(self, index: int) -> int:
        """The elements in one block."""
        return min(self.segment, self.size - index * self.segment)

    def _padded_bytes(self, index: int) -> int:
        return _in_words(self.length(index) * self.dtype.itemsize) + 2 * self._guard_bytes

    def _data(self, index: int) -> slice:
        return slice(self._guard_bytes, (self.lead + self.length(index)) * self.dtype.itemsize)

    def write(self, array: NDArray[Any] | None) -> None:
        """With no array, only a guarded block is filled, so that a missed result shows too."""
        if array is None and not self._guard_bytes:
            return
        flat = None if array is None else np.ascontiguousarray(array, self.dtype).reshape(-1)
        for index, block in enumerate(self.blocks):
            part = None if flat is None else flat[index * self.segment :][: self.segment]
            if part is not None and part.nbytes == self._padded_bytes(index):
                data = part.view(np.uint8)
            else:
                data = np.full(self._padded_bytes(index), _GUARD, np.uint8)
                if part is not None:
                    data[self._data(index)] = part.view(np.uint8)
            if data.size:
                self.gpu.driver.write(block.buffer, data)

    def read(self) -> NDArray[Any]:
        whole = np.empty(_in_words(self.size * self.dtype.itemsize), np.uint8)
        for index, block in enumerate(self.blocks):
            part = whole[index * self.segment * self.dtype.itemsize :]
            if self._guard_bytes:
                data = self._read_guarded(index)
                part[: data.size] = data
            elif self.size:
                self.gpu.driver.read(block.buffer, part[: self._padded_bytes(index)])
        return whole[: self.size * self.dtype.itemsize].view(self.dtype)

    def check_guards(self) -> None:
        for index in range(len(self.blocks)):
            self._read_guarded(index)

    def _read_guarded(self, index: int) -> NDArray[np.uint8]:
        padded, data = np.empty(self._padded_bytes(index), np.uint8), self._data(index)
        self.gpu.driver.read(self.blocks[index].buffer, padded)
        for side, guard in (("before", padded[: data.start]), ("after", padded[data.stop :])):
            if (guard != _GUARD).any():
                raise GuardError(
                    f"a kernel on {self.gpu.device} wrote {side} a buffer of "
                    f"{self.length(index)} {self.dtype} elements"
                )
        return padded[data]

    def to_host(self, shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
        values = self.gpu.locked(self.read)
        self.gpu.locked(self.gpu.alarm.check)
        return values.reshape(shape)


def blank(gpu: Gpu, size: int, dtype: DType) -> Storage:
    storage = Storage(gpu, size, dtype)
    storage.write(None)
    return storage


def uploaded(gpu: Gpu, array: NDArray[Any]) -> Storage:
    storage = Storage(gpu, array.size, native_dtype(array))
    storage.write(array)
    return storage


def maker(gpu: Gpu, size: int, dtype: DType) -> Callable[[], Storage]:
    """Makes unguarded arrays. In a loop, each takes the block of an earlier one as it is."""
    allocator, segment = gpu.allocator, segment_length(gpu, dtype)
    if size > segment:
        return lambda: Storage(gpu, size, dtype)
    block_size = allocator.rounded(_in_words(size * dtype.itemsize))

    def make() -> Storage:
        # First, so that Ctrl-C cannot come between taking the block and owning it.
        made = Storage.__new__(Storage)
        if (block := allocator.take_returned(block_size)) is None:
            return Storage(gpu, size, dtype)
        made.gpu, made.size, made.dtype = gpu, size, dtype
        made.segment, made.lead, made._guard_bytes = segment, 0, 0
        made.allocations = made.blocks = [block]
        if allocator.streams is not None:
            made.address = block.buffer
        return made

    return make
