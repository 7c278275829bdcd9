"""Keeps freed device buffers for later arrays, since allocating stalls most drivers."""

from collections import OrderedDict, defaultdict, deque
from typing import Any

from rlxops.backend import Driver
from rlxops.errors import OutOfMemoryError
from rlxops_backends.kernels.streams import Streams

_SMALLEST_BYTES = 512
# Sizes are rounded up to this many leading bits, which wastes at most an eighth.
_SIZE_BITS = 4
_LARGEST_UNIT = 1 << 28


class Block:
    __slots__ = ("buffer", "size", "was_lent")

    def __init__(self, buffer: Any, size: int) -> None:
        self.buffer, self.size = buffer, size
        # Another library's streams may be using it, even after that library has let go.
        self.was_lent = False


class Allocator:
    """Work runs in order, so a block can be handed out while launches that use it still wait.

    Ctrl-C can land after any call, so none stands between two changes that belong together.
    """

    def __init__(self, driver: Driver, pool_bytes: int) -> None:
        self._driver, self._pool_bytes = driver, pool_bytes
        self.used_bytes = self.idle_bytes = 0
        # Also keeps a forked child from finalizing the driver's objects.
        self._used: dict[Block, None] = {}
        self._idle_by_age: OrderedDict[Block, None] = OrderedDict()
        self._idle_by_size: defaultdict[int, dict[Block, None]] = defaultdict(dict)
        # The garbage collector adds to this at any time, without the GPU's lock.
        self.returned: deque[Block] = deque()
        self.streams: Streams | None = getattr(driver, "streams", None)
        self._held: deque[tuple[Any, object]] = deque()

    def check_room(self, size: int) -> None:
        """Refuses an array before any of its blocks is allocated."""
        self.collect()
        total = self._driver.limits.memory_bytes
        if total is not None and self.used_bytes + size > total:
            raise OutOfMemoryError(
                f"cannot allocate {size:,} bytes: the device has {total:,}, "
                f"of which arrays hold {self.used_bytes:,}"
            )

    def rounded(self, size: int) -> int:
        """The size of the block that holds this many bytes."""
        unit = max(_SMALLEST_BYTES, 1 << max(0, size.bit_length() - _SIZE_BITS))
        unit = min(unit, _LARGEST_UNIT)
        return min(-(-max(size, 1) // unit) * unit, self._driver.limits.buffer_bytes)

    def can_wait(self, block: Block) -> bool:
        """Whether collecting this block, which has just come back, would free nothing."""
        fits = self.idle_bytes + block.size <= self._pool_bytes
        return fits and len(self.returned) == 1 and not self._held

    def take_returned(self, size: int) -> Block | None:
        """The block that waits to be collected, if it has this rounded size. It stays in use."""
        if not self.returned or (block := self.returned[0]).size != size or block.was_lent:
            return None
        del self.returned[0]
        return block

    def take(self, size: int) -> Block:
        size = self.rounded(size)
        if self._idle_by_size[size]:
            self._reclaim(next(reversed(self._idle_by_size[size])))
            block, _ = self._idle_by_size[size].popitem()
            del self._idle_by_age[block]
            self.idle_bytes -= size
        else:
            block = Block(self._allocate(size), size)
        self._used[block] = None
        self.used_bytes += size
        return block

    def _reclaim(self, block: Block) -> None:
        # Not only the stream that the consumer named, which may be gone by now.
        if block.was_lent and self.streams:
            self.streams.follow_all()
            block.was_lent = False

    def hold(self, owner: object) -> None:
        """Keeps another library's array alive until our work so far is done."""
        assert self.streams
        self._held.append((self.streams.mark(), owner))

    def _allocate(self, size: int) -> Any:
        if (total := self._driver.limits.memory_bytes) is not None:
            self._trim(total - self.used_bytes - size)
        try:
            return self._driver.allocate(size)
        except OutOfMemoryError:
            if not self.idle_bytes:
                raise
        self._trim(0)
        return self._driver.allocate(size)

    def collect(self) -> None:
        while self._held and self.streams and self.streams.is_done(self._held[0][0]):
            self.streams.discard(self._held.popleft()[0])
        while self.returned:
            block = self.returned[0]
            del self.returned[0], self._used[block]
            self._idle_by_age[block] = self._idle_by_size[block.size][block] = None
            self.used_bytes -= block.size
            self.idle_bytes += block.size
        if self.idle_bytes > self._pool_bytes:
            self._trim(self._pool_bytes)

    def _trim(self, kept_bytes: int) -> None:
        while self.idle_bytes > max(0, kept_bytes):
            oldest = next(iter(self._idle_by_age))
            self._reclaim(oldest)
            self._idle_by_size[oldest.size].pop(oldest, None)
            del self._idle_by_age[oldest]
            self.idle_bytes -= oldest.size
            self._driver.free(oldest.buffer)
