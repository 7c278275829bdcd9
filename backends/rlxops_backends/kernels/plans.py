"""The launches of one call, in a form that can run again on other arrays of the same layout."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlxops.base.dtypes import INT32, DType
from rlxops.core.operands import Array
from rlxops_backends.kernels.description import (
    FAN_IN,
    FOLD_AXES,
    MOST_LANES,
    WORD_BYTES,
    Kernel,
    dtype_code,
)
from rlxops_backends.kernels.device import Gpu
from rlxops_backends.kernels.storage import Storage, blank, segment_bytes
from rlxops_generated.devices import DEVICES

# A fused program counts as one more value for this many lines of its source.
_LINES_PER_VALUE = 4
_TAP_FIELDS = ("taps", *(f"taps_{axis}" for axis in range(FOLD_AXES)))

# A slot's index, and one of its blocks.
Binding = tuple[int, int]


class Slot(NamedTuple):
    """All that planning may know of an array."""

    # The call's inputs come first, then its results, then the plan's temporaries.
    position: int
    dtype: DType
    size: int = 1
    # As in Storage. A scalar that travels with the arguments has no segments.
    segment: int = 0
    lead: int = 0
    is_aligned: bool = True
    # The positions of further results, which the same launches write in the same places.
    twins: tuple[int, ...] = ()
    # Whether each element is its own index. It then needs no buffer either.
    counts: bool = False

    @property
    def is_immediate(self) -> bool:
        return not self.segment

    @property
    def is_scalar(self) -> bool:
        return self.is_immediate and not self.counts

    def find(self, offset: int) -> tuple[Binding, int]:
        """An element's block, and its index there. Past the end, the last block goes on."""
        block = min(offset, max(0, self.size - 1)) // self.segment
        return (self.position, block), self.lead + offset - block * self.segment


def per_word(dtype: DType) -> int:
    return max(1, WORD_BYTES // dtype.itemsize)


def slot_of(position: int, array: Storage) -> Slot:
    segment, lead, is_aligned = array.form
    return Slot(position, array.dtype, array.size, segment, lead, is_aligned)


class _Launch(NamedTuple):
    kernel: Kernel
    # Each is a binding, or a buffer that only fills the place.
    buffers: list[tuple[Binding | None, Any]]
    # The inputs and params whose values stand at the start of the arguments, if any do.
    scalars: tuple[Slot, ...]
    arguments: bytes
    groups: int
    values: int


class Plan:
    def __init__(self, gpu: Gpu, slots: Sequence[Slot]) -> None:
        self._gpu, self.slots = gpu, list(slots)
        self.device, self.label, self.limits = gpu.device, gpu.label, gpu.driver.limits
        self.segment_bytes = segment_bytes(gpu)
        # The slots that the plan has added. Each is a temporary, or else has its value here.
        self._own: list[tuple[Slot, Array | None]] = []
        self._checked: list[int] = []
        self._launches: list[_Launch] = []
        # The inputs and params of the launches that are being added.
        self.operands: Sequence[Slot] = ()
        self._weights: dict[Any, int] = {None: 1}

    def most_results(self, kernel: Kernel, taps: int = 1) -> int:
        """In one launch. A power of two keeps the launches' vectors aligned."""
        fitting = self.limits.queued_values // (max(1, taps) * self._weight(kernel))
        return min(self.limits.groups * self.limits.group_size, 1 << (fitting >> 1).bit_length())

    def _weight(self, kernel: Kernel) -> int:
        term = kernel.term or kernel
        if term.program not in self._weights:
            lines = term.program_text(DEVICES[self.label].language or "").count("\n")
            self._weights[term.program] = max(1, lines // _LINES_PER_VALUE)
        return self._weights[term.program]

    def most_values(self, kernel: Kernel) -> int:
        """That one invocation may compute. Each takes a trip of the loops over results and taps."""
        return self.limits.trips // ((kernel.term or kernel).trips + 2)

    def widens(self, kernel: Kernel, elements: int) -> bool:
        return elements >= self.limits.wide_from and self.most_values(kernel) >= MOST_LANES * FAN_IN

    def temporary(self, size: int, dtype: DType) -> Slot:
        return self._added(slot_of(len(self.slots), blank(self._gpu, size, dtype)), None)

    def constant(self, value: Array) -> Slot:
        return self._added(Slot(len(self.slots), value.dtype), value)

    def counter(self) -> Slot:
        return self._added(Slot(len(self.slots), INT32, counts=True), np.zeros((), INT32))

    def _added(self, slot: Slot, value: Array | None) -> Slot:
        self.slots.append(slot)
        self._own.append((slot, value))
        return slot

    def check_places(self, worst: Slot) -> None:
        """The next wait raises an error unless this is then 0."""
        self._checked.append(worst.position)

    def launch(
        self,
        kernel: Kernel,
        values: Mapping[str, int],
        blocks: Mapping[str, Binding],
        result: Slot,
        first: int,
        count: int,
    ) -> None:
        """Adds a launch that computes `count` results from index `first`, all in one block."""
        block, offset = result.find(first)
        # An invocation owns whole words, since two that wrote parts of one would race.
        lanes = kernel.wide.lanes if kernel.wide else per_word(result.dtype)
        invocations = -(-(offset % lanes + count) // lanes)
        place = {"result_dtype": dtype_code(result.dtype), "result_offset": offset, "count": count}
        bound = {"results": block, **blocks}
        bound |= {
            f"results_{i}": (position, block[1]) for i, position in enumerate(result.twins, 1)
        }
        work = count * self._weight(kernel) * math.prod(values.get(f, 1) for f in _TAP_FIELDS)
        self.add(
            kernel, {**values, **place}, bound, -(-invocations // self.limits.group_size), work
        )

    def add(
        self,
        kernel: Kernel,
        values: Mapping[str, int],
        bound: Mapping[str, Binding],
        groups: int,
        work: int,
    ) -> None:
        """`work` is about how many values the launch computes."""
        gpu = self._gpu
        has_scalars = kernel.scalar_bytes and any(each.is_immediate for each in self.operands)
        # Now, so that a kernel that does not compile fails the call before its first launch.
        gpu.program(kernel)
        self._launches.append(
            _Launch(
                kernel,
                [(bound.get(name), gpu.unwritten.buffer) for name in kernel.written]
                + [(bound.get(name), gpu.unread.buffer) for name in kernel.read],
                tuple(self.operands) if has_scalars else (),
                kernel.pack(values),
                groups,
                work,
            )
        )

    def run(self, arrays: Sequence[Any]) -> None:
        """`arrays` has the Storage of each slot, or the value of a scalar."""
        gpu = self._gpu
        if self._own:
            own = [blank(gpu, s.size, s.dtype) if s.segment else value for s, value in self._own]
            arrays = [*arrays, *own]
        for kernel, buffers, scalars, arguments, groups, values in self._launches:
            if gpu.queued_values + values > self.limits.queued_values:
                gpu.driver.synchronize()
                gpu.queued_values = 0
            gpu.queued_values += values
            bound = [arrays[at[0]].blocks[at[1]].buffer if at else spare for at, spare in buffers]
            if scalars:
                head = b"".join([_bytes_of(slot, arrays[slot.position]) for slot in scalars])
                arguments = head + arguments[len(head) :]
            gpu.driver.launch(gpu.program(kernel), bound, arguments, groups)
        for position in self._checked:
            gpu.check_later(arrays[position])


def _bytes_of(slot: Slot, value: Array) -> bytes:
    given = b"" if slot.segment else value.astype(slot.dtype, copy=False).tobytes()
    return given.ljust(8, b"\0")
